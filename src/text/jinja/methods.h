/* The string methods that also serve as filters. */
#ifndef INGOT_TEXT_JINJA_METHODS_H
#define INGOT_TEXT_JINJA_METHODS_H

#include "text/jinja/builtin.h"

/* The variants of jinja_strip. */
enum {
    JINJA_AT_START = 1,
    JINJA_AT_END = 2,
    JINJA_AT_BOTH_ENDS = JINJA_AT_START | JINJA_AT_END
};

/* The variants of jinja_change_case. */
typedef enum jinja_case {
    JINJA_LOWER_CASE,
    JINJA_UPPER_CASE,
    JINJA_CAPITALIZED,
    JINJA_TITLE_BY_LETTERS, /* Python's: a word starts after anything but a letter */
    JINJA_TITLE_BY_WORDS,   /* Jinja's: a word starts after a space, a hyphen or a bracket */
} jinja_case;

ingot_status jinja_strip(const jinja_call *call, jinja_value *result);
ingot_status jinja_replace(const jinja_call *call, jinja_value *result);
ingot_status jinja_change_case(const jinja_call *call, jinja_value *result);

ingot_status jinja_append_lower(jinja_heap *heap, jinja_text *text, jinja_text piece);

/* Python's str.splitlines. */
ingot_status jinja_split_lines(jinja_heap *heap, jinja_text text, jinja_list *lines);

#endif
