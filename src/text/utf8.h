/* Checking UTF-8 and stepping through it. */
#ifndef INGOT_TEXT_UTF8_H
#define INGOT_TEXT_UTF8_H

#include "base/string.h"

typedef enum ingot_utf8_state {
    INGOT_UTF8_VALID,
    INGOT_UTF8_INCOMPLETE, /* the text ends inside a character */
    INGOT_UTF8_MALFORMED,
} ingot_utf8_state;

typedef struct ingot_utf8_char {
    ingot_utf8_state state;
    int32_t code_point; /* if valid */
    size_t size;        /* at least 1; if not valid, the bytes that one U+FFFD replaces */
} ingot_utf8_char;

/* The character that starts at `offset`, which must be less than the size. */
ingot_utf8_char ingot_utf8_at(ingot_string text, size_t offset);

/* The character that ends at `offset`, which must be above zero, in valid text. */
ingot_utf8_char ingot_utf8_before(ingot_string text, size_t offset);

/* Gives INGOT_BAD_ARGUMENT, naming the offset, unless all of `text` is valid. */
ingot_status ingot_utf8_check(ingot_string text);

#endif
