#include "text/grammar/characters.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum {
    BITS_PER_BYTE = 6 /* that a continuation byte carries */
};

/* All of the range has one length in UTF-8. It is split until each byte ranges by itself. */
static ingot_state encoded(ingot_grammar *g, int32_t low, int32_t high) {
    uint8_t first[4];
    uint8_t last[4];
    size_t size = (size_t)utf8proc_encode_char(low, first);
    for (size_t tail = 1; tail < size; tail++) {
        const int32_t mask = (1 << (BITS_PER_BYTE * tail)) - 1;
        if ((low & ~mask) != (high & ~mask) && ((low & mask) != 0 || (high & mask) != mask)) {
            const int32_t cut = (low & mask) != 0 ? low | mask : (high & ~mask) - 1;
            const ingot_state lower = encoded(g, low, cut);
            return ingot_grammar_either(g, lower, encoded(g, cut + 1, high));
        }
    }
    utf8proc_encode_char(high, last);
    ingot_state state = INGOT_STATE_END;
    while (size-- > 0) {
        state = ingot_grammar_range(g, first[size], last[size], state);
    }
    return state;
}

/* What follows the backslash; NONE for a character that needs none. */
static ingot_state escape_of(ingot_grammar *g, int32_t character) {
    static const char characters[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    const char *found = character ? strchr(characters, character) : NULL;
    char text[16] = "";
    if (found) {
        text[0] = letters[found - characters];
    } else if (character < ' ') {
        snprintf(text, sizeof text, "u%04x", (unsigned)character);
    }
    return *text ? ingot_grammar_text(g, text, INGOT_STATE_END) : INGOT_STATE_NONE;
}

ingot_state ingot_grammar_characters(ingot_grammar *g, int32_t low, int32_t high) {
    static const int32_t plain[][2] = {{' ', '"' - 1},
                                       {'"' + 1, '\\' - 1},
                                       {'\\' + 1, 0x7F},
                                       {0x80, 0x7FF},
                                       {0x800, 0xD7FF},
                                       {0xE000, 0xFFFF},
                                       {0x10000, INGOT_LAST_CODE_POINT}};
    ingot_state escapes = INGOT_STATE_NONE;
    for (int32_t character = low; character <= high && character <= '\\'; character++) {
        escapes = ingot_grammar_either(g, escapes, escape_of(g, character));
    }
    ingot_state state = ingot_grammar_text(g, "\\", escapes);
    for (size_t i = 0; i < INGOT_COUNT(plain); i++) {
        const int32_t first = low > plain[i][0] ? low : plain[i][0];
        const int32_t last = high < plain[i][1] ? high : plain[i][1];
        if (first <= last) {
            state = ingot_grammar_either(g, state, encoded(g, first, last));
        }
    }
    return state;
}

/* `ranges` holds pairs of a first and a last byte. */
static ingot_state one_of(ingot_grammar *g, const char *ranges, ingot_state next) {
    ingot_state state = INGOT_STATE_NONE;
    for (; *ranges; ranges += 2) {
        state = ingot_grammar_either(
            g, state, ingot_grammar_range(g, (uint8_t)ranges[0], (uint8_t)ranges[1], next));
    }
    return state;
}

/* Four hexadecimal digits, of which the first two are limited. */
static ingot_state code_unit(ingot_grammar *g, const char *first, const char *second,
                             ingot_state next) {
    return one_of(g, first, one_of(g, second, one_of(g, "09afAF", one_of(g, "09afAF", next))));
}

ingot_state ingot_grammar_any_character(ingot_grammar *g) {
    const ingot_state end = INGOT_STATE_END;
    const ingot_state trail = ingot_grammar_text(g, "\\u", code_unit(g, "ddDD", "cfCF", end));
    ingot_state unit = code_unit(g, "ddDD", "89abAB", trail);
    unit = ingot_grammar_either(g, unit, code_unit(g, "ddDD", "07", end));
    unit = ingot_grammar_either(g, unit, code_unit(g, "09acefACEF", "09afAF", end));
    ingot_state escaped = ingot_grammar_text(g, "u", unit);
    escaped = ingot_grammar_either(g, escaped, ingot_grammar_text(g, "/", end));
    escaped = ingot_grammar_text(g, "\\", escaped);
    return ingot_grammar_either(g, escaped, ingot_grammar_characters(g, 0, INGOT_LAST_CODE_POINT));
}
