#include "base/string.h"

#include "base/memory.h"
#include "base/size.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

ingot_string ingot_string_of(const char *text) {
    return (ingot_string){text, strlen(text)};
}

bool ingot_string_equal(ingot_string a, ingot_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool ingot_string_is(ingot_string string, const char *text) {
    return ingot_string_equal(string, ingot_string_of(text));
}

bool ingot_string_starts_with(ingot_string string, const char *prefix) {
    size_t size = strlen(prefix);
    return string.size >= size && ingot_string_is((ingot_string){string.data, size}, prefix);
}

bool ingot_string_ends_with(ingot_string string, const char *suffix) {
    size_t size = strlen(suffix);
    return string.size >= size &&
           ingot_string_is((ingot_string){string.data + string.size - size, size}, suffix);
}

ingot_string ingot_string_skip_bom(ingot_string string) {
    if (ingot_string_starts_with(string, "\xEF\xBB\xBF")) {
        return (ingot_string){string.data + 3, string.size - 3};
    }
    return string;
}

/* Room for `size` more bytes and the NUL. */
static ingot_status reserve(ingot_buffer *buffer, size_t size) {
    size_t needed;
    if (!ingot_size_add(buffer->size + 1, size, &needed)) {
        return ingot_fail_memory();
    }
    return INGOT_GROW(buffer->data, buffer->capacity, needed);
}

static bool is_blank(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

ingot_string ingot_string_trim_start(ingot_string string) {
    while (string.size > 0 && is_blank(string.data[0])) {
        string = (ingot_string){string.data + 1, string.size - 1};
    }
    return string;
}

ingot_string ingot_string_trim_end(ingot_string string) {
    while (string.size > 0 && is_blank(string.data[string.size - 1])) {
        string.size--;
    }
    return string;
}

size_t ingot_string_find(ingot_string string, const char *text, size_t from) {
    const char *found = from < string.size
                            ? memmem(string.data + from, string.size - from, text, strlen(text))
                            : NULL;
    return found ? (size_t)(found - string.data) : string.size;
}

void ingot_buffer_drop_front(ingot_buffer *buffer, size_t size) {
    if (size > 0) {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size);
        buffer->data[buffer->size] = '\0';
    }
}

ingot_status ingot_buffer_append(ingot_buffer *buffer, const void *bytes, size_t size) {
    INGOT_TRY(reserve(buffer, size));
    if (size > 0) {
        memcpy(buffer->data + buffer->size, bytes, size);
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return INGOT_OK;
}

ingot_status ingot_buffer_format(ingot_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return ingot_fail_memory();
    }
    INGOT_TRY(reserve(buffer, (size_t)length));
    va_start(arguments, format);
    vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
    return INGOT_OK;
}

ingot_string ingot_buffer_view(const ingot_buffer *buffer) {
    return (ingot_string){buffer->data ? buffer->data : "", buffer->size};
}

void ingot_buffer_free(ingot_buffer *buffer) {
    ingot_free(buffer->data);
    *buffer = (ingot_buffer){0};
}
