/* A repository's folder in the Hugging Face cache:
 *
 *     blobs/CHECKSUM            contents, there only once verified
 *     snapshots/COMMIT/PATH     links to blobs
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

ingot_status hub_record_absence(hub_repo *repo, const char *file_path);
bool hub_is_known_absent(hub_repo *repo, const char *file_path);

/* Links the wanted files, whose blobs must exist, and then points the branch at the commit. */
ingot_status hub_publish_snapshot(hub_repo *repo);

/* Makes the folders that lead to `path`. */
ingot_status hub_make_parents(const char *path);

#endif
