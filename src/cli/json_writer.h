/* Writing one JSON value to stdout or a file as it is produced.
 *
 * `key` names the value inside an object, and is NULL elsewhere. A failure is kept for
 * cli_json_finish to report, so the calls between need no checks. */
#ifndef INGOT_CLI_JSON_WRITER_H
#define INGOT_CLI_JSON_WRITER_H

#include "base/file.h"

typedef struct cli_json {
    struct yajl_gen_t *generator;
    ingot_output_file *file; /* NULL for stdout */
    ingot_status file_status;
    bool indented;
    bool failed;
} cli_json;

/* Not `indented`, the value takes one line. */
ingot_status cli_json_start(cli_json *json, bool indented);

/* Not indented. The caller commits the file. */
ingot_status cli_json_start_in_file(cli_json *json, ingot_output_file *file);

/* Ends the line and frees the generator. */
ingot_status cli_json_finish(cli_json *json);

void cli_json_open_object(cli_json *json, const char *key);
void cli_json_close_object(cli_json *json);
void cli_json_open_array(cli_json *json, const char *key);
void cli_json_close_array(cli_json *json);

/* Bytes that are not UTF-8 become U+FFFD. A NULL `text` is null. */
void cli_json_string(cli_json *json, const char *key, ingot_string string);
void cli_json_text(cli_json *json, const char *key, const char *text);

void cli_json_bool(cli_json *json, const char *key, bool value);
void cli_json_integer(cli_json *json, const char *key, int64_t value);
void cli_json_unsigned(cli_json *json, const char *key, uint64_t value);

/* With digits enough to read back exactly. NaN and the infinities are null. */
void cli_json_real(cli_json *json, const char *key, double value);

#endif
