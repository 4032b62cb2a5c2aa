/* UTF-8 strings in which every byte knows whether it came from the caller's data.
 *
 * A text is an immutable view, so a slice costs nothing. Every string operation is built from
 * slicing and appending, and that is all it takes to carry origins along. */
#ifndef INGOT_TEXT_JINJA_TEXT_H
#define INGOT_TEXT_JINJA_TEXT_H

#include "text/jinja/heap.h"

/* {0} is the empty text. */
typedef struct jinja_text {
    const char *data;
    size_t size;
    struct jinja_text_store *store; /* holds the bytes and their origins; NULL if borrowed */
    bool from_data;                 /* the origin of all borrowed bytes */
} jinja_text;

/* Both borrow, and count as the template's own. */
jinja_text jinja_text_of(ingot_string string);
jinja_text jinja_literal(const char *literal);

ingot_string jinja_text_view(jinja_text text);
jinja_text jinja_text_slice(jinja_text text, size_t start, size_t end); /* in bytes */
bool jinja_text_is_from_data(jinja_text text, size_t offset);

/* Other views of the same bytes stay as they are. Repeated appending takes linear time. */
ingot_status jinja_append(jinja_heap *heap, jinja_text *text, jinja_text piece);
ingot_status jinja_append_literal(jinja_heap *heap, jinja_text *text, const char *literal);

/* Copies `bytes`, so they may be a temporary. */
ingot_status jinja_append_copy(jinja_heap *heap, jinja_text *text, ingot_string bytes,
                               bool from_data);

/* Yields the replacement for a code point in `spelling`, or false to keep it. */
enum {
    JINJA_MAX_SPELLING = 16
};
typedef bool jinja_speller(int32_t code, char spelling[JINJA_MAX_SPELLING]);

/* Appends `piece` with some characters respelled; a spelling inherits its character's origin. */
ingot_status jinja_append_respelled(jinja_heap *heap, jinja_text *text, jinja_text piece,
                                    jinja_speller *spell);

/* The first occurrence at or after `start`, or SIZE_MAX. */
size_t jinja_text_find(jinja_text text, size_t start, jinja_text needle);

/* A character is any byte with the continuation bytes after it, so malformed UTF-8 is harmless. */
size_t jinja_text_next(jinja_text text, size_t offset);
size_t jinja_text_previous(jinja_text text, size_t offset);
size_t jinja_text_length(jinja_text text);
int32_t jinja_text_code_at(jinja_text text, size_t offset); /* U+FFFD if malformed */

/* Python's str.isspace, and str.strip on one side. */
bool jinja_is_space(int32_t code);
jinja_text jinja_text_trim_start(jinja_text text);
jinja_text jinja_text_trim_end(jinja_text text);

#endif
