/* Reading files, and writing them so that a failure loses nothing. Messages name the path. */
#ifndef INGOT_BASE_FILE_H
#define INGOT_BASE_FILE_H

#include "base/string.h"

/* Records "<path>: cannot <action>: <errno's meaning>" and returns INGOT_IO_ERROR. */
ingot_status ingot_fail_errno(const char *path, const char *action);

/* True also if the disk fails to say, so that opening it reports that and no optional file is
 * silently left out. */
bool ingot_path_exists(const char *path);
bool ingot_path_is_folder(const char *path);

/* Whether both paths exist and lead to one file. */
bool ingot_path_same_file(const char *a, const char *b);

/* Appends the whole file, which may be a pipe, to `contents`. Refuses more than `limit` bytes. */
ingot_status ingot_file_read(const char *path, size_t limit, ingot_buffer *contents);

/* A regular file, mapped read-only. An empty file has NULL data. */
typedef struct ingot_mapping {
    const uint8_t *data;
    size_t size;
} ingot_mapping;

ingot_status ingot_file_map(const char *path, ingot_mapping *mapping);
void ingot_file_unmap(ingot_mapping *mapping);

/* As ingot_file_map, and keeps the file open. The caller closes it after a failure too. */
ingot_status ingot_file_map_open(const char *path, ingot_mapping *mapping, int *descriptor);

/* Leaves -1, and accepts it. */
void ingot_close(int *descriptor);

/* Gives back the physical pages inside a range of a mapped file. They stay readable. */
void ingot_file_release_pages(const void *data, size_t size);

/* A file that appears under its name only when committed, whole. A file that it replaces
 * keeps its permissions and the symbolic links to it. */
typedef struct ingot_output_file ingot_output_file;

ingot_status ingot_output_open(const char *path, ingot_output_file **file);
ingot_status ingot_output_write(ingot_output_file *file, const void *bytes, size_t size);

/* For a library that writes the whole file itself. */
int ingot_output_descriptor(const ingot_output_file *file);

/* Both free `file`. Discarding accepts NULL; a failed commit discards. */
ingot_status ingot_output_commit(ingot_output_file *file);
void ingot_output_discard(ingot_output_file *file);

/* Commits if `status` is INGOT_OK, and otherwise discards and passes it on. */
ingot_status ingot_output_finish(ingot_output_file *file, ingot_status status);

/* Makes a small file, whole, that only its owner can read. One that exists is left as it is. */
ingot_status ingot_file_create_secret(const char *path, ingot_string contents);

/* Also those above it. They may exist already. */
ingot_status ingot_make_folders(const char *path);

#endif
