/* Sets of characters, as they are spelled inside a JSON string. */
#ifndef INGOT_TEXT_GRAMMAR_CHARACTERS_H
#define INGOT_TEXT_GRAMMAR_CHARACTERS_H

#include "text/grammar/grammar.h"

enum {
    INGOT_LAST_CODE_POINT = 0x10FFFF
};

/* A rule for one character from `low` to `high`, escaped only where JSON demands it. */
ingot_state ingot_grammar_characters(ingot_grammar *grammar, int32_t low, int32_t high);

/* A rule for any one character, escaped or not. */
ingot_state ingot_grammar_any_character(ingot_grammar *grammar);

#endif
