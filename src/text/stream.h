/* Turns generated tokens' bytes into text that is safe to show at once.
 *
 * Every chunk is valid UTF-8 and holds no part of a stop string. The chunks' concatenation does
 * not depend on how the bytes were split. A malformed sequence becomes U+FFFD. */
#ifndef INGOT_TEXT_STREAM_H
#define INGOT_TEXT_STREAM_H

#include "base/string.h"

typedef struct ingot_text_stream ingot_text_stream;

/* Copies the stop strings, which must be valid UTF-8 and not empty. */
ingot_status ingot_text_stream_create(const char *const *stops, size_t stop_count,
                                      ingot_text_stream **stream);
void ingot_text_stream_free(ingot_text_stream *stream);

/* `chunk` is the text that is now certain: often empty, not NUL-terminated, and valid until the
 * next call. Once the stream has stopped, bytes are ignored. */
ingot_status ingot_text_stream_push(ingot_text_stream *stream, ingot_string bytes,
                                    ingot_string *chunk);

/* Ends the text and gives what was held back. An incomplete character becomes U+FFFD. */
ingot_status ingot_text_stream_flush(ingot_text_stream *stream, ingot_string *chunk);

/* Whether a stop string has occurred. The text ends just before the first one to be completed. */
bool ingot_text_stream_stopped(const ingot_text_stream *stream);

#endif
