#include "base/json_writer.h"

#include "base/yajl_memory.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <yajl/yajl_gen.h>

static void print(void *writer, const char *text, size_t size) {
    ingot_json_writer *json = writer;
    if (json->status == INGOT_OK) {
        json->status = json->sink(json->user, text, size);
    }
}

ingot_status ingot_json_start(ingot_json_writer *json, ingot_json_sink *sink, void *user,
                              bool indented) {
    *json = (ingot_json_writer){.sink = sink, .user = user, .indented = indented};
    ingot_yajl_memory memory = {.arena = &json->arena};
    if (setjmp(memory.on_failure) != 0) {
        ingot_arena_free(&json->arena);
        return ingot_fail_memory();
    }
    const yajl_alloc_funcs allocator = ingot_yajl_allocator(&memory);
    json->generator = yajl_gen_alloc(&allocator); /* with a callback, it allocates no more */
    yajl_gen_config(json->generator, yajl_gen_print_callback, print, json);
    yajl_gen_config(json->generator, yajl_gen_beautify, (int)indented);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
    return INGOT_OK;
}

static ingot_status append(void *buffer, const char *text, size_t size) {
    return ingot_buffer_append(buffer, text, size);
}

ingot_status ingot_json_start_in(ingot_json_writer *json, ingot_buffer *buffer) {
    return ingot_json_start(json, append, buffer, false);
}

ingot_status ingot_json_finish(ingot_json_writer *json) {
    ingot_arena_free(&json->arena);
    json->generator = NULL;
    return json->status;
}

static void check(ingot_json_writer *json, yajl_gen_status status) {
    if (status != yajl_gen_status_ok && json->status == INGOT_OK) {
        json->status = ingot_fail(INGOT_IO_ERROR, "cannot write the JSON result");
    }
}

/* Leaves `repaired` empty if the text is valid. */
static ingot_status repair_utf8(ingot_string text, ingot_buffer *repaired) {
    size_t start = 0; /* of what has not been copied */
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text.data + i,
                                                   (utf8proc_ssize_t)(text.size - i), &code);
        if (length > 0) {
            i += (size_t)length;
        } else {
            INGOT_TRY(ingot_buffer_append(repaired, text.data + start, i - start));
            INGOT_TRY(ingot_buffer_format(repaired, "\uFFFD"));
            start = ++i;
        }
    }
    return start > 0 ? ingot_buffer_append(repaired, text.data + start, text.size - start)
                     : INGOT_OK;
}

static void write_string(ingot_json_writer *json, ingot_string text) {
    ingot_buffer repaired = {0};
    if (json->status == INGOT_OK) {
        json->status = repair_utf8(text, &repaired);
    }
    text = repaired.size > 0 || text.size == 0 ? ingot_buffer_view(&repaired) : text;
    check(json, yajl_gen_string(json->generator, (const unsigned char *)text.data, text.size));
    ingot_buffer_free(&repaired);
}

static void write_key(ingot_json_writer *json, const char *key) {
    if (key) {
        write_string(json, ingot_string_of(key));
    }
}

void ingot_json_open_object(ingot_json_writer *json, const char *key) {
    write_key(json, key);
    check(json, yajl_gen_map_open(json->generator));
}

void ingot_json_close_object(ingot_json_writer *json) {
    check(json, yajl_gen_map_close(json->generator));
}

void ingot_json_open_array(ingot_json_writer *json, const char *key) {
    write_key(json, key);
    check(json, yajl_gen_array_open(json->generator));
}

void ingot_json_close_array(ingot_json_writer *json) {
    check(json, yajl_gen_array_close(json->generator));
}

void ingot_json_put_string(ingot_json_writer *json, const char *key, ingot_string string) {
    write_key(json, key);
    write_string(json, string);
}

void ingot_json_put_verbatim(ingot_json_writer *json, const char *key, ingot_string text) {
    write_key(json, key);
    check(json, yajl_gen_number(json->generator, text.data, text.size));
}

static void write_literal(ingot_json_writer *json, const char *key, const char *literal) {
    ingot_json_put_verbatim(json, key, ingot_string_of(literal));
}

void ingot_json_put_null(ingot_json_writer *json, const char *key) {
    write_literal(json, key, "null");
}

void ingot_json_put_text(ingot_json_writer *json, const char *key, const char *text) {
    if (text) {
        ingot_json_put_string(json, key, ingot_string_of(text));
    } else {
        ingot_json_put_null(json, key);
    }
}

void ingot_json_put_bool(ingot_json_writer *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}

void ingot_json_put_integer(ingot_json_writer *json, const char *key, int64_t value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    write_literal(json, key, digits);
}

void ingot_json_put_unsigned(ingot_json_writer *json, const char *key, uint64_t value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    write_literal(json, key, digits);
}

static void write_digits(ingot_json_writer *json, const char *key, char *digits) {
    char *comma = strchr(digits, ','); /* of the host program's locale */
    if (comma) {
        *comma = '.';
    }
    write_literal(json, key, digits);
}

void ingot_json_put_real(ingot_json_writer *json, const char *key, double value) {
    char digits[32] = "null";
    for (int precision = DBL_DIG; isfinite(value) && precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) {
            break;
        }
    }
    write_digits(json, key, digits);
}

void ingot_json_put_float(ingot_json_writer *json, const char *key, float value) {
    char digits[32] = "null";
    if (isfinite(value)) {
        snprintf(digits, sizeof digits, "%.*g", FLT_DECIMAL_DIG, (double)value);
    }
    write_digits(json, key, digits);
}

static void put_container(ingot_json_writer *json, const char *key, const ingot_json *tree) {
    const bool is_object = tree->kind == INGOT_JSON_OBJECT;
    (is_object ? ingot_json_open_object : ingot_json_open_array)(json, key);
    for (size_t i = 0; i < tree->count; i++) {
        if (is_object) {
            write_string(json, tree->items[i].key);
        }
        ingot_json_put_tree(json, NULL, &tree->items[i]);
    }
    (is_object ? ingot_json_close_object : ingot_json_close_array)(json);
}

void ingot_json_put_tree(ingot_json_writer *json, const char *key, const ingot_json *tree) {
    switch (tree->kind) {
    case INGOT_JSON_NULL:
        ingot_json_put_null(json, key);
        break;
    case INGOT_JSON_BOOL:
        ingot_json_put_bool(json, key, tree->boolean);
        break;
    case INGOT_JSON_INTEGER:
        ingot_json_put_integer(json, key, tree->integer);
        break;
    case INGOT_JSON_REAL:
        ingot_json_put_real(json, key, tree->real);
        break;
    case INGOT_JSON_STRING:
        ingot_json_put_string(json, key, tree->string);
        break;
    default:
        put_container(json, key, tree);
    }
}

ingot_status ingot_json_format(const ingot_json *tree, ingot_buffer *text) {
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, text));
    ingot_json_put_tree(&json, NULL, tree);
    return ingot_json_finish(&json);
}
