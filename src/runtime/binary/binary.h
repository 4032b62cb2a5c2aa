/* Context binaries with an attachment: bytes that only the caller understands. */
#ifndef INGOT_RUNTIME_BINARY_BINARY_H
#define INGOT_RUNTIME_BINARY_BINARY_H

#include "base/file.h"
#include "ingot/graph.h"

ingot_status ingot_binary_save(const ingot_context *context, const char *path,
                               ingot_string attachment);

/* Adds the file's graphs, finalized; after a failure, some of them may be there. `configs` are a
 * graph's, and override those that were saved. */
ingot_status ingot_binary_load(ingot_context *context, const char *path,
                               const ingot_config *configs);

/* Checks the header and the index. The attachment lies within `file`, and may be empty. */
ingot_status ingot_binary_attachment(ingot_mapping file, ingot_string *attachment);

#endif
