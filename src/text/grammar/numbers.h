/* JSON numbers between two bounds. */
#ifndef INGOT_TEXT_GRAMMAR_NUMBERS_H
#define INGOT_TEXT_GRAMMAR_NUMBERS_H

#include "text/grammar/grammar.h"

typedef struct ingot_bound {
    long double value; /* which holds any 64-bit integer; infinite for no bound */
    bool is_exclusive;
} ingot_bound;

/* A whole part has at most 19 digits. Between bounds there is no exponent, and a fraction ends by
 * the 15th digit of the number, so that a double tells it from the bound. */
ingot_state ingot_grammar_number(ingot_grammar *grammar, ingot_bound low, ingot_bound high,
                                 bool is_integer, ingot_state next);

#endif
