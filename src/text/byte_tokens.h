/* The tokens that stand for one byte each. */
#ifndef INGOT_TEXT_BYTE_TOKENS_H
#define INGOT_TEXT_BYTE_TOKENS_H

#include "text/vocabulary.h"

typedef struct ingot_byte_tokens {
    int32_t ids[256]; /* INGOT_NO_TOKEN for a byte that has none */
} ingot_byte_tokens;

void ingot_byte_tokens_find(ingot_byte_tokens *tokens, const ingot_vocabulary *vocabulary);

/* Whether each of `bytes` has a token. */
bool ingot_byte_tokens_cover(const ingot_byte_tokens *tokens, ingot_string bytes);

/* A byte without a token is left out, as `tokenizers` does. */
ingot_status ingot_byte_tokens_append(const ingot_byte_tokens *tokens, ingot_string bytes,
                                      ingot_token_list *list);

#endif
