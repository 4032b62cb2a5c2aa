/* What is shown of every blob, whatever its target: the manifest and the kernels. */
#ifndef INGOT_CLI_INSPECT_BLOB_HEADER_H
#define INGOT_CLI_INSPECT_BLOB_HEADER_H

#include "backends/npu/blob/blob.h"
#include "cli/json_output.h"

/* Escapes text that comes from the file. */
void blob_print_line(const char *text);

ingot_status blob_print_header(const ingot_npu_blob *blob);
void blob_put_header(ingot_json_writer *json, const ingot_npu_blob *blob);

#endif
