/* Finding added and control tokens in text: leftmost first, and of those the longest. */
#ifndef INGOT_TEXT_ADDED_TOKENS_H
#define INGOT_TEXT_ADDED_TOKENS_H

#include "text/vocabulary.h"

enum {
    INGOT_MAX_ADDED_TOKEN_BYTES = 1024 /* bounds the work at each byte of text */
};

/* A trie. Start from {0}. */
typedef struct ingot_added_tokens {
    uint32_t roots[256]; /* the node for each first byte, or zero */
    struct ingot_trie_node *nodes;
    size_t node_count;
    size_t node_capacity;
} ingot_added_tokens;

ingot_status ingot_added_tokens_insert(ingot_added_tokens *added, ingot_string text, int32_t id);
void ingot_added_tokens_free(ingot_added_tokens *added);

typedef struct ingot_token_match {
    int32_t id;
    size_t start;
    size_t end;
} ingot_token_match;

/* The first match at or after `from`, if there is one. */
bool ingot_added_tokens_find(const ingot_added_tokens *added, ingot_string text, size_t from,
                             ingot_token_match *match);

/* Whether the match's neighbours let it stand. If so, widens it over the white space that its
 * token swallows, but not to before `floor`. */
bool ingot_token_match_fit(ingot_token_match *match, ingot_token_matching matching,
                           ingot_string text, size_t floor);

#endif
