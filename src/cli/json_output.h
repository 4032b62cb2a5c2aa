/* A command's JSON result, on stdout or in a file. It ends with a newline. */
#ifndef INGOT_CLI_JSON_OUTPUT_H
#define INGOT_CLI_JSON_OUTPUT_H

#include "base/file.h"
#include "base/json_writer.h"

/* Not `indented`, the value takes one line. */
ingot_status cli_json_start(ingot_json_writer *json, bool indented);

/* Not indented. The caller commits the file. */
ingot_status cli_json_start_in_file(ingot_json_writer *json, ingot_output_file *file);

ingot_status cli_json_finish(ingot_json_writer *json);

#endif
