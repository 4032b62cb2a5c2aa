/* JSON Schema's regular expressions, for the inside of a JSON string.
 *
 * A matching library cannot serve here: it tells whether a text matches, and not whether the text
 * can still be made to. */
#ifndef INGOT_TEXT_GRAMMAR_REGEX_H
#define INGOT_TEXT_GRAMMAR_REGEX_H

#include "text/grammar/grammar.h"

enum {
    INGOT_REGEX_MAX_BYTES = 4096,
    INGOT_REGEX_MAX_NESTING = 32,
    INGOT_REGEX_MAX_COUNTING_STATES = 1 << 17 /* that a maximum length may take */
};

/* The texts of `least` to `most` characters in which `pattern` finds a match. `any` is the rule for
 * one character. Lookarounds, backreferences and Unicode properties are refused. */
ingot_state ingot_grammar_regex(ingot_grammar *grammar, ingot_string pattern, ingot_state any,
                                size_t least, size_t most, ingot_state next);

#endif
