/* Values as text: Python's str and repr, and json.dumps. */
#ifndef INGOT_TEXT_JINJA_PRINT_H
#define INGOT_TEXT_JINJA_PRINT_H

#include "text/jinja/value.h"

/* {0} is one line, with Python's spacing and unescaped Unicode. */
typedef struct jinja_json_style {
    const jinja_text *indent;
    const jinja_text *item_separator;
    const jinja_text *key_separator;
    bool ascii_only;
    bool sort_keys;
} jinja_json_style;

/* All append to `text`. */
ingot_status jinja_print(jinja_heap *heap, jinja_text *text, jinja_value value);
ingot_status jinja_print_repr(jinja_heap *heap, jinja_text *text, jinja_value value);
ingot_status jinja_print_json(jinja_heap *heap, jinja_text *text, jinja_value value,
                              const jinja_json_style *style);

/* Escapes for HTML, unless the value is marked as safe. */
ingot_status jinja_print_escaped(jinja_heap *heap, jinja_text *text, jinja_value value);

#endif
