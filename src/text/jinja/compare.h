/* Python's ==, < and `in`, and sorting. */
#ifndef INGOT_TEXT_JINJA_COMPARE_H
#define INGOT_TEXT_JINJA_COMPARE_H

#include "text/jinja/value.h"

typedef enum jinja_relation {
    JINJA_EQUAL,
    JINJA_NOT_EQUAL,
    JINJA_LESS,
    JINJA_LESS_OR_EQUAL,
    JINJA_GREATER,
    JINJA_GREATER_OR_EQUAL,
    JINJA_IN,
    JINJA_NOT_IN,
} jinja_relation;

ingot_status jinja_equal(jinja_heap *heap, jinja_value a, jinja_value b, bool *equal);
ingot_status jinja_relate(jinja_heap *heap, jinja_value a, jinja_relation relation, jinja_value b,
                          bool *holds);

/* Orders entries by their keys. Stable, also when descending. */
ingot_status jinja_sort(jinja_heap *heap, jinja_entry *entries, size_t count, bool descending);

#endif
