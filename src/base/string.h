/* Byte strings that know their length, since tokens and prompts may hold NUL. */
#ifndef INGOT_BASE_STRING_H
#define INGOT_BASE_STRING_H

#include "base/status.h"

/* A borrowed view; not NUL-terminated unless its source says so. */
typedef struct ingot_string {
    const char *data;
    size_t size;
} ingot_string;

/* The arguments for "%.*s", cut to a length that suits an error message. */
#define INGOT_STRING_ARGS(string) (int)((string).size < 200 ? (string).size : 200), (string).data

ingot_string ingot_string_of(const char *text);
bool ingot_string_equal(ingot_string a, ingot_string b);
bool ingot_string_is(ingot_string string, const char *text);
bool ingot_string_starts_with(ingot_string string, const char *prefix);
bool ingot_string_ends_with(ingot_string string, const char *suffix);
ingot_string ingot_string_skip_bom(ingot_string string);

/* Both take off ASCII white space. */
ingot_string ingot_string_trim_start(ingot_string string);
ingot_string ingot_string_trim_end(ingot_string string);

/* The offset of the first `text` at or after `from`, or else the string's size. */
size_t ingot_string_find(ingot_string string, const char *text, size_t from);

/* An owned string that grows. Start from {0}; after any append, `data` is NUL-terminated. */
typedef struct ingot_buffer {
    char *data;
    size_t size;
    size_t capacity;
} ingot_buffer;

ingot_status ingot_buffer_append(ingot_buffer *buffer, const void *bytes, size_t size);
ingot_status ingot_buffer_format(ingot_buffer *buffer, const char *format, ...) INGOT_PRINTF(2);
void ingot_buffer_drop_front(ingot_buffer *buffer, size_t size);
ingot_string ingot_buffer_view(const ingot_buffer *buffer); /* "" while empty */
void ingot_buffer_free(ingot_buffer *buffer);

#endif
