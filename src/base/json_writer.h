/* Writing one JSON value as it is produced.
 *
 * `key` names the value inside an object, and is NULL elsewhere. A failure is kept for
 * ingot_json_finish to report, so the calls between need no checks. */
#ifndef INGOT_BASE_JSON_WRITER_H
#define INGOT_BASE_JSON_WRITER_H

#include "base/json.h"

typedef ingot_status ingot_json_sink(void *user, const char *text, size_t size);

/* It must not move between its start and its finish. */
typedef struct ingot_json_writer {
    struct yajl_gen_t *generator; /* in the arena */
    ingot_arena arena;
    ingot_json_sink *sink;
    void *user;
    bool indented;
    ingot_status status;
} ingot_json_writer;

/* An `indented` value ends with a newline. Any other has no white space. */
ingot_status ingot_json_start(ingot_json_writer *json, ingot_json_sink *sink, void *user,
                              bool indented);

/* Appends to `buffer`, not indented. */
ingot_status ingot_json_start_in(ingot_json_writer *json, ingot_buffer *buffer);

/* Frees the generator. */
ingot_status ingot_json_finish(ingot_json_writer *json);

void ingot_json_open_object(ingot_json_writer *json, const char *key);
void ingot_json_close_object(ingot_json_writer *json);
void ingot_json_open_array(ingot_json_writer *json, const char *key);
void ingot_json_close_array(ingot_json_writer *json);

/* Bytes that are not UTF-8 become U+FFFD. A NULL `text` is null. */
void ingot_json_put_string(ingot_json_writer *json, const char *key, ingot_string string);
void ingot_json_put_text(ingot_json_writer *json, const char *key, const char *text);

void ingot_json_put_null(ingot_json_writer *json, const char *key);
void ingot_json_put_bool(ingot_json_writer *json, const char *key, bool value);
void ingot_json_put_integer(ingot_json_writer *json, const char *key, int64_t value);
void ingot_json_put_unsigned(ingot_json_writer *json, const char *key, uint64_t value);

/* With digits enough to read back exactly. NaN and the infinities are null. */
void ingot_json_put_real(ingot_json_writer *json, const char *key, double value);
void ingot_json_put_float(ingot_json_writer *json, const char *key, float value);

/* `text` is a whole JSON value already. */
void ingot_json_put_verbatim(ingot_json_writer *json, const char *key, ingot_string text);

void ingot_json_put_tree(ingot_json_writer *json, const char *key, const ingot_json *tree);

/* Appends the tree's text. */
ingot_status ingot_json_format(const ingot_json *tree, ingot_buffer *text);

#endif
