/* Unigram, as in T5: of all the ways to cut a word into tokens, the one whose scores sum highest.
 */
#ifndef INGOT_TEXT_UNIGRAM_H
#define INGOT_TEXT_UNIGRAM_H

#include "text/byte_tokens.h"

typedef struct ingot_unigram {
    const ingot_vocabulary *vocabulary;
    double *scores; /* by id */
    double lowest_score;
    int32_t unknown_id;        /* stands for a run of characters that have no token */
    ingot_string_map prefixes; /* every start of a token; a whole token gives its id */
    bool byte_fallback;        /* such a run becomes its bytes instead, if they all have tokens */
    ingot_byte_tokens bytes;
} ingot_unigram;

/* Borrows `vocabulary`. The scores of its first `count` tokens may follow. */
ingot_status ingot_unigram_init(ingot_unigram *model, const ingot_vocabulary *vocabulary,
                                size_t count);
ingot_status ingot_unigram_add(ingot_unigram *model, int32_t id, double score);
void ingot_unigram_fall_back_to_bytes(ingot_unigram *model); /* once the tokens are defined */
void ingot_unigram_free(ingot_unigram *model);

/* One thread's memory, reused from word to word. Start from {0}. */
typedef struct ingot_unigram_scratch {
    struct ingot_unigram_cut *cuts;
    size_t capacity;
} ingot_unigram_scratch;

/* Appends the tokens of a word, in linear time. */
ingot_status ingot_unigram_encode(const ingot_unigram *model, ingot_string word,
                                  ingot_unigram_scratch *scratch, ingot_token_list *tokens);
void ingot_unigram_scratch_free(ingot_unigram_scratch *scratch);

#endif
