/* The words and strings of our file formats. Neither side needs checks: each keeps its first
 * failure, and a reader then gives zeros and empty strings. */
#ifndef INGOT_BASE_STREAM_H
#define INGOT_BASE_STREAM_H

#include "base/string.h"

#include <string.h>

typedef struct ingot_stream_writer {
    ingot_buffer bytes;
    ingot_status status;
} ingot_stream_writer;

static inline void ingot_put_bytes(ingot_stream_writer *out, const void *bytes, size_t size) {
    if (out->status == INGOT_OK) {
        out->status = ingot_buffer_append(&out->bytes, bytes, size);
    }
}

static inline void ingot_put_word(ingot_stream_writer *out, uint64_t word) {
    ingot_put_bytes(out, &word, sizeof word);
}

static inline void ingot_put_real(ingot_stream_writer *out, double real) {
    ingot_put_bytes(out, &real, sizeof real);
}

static inline void ingot_put_string(ingot_stream_writer *out, const void *bytes, size_t size) {
    ingot_put_word(out, size);
    ingot_put_bytes(out, bytes, size);
    ingot_put_bytes(out, "", 1);
}

static inline void ingot_put_text(ingot_stream_writer *out, const char *text) {
    ingot_put_string(out, text, strlen(text));
}

typedef struct ingot_stream_reader {
    ingot_string rest;
    bool is_malformed;
} ingot_stream_reader;

static inline uint64_t ingot_get_word(ingot_stream_reader *in) {
    uint64_t word = 0;
    in->is_malformed |= in->rest.size < sizeof word;
    if (!in->is_malformed) {
        memcpy(&word, in->rest.data, sizeof word);
        in->rest = (ingot_string){in->rest.data + sizeof word, in->rest.size - sizeof word};
    }
    return word;
}

static inline size_t ingot_get_below(ingot_stream_reader *in, size_t bound) {
    uint64_t word = ingot_get_word(in);
    in->is_malformed |= word >= bound;
    return in->is_malformed ? 0 : word;
}

/* Of things that take at least a word each, so the rest of the stream bounds it. */
static inline size_t ingot_get_count(ingot_stream_reader *in) {
    return ingot_get_below(in, in->rest.size / sizeof(uint64_t));
}

static inline double ingot_get_real(ingot_stream_reader *in) {
    uint64_t word = ingot_get_word(in);
    double real;
    memcpy(&real, &word, sizeof real);
    return real;
}

/* It ends with a NUL, and is not aligned. */
static inline ingot_string ingot_get_string(ingot_stream_reader *in) {
    size_t size = ingot_get_word(in);
    in->is_malformed |= size >= in->rest.size || in->rest.data[size] != '\0';
    if (in->is_malformed) {
        return (ingot_string){"", 0};
    }
    ingot_string string = {in->rest.data, size};
    in->rest = (ingot_string){string.data + size + 1, in->rest.size - size - 1};
    return string;
}

#endif
