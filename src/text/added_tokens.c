#include "text/added_tokens.h"

#include "text/utf8.h"

#include <utf8proc.h>

/* Node zero is never used, so that zero can mean none. */
typedef struct ingot_trie_node {
    uint32_t first_child;
    uint32_t next_sibling;
    int32_t id; /* of the token that ends here, or INGOT_NO_TOKEN */
    char byte;
} node;

/* The one of `first` and its siblings that holds `byte`. */
static uint32_t find_sibling(const ingot_added_tokens *added, uint32_t first, char byte) {
    while (first != 0 && added->nodes[first].byte != byte) {
        first = added->nodes[first].next_sibling;
    }
    return first;
}

ingot_status ingot_added_tokens_insert(ingot_added_tokens *added, ingot_string text, int32_t id) {
    if (text.size == 0) {
        return INGOT_OK;
    }
    if (text.size > INGOT_MAX_ADDED_TOKEN_BYTES) {
        return ingot_fail(INGOT_LIMIT, "expected at most %d bytes, found %zu",
                          INGOT_MAX_ADDED_TOKEN_BYTES, text.size);
    }
    INGOT_TRY(INGOT_GROW(added->nodes, added->node_capacity, added->node_count + text.size + 1));
    uint32_t *children = &added->roots[(uint8_t)text.data[0]];
    uint32_t place = 0;
    for (size_t i = 0; i < text.size; i++) {
        place = find_sibling(added, *children, text.data[i]);
        if (place == 0) {
            place = (uint32_t)++added->node_count;
            added->nodes[place] = (node){0, *children, INGOT_NO_TOKEN, text.data[i]};
            *children = place;
        }
        children = &added->nodes[place].first_child;
    }
    added->nodes[place].id = id;
    return INGOT_OK;
}

void ingot_added_tokens_free(ingot_added_tokens *added) {
    ingot_free(added->nodes);
    *added = (ingot_added_tokens){0};
}

bool ingot_added_tokens_find(const ingot_added_tokens *added, ingot_string text, size_t from,
                             ingot_token_match *match) {
    for (size_t start = from; start < text.size; start++) {
        bool found = false;
        uint32_t place = added->roots[(uint8_t)text.data[start]];
        for (size_t end = start + 1; place != 0; end++) {
            const node *reached = &added->nodes[place];
            if (reached->id != INGOT_NO_TOKEN) {
                *match = (ingot_token_match){reached->id, start, end};
                found = true;
            }
            place = end < text.size ? find_sibling(added, reached->first_child, text.data[end]) : 0;
        }
        if (found) {
            return true;
        }
    }
    return false;
}

static bool is_space(ingot_utf8_char character) {
    int32_t code_point = character.code_point;
    utf8proc_category_t category = utf8proc_category(code_point);
    return (code_point >= '\t' && code_point <= '\r') || code_point == 0x85 ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/* Letters, marks, digits, connectors such as '_', and the two zero-width joiners. */
static bool is_in_word(ingot_utf8_char character) {
    utf8proc_category_t category = utf8proc_category(character.code_point);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC || character.code_point == 0x200C ||
           character.code_point == 0x200D;
}

static bool touches_word(const ingot_token_match *match, ingot_string text) {
    return (match->start > 0 && is_in_word(ingot_utf8_before(text, match->start))) ||
           (match->end < text.size && is_in_word(ingot_utf8_at(text, match->end)));
}

bool ingot_token_match_fit(ingot_token_match *match, ingot_token_matching matching,
                           ingot_string text, size_t floor) {
    if (matching.whole_word && touches_word(match, text)) {
        return false;
    }
    while (matching.strips_left && match->start > floor &&
           is_space(ingot_utf8_before(text, match->start))) {
        match->start -= ingot_utf8_before(text, match->start).size;
    }
    while (matching.strips_right && match->end < text.size &&
           is_space(ingot_utf8_at(text, match->end))) {
        match->end += ingot_utf8_at(text, match->end).size;
    }
    return true;
}
