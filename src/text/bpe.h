/* Byte-pair encoding: a word starts as one token for each byte or, with SentencePiece's alphabet,
 * for each character. The adjacent pair with the earliest merge is joined, leftmost first, until no
 * pair has one. */
#ifndef INGOT_TEXT_BPE_H
#define INGOT_TEXT_BPE_H

#include "text/byte_tokens.h"

enum {
    INGOT_MAX_MERGES = 1 << 23
};

#define INGOT_NEVER_MERGED UINT32_MAX

typedef struct ingot_merge {
    int32_t left;
    int32_t right;
    int32_t result;
    uint32_t priority; /* the lowest goes first; the rank, unless it comes from a score */
} ingot_merge;

typedef struct ingot_bpe {
    const ingot_vocabulary *vocabulary;
    bool whole_words; /* a word that is itself a token skips the merges ("ignore_merges") */
    ingot_byte_tokens bytes;
    ingot_merge *merges; /* by rank */
    size_t merge_count;
    uint32_t *slots; /* an open hash table of ranks, keyed by the pair */
    size_t slot_mask;

    /* What becomes of a character that has no token: its bytes, or else the unknown token. */
    bool byte_fallback;
    int32_t unknown_id;
    bool fuses_unknown; /* one unknown token for a run of them */
} ingot_bpe;

/* Borrows `vocabulary`, which holds the ordinary tokens by now. `merge_count` merges may follow. */
ingot_status ingot_bpe_init(ingot_bpe *bpe, const ingot_vocabulary *vocabulary, size_t merge_count);
void ingot_bpe_free(ingot_bpe *bpe);

/* The next merge, as two spellings or as one line with a space between them. */
ingot_status ingot_bpe_add_merge(ingot_bpe *bpe, ingot_string left, ingot_string right,
                                 ingot_buffer *scratch);
ingot_status ingot_bpe_add_merge_line(ingot_bpe *bpe, ingot_string line, ingot_buffer *scratch);

/* The next merge, of ids that are in the vocabulary. */
void ingot_bpe_insert(ingot_bpe *bpe, ingot_merge merge);

/* Keeps plain text from merging into a control token. The tokens' kinds are final by now. */
void ingot_bpe_disable_control_merges(ingot_bpe *bpe);

/* One thread's memory, reused from word to word. Start from {0}. */
typedef struct ingot_bpe_scratch {
    ingot_token_list unmerged;
    struct ingot_bpe_symbol *symbols;
    size_t symbol_capacity;
    uint64_t *queue;
    size_t queue_size;
    size_t queue_capacity;
    char *spelling;
    size_t spelling_capacity;
} ingot_bpe_scratch;

/* Appends the tokens of a word, which is shorter than 4 GiB. Time is linear, unless the merges let
 * a byte change tokens a kilobyte before it; then it is still close to O(n log n). */
ingot_status ingot_bpe_encode(const ingot_bpe *bpe, ingot_string word, ingot_bpe_scratch *scratch,
                              ingot_token_list *tokens);
void ingot_bpe_scratch_free(ingot_bpe_scratch *scratch);

#endif
