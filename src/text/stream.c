#include "text/stream.h"

#include "base/memory.h"
#include "base/size.h"
#include "text/utf8.h"

#include <string.h>

/* Knuth-Morris-Pratt, so that each byte is looked at once however long the stop string is. */
typedef struct stop_matcher {
    ingot_string text;
    size_t *fallback; /* [text.size + 1]: the longest proper border of each prefix */
    size_t matched;   /* the longest prefix that the stream now ends with */
} stop_matcher;

struct ingot_text_stream {
    ingot_arena arena;
    stop_matcher *stops;
    size_t stop_count;
    bool stopped;
    ingot_buffer undecoded; /* between calls, the start of one character */
    ingot_buffer text;      /* valid UTF-8: the latest chunk, then what is held back */
    size_t chunk_size;
};

static size_t advance(const stop_matcher *stop, size_t matched, char byte) {
    while (matched > 0 && stop->text.data[matched] != byte) {
        matched = stop->fallback[matched];
    }
    return matched + (stop->text.data[matched] == byte);
}

static ingot_status build_matcher(ingot_arena *arena, ingot_string text, stop_matcher *stop) {
    if (text.size == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "it is empty");
    }
    INGOT_TRY(ingot_utf8_check(text));
    stop->text = (ingot_string){ingot_arena_text(arena, text.data, text.size), text.size};
    stop->fallback = ingot_arena_alloc(arena, text.size + 1, sizeof *stop->fallback);
    if (!stop->text.data || !stop->fallback) {
        return ingot_fail_memory();
    }
    for (size_t i = 1; i < text.size; i++) {
        stop->fallback[i + 1] = advance(stop, stop->fallback[i], text.data[i]);
    }
    return INGOT_OK;
}

static ingot_status build_matchers(ingot_text_stream *stream, const char *const *stops) {
    stream->stops = ingot_arena_alloc(&stream->arena, stream->stop_count, sizeof *stream->stops);
    if (!stream->stops) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < stream->stop_count; i++) {
        ingot_string text = ingot_string_of(stops[i]);
        INGOT_TRY_WITHIN(build_matcher(&stream->arena, text, &stream->stops[i]), "stop string %zu",
                         i + 1);
    }
    return INGOT_OK;
}

ingot_status ingot_text_stream_create(const char *const *stops, size_t stop_count,
                                      ingot_text_stream **stream) {
    *stream = ingot_alloc(1, sizeof **stream);
    if (!*stream) {
        return ingot_fail_memory();
    }
    (*stream)->stop_count = stop_count;
    ingot_status status = build_matchers(*stream, stops);
    if (status != INGOT_OK) {
        ingot_text_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

void ingot_text_stream_free(ingot_text_stream *stream) {
    if (stream) {
        ingot_buffer_free(&stream->undecoded);
        ingot_buffer_free(&stream->text);
        ingot_arena_free(&stream->arena);
        ingot_free(stream);
    }
}

/* Stop strings are valid UTF-8 too, so one can only be completed by a character's last byte. */
static ingot_status add_character(ingot_text_stream *stream, ingot_string character) {
    INGOT_TRY(ingot_buffer_append(&stream->text, character.data, character.size));
    size_t longest_completed = 0;
    for (size_t i = 0; i < stream->stop_count; i++) {
        stop_matcher *stop = &stream->stops[i];
        for (size_t place = 0; place < character.size; place++) {
            stop->matched = advance(stop, stop->matched, character.data[place]);
        }
        if (stop->matched == stop->text.size) {
            longest_completed = ingot_max(longest_completed, stop->matched);
        }
    }
    stream->text.size -= longest_completed;
    stream->stopped = longest_completed > 0;
    return INGOT_OK;
}

static ingot_status decode(ingot_text_stream *stream, bool at_end) {
    ingot_string bytes = ingot_buffer_view(&stream->undecoded);
    size_t offset = 0;
    while (offset < bytes.size && !stream->stopped) {
        ingot_utf8_char next = ingot_utf8_at(bytes, offset);
        if (next.state == INGOT_UTF8_INCOMPLETE && !at_end) {
            break;
        }
        ingot_string character = {bytes.data + offset, next.size};
        if (next.state != INGOT_UTF8_VALID) {
            character = ingot_string_of("\xEF\xBF\xBD");
        }
        INGOT_TRY(add_character(stream, character));
        offset += next.size;
    }
    ingot_buffer_drop_front(&stream->undecoded, offset);
    return INGOT_OK;
}

static ingot_status next_chunk(ingot_text_stream *stream, bool at_end, ingot_string *chunk) {
    ingot_buffer_drop_front(&stream->text, stream->chunk_size);
    stream->chunk_size = 0;
    INGOT_TRY(decode(stream, at_end));
    size_t held_back = 0;
    for (size_t i = 0; i < stream->stop_count; i++) {
        if (at_end || stream->stopped) {
            stream->stops[i].matched = 0;
        }
        held_back = ingot_max(held_back, stream->stops[i].matched);
    }
    stream->chunk_size = stream->text.size - held_back;
    *chunk = (ingot_string){ingot_buffer_view(&stream->text).data, stream->chunk_size};
    return INGOT_OK;
}

ingot_status ingot_text_stream_push(ingot_text_stream *stream, ingot_string bytes,
                                    ingot_string *chunk) {
    if (!stream->stopped) {
        INGOT_TRY(ingot_buffer_append(&stream->undecoded, bytes.data, bytes.size));
    }
    return next_chunk(stream, false, chunk);
}

ingot_status ingot_text_stream_flush(ingot_text_stream *stream, ingot_string *chunk) {
    return next_chunk(stream, true, chunk);
}

bool ingot_text_stream_stopped(const ingot_text_stream *stream) {
    return stream->stopped;
}
