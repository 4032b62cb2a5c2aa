/* Python's arithmetic operators on numbers, strings and lists, and Jinja's `~`. */
#ifndef INGOT_TEXT_JINJA_ARITHMETIC_H
#define INGOT_TEXT_JINJA_ARITHMETIC_H

#include "text/jinja/value.h"

typedef enum jinja_operator {
    JINJA_ADD,
    JINJA_SUBTRACT,
    JINJA_CONCATENATE,
    JINJA_MULTIPLY,
    JINJA_DIVIDE,
    JINJA_FLOOR_DIVIDE,
    JINJA_MODULO,
    JINJA_POWER,
    JINJA_OPERATOR_COUNT
} jinja_operator;

const char *jinja_operator_symbol(jinja_operator operation);

/* Integers have 64 bits; overflow fails with INGOT_LIMIT. */
ingot_status jinja_calculate(jinja_heap *heap, jinja_value a, jinja_operator operation,
                             jinja_value b, jinja_value *result);
ingot_status jinja_negate(jinja_heap *heap, jinja_value number, jinja_value *result);

#endif
