/* A repository's folder in the Hugging Face cache:
 *
 *     blobs/CHECKSUM            contents, there only once verified
 *     snapshots/COMMIT/PATH     links to blobs; where there can be no links, the contents
 *     .no_exist/COMMIT/PATH     empty; says that the commit has no such file
 *     refs/main                 the commit */
#ifndef INGOT_CLI_HUB_CACHE_H
#define INGOT_CLI_HUB_CACHE_H

#include "cli/hub/repo.h"

/* Lists the branch's snapshot, and fails if there is none. */
ingot_status hub_list_cached(hub_repo *repo);

ingot_status hub_blob_path(hub_repo *repo, const hub_file *file, const char **path);

/* Of the snapshot itself if `file` is NULL. */
ingot_status hub_snapshot_path(hub_repo *repo, const hub_file *file, const char **path);

/* Where the contents of a listed file are, in the snapshot or as a blob; NULL if they are not. */
ingot_status hub_find_contents(hub_repo *repo, const hub_file *file, const char **path);

/* These only save work later, so a cache that cannot be written goes without them. */
void hub_tag_cache(hub_repo *repo);
void hub_record_absence(hub_repo *repo, const char *file_path);

bool hub_is_known_absent(hub_repo *repo, const char *file_path);

/* Puts the wanted files, whose contents must be there, into the snapshot, and then points the
 * branch at the commit. It writes nothing that is so already. */
ingot_status hub_publish_snapshot(hub_repo *repo);

/* Makes the folders that lead to `path`. */
ingot_status hub_make_parents(const char *path);

#endif
