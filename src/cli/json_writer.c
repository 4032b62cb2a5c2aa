#include "cli/json_writer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <yajl/yajl_gen.h>

static void print(void *writer, const char *text, size_t size) {
    cli_json *json = writer;
    if (!json->file) {
        fwrite(text, 1, size, stdout);
    } else if (json->file_status == INGOT_OK) {
        json->file_status = ingot_output_write(json->file, text, size);
    }
}

ingot_status cli_json_start(cli_json *json, bool indented) {
    *json = (cli_json){.generator = yajl_gen_alloc(NULL), .indented = indented};
    if (!json->generator) {
        return ingot_fail_memory();
    }
    yajl_gen_config(json->generator, yajl_gen_print_callback, print, json);
    yajl_gen_config(json->generator, yajl_gen_beautify, (int)indented);
    yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
    return INGOT_OK;
}

ingot_status cli_json_start_in_file(cli_json *json, ingot_output_file *file) {
    INGOT_TRY(cli_json_start(json, false));
    json->file = file;
    return INGOT_OK;
}

ingot_status cli_json_finish(cli_json *json) {
    yajl_gen_free(json->generator);
    json->generator = NULL;
    if (!json->indented) { /* yajl ends an indented value itself */
        print(json, "\n", 1);
    }
    INGOT_TRY(json->file_status);
    return json->failed ? ingot_fail(INGOT_IO_ERROR, "cannot write the JSON result") : INGOT_OK;
}

static void check(cli_json *json, yajl_gen_status status) {
    json->failed |= status != yajl_gen_status_ok;
}

static ingot_status repair_utf8(ingot_string text, ingot_buffer *repaired) {
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text.data + i,
                                                   (utf8proc_ssize_t)(text.size - i), &code);
        if (length > 0) {
            INGOT_TRY(ingot_buffer_append(repaired, text.data + i, (size_t)length));
            i += (size_t)length;
        } else {
            INGOT_TRY(ingot_buffer_format(repaired, "\uFFFD"));
            i++;
        }
    }
    return INGOT_OK;
}

static void write_string(cli_json *json, ingot_string text) {
    ingot_buffer repaired = {0};
    json->failed |= repair_utf8(text, &repaired) != INGOT_OK;
    text = ingot_buffer_view(&repaired);
    check(json, yajl_gen_string(json->generator, (const unsigned char *)text.data, text.size));
    ingot_buffer_free(&repaired);
}

static void write_key(cli_json *json, const char *key) {
    if (key) {
        write_string(json, ingot_string_of(key));
    }
}

void cli_json_open_object(cli_json *json, const char *key) {
    write_key(json, key);
    check(json, yajl_gen_map_open(json->generator));
}

void cli_json_close_object(cli_json *json) {
    check(json, yajl_gen_map_close(json->generator));
}

void cli_json_open_array(cli_json *json, const char *key) {
    write_key(json, key);
    check(json, yajl_gen_array_open(json->generator));
}

void cli_json_close_array(cli_json *json) {
    check(json, yajl_gen_array_close(json->generator));
}

void cli_json_string(cli_json *json, const char *key, ingot_string string) {
    write_key(json, key);
    write_string(json, string);
}

static void write_literal(cli_json *json, const char *key, const char *literal) {
    write_key(json, key);
    check(json, yajl_gen_number(json->generator, literal, strlen(literal)));
}

void cli_json_text(cli_json *json, const char *key, const char *text) {
    if (text) {
        cli_json_string(json, key, ingot_string_of(text));
    } else {
        write_literal(json, key, "null");
    }
}

void cli_json_bool(cli_json *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}

void cli_json_integer(cli_json *json, const char *key, int64_t value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    write_literal(json, key, digits);
}

void cli_json_unsigned(cli_json *json, const char *key, uint64_t value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    write_literal(json, key, digits);
}

void cli_json_real(cli_json *json, const char *key, double value) {
    char digits[32] = "null";
    for (int precision = DBL_DIG; isfinite(value) && precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) {
            break;
        }
    }
    write_literal(json, key, digits);
}
