#include "text/bpe.h"

#include "text/utf8.h"

#include <string.h>

#define NONE UINT32_MAX /* as a rank, and as a symbol's place */

enum {
    FIRST_WINDOW_SIZE = 4096,
    WINDOW_GROWTH = 16,
    OVERLAP_DIVISOR = 4, /* the overlap is several times the longest token of real vocabularies */
};

/* A word's tokens so far, as a linked list: a merge unlinks its right half. */
typedef struct ingot_bpe_symbol {
    int32_t id;
    uint32_t previous;
    uint32_t next;
    uint32_t priority; /* of the merge with the next symbol */
    int32_t merged_id; /* and what that merge makes */
} symbol;

/* Part of a word, as its tokens before any merge. */
typedef struct id_span {
    const int32_t *ids;
    size_t size;
} id_span;

/* The pair's slot, or the free one where it belongs. */
static uint32_t *probe(const ingot_bpe *bpe, int32_t left, int32_t right) {
    uint64_t pair = (uint64_t)left << 32 | (uint32_t)right;
    for (size_t index = (pair * 0x9E3779B97F4A7C15U) >> 38;; index++) {
        uint32_t *slot = &bpe->slots[index & bpe->slot_mask];
        if (*slot == NONE ||
            (bpe->merges[*slot].left == left && bpe->merges[*slot].right == right)) {
            return slot;
        }
    }
}

ingot_status ingot_bpe_init(ingot_bpe *bpe, const ingot_vocabulary *vocabulary,
                            size_t merge_count) {
    if (merge_count > INGOT_MAX_MERGES) {
        return ingot_fail(INGOT_LIMIT, "expected at most %d merges, found %zu", INGOT_MAX_MERGES,
                          merge_count);
    }
    size_t slot_count = 1;
    while (slot_count <= 2 * merge_count) {
        slot_count *= 2;
    }
    *bpe = (ingot_bpe){
        .vocabulary = vocabulary,
        .merges = ingot_alloc(merge_count, sizeof *bpe->merges),
        .slots = ingot_alloc(slot_count, sizeof *bpe->slots),
        .slot_mask = slot_count - 1,
        .unknown_id = INGOT_NO_TOKEN,
    };
    if (!bpe->merges || !bpe->slots) {
        return ingot_fail_memory();
    }
    memset(bpe->slots, 0xFF, slot_count * sizeof *bpe->slots);
    ingot_byte_tokens_find(&bpe->bytes, vocabulary);
    return INGOT_OK;
}

void ingot_bpe_free(ingot_bpe *bpe) {
    ingot_free(bpe->merges);
    ingot_free(bpe->slots);
    *bpe = (ingot_bpe){0};
}

void ingot_bpe_insert(ingot_bpe *bpe, ingot_merge merge) {
    bpe->merges[bpe->merge_count] = merge;
    *probe(bpe, merge.left, merge.right) = (uint32_t)bpe->merge_count++;
}

void ingot_bpe_disable_control_merges(ingot_bpe *bpe) {
    for (size_t rank = 0; rank < bpe->merge_count; rank++) {
        if (bpe->vocabulary->tokens[bpe->merges[rank].result].kind == INGOT_TOKEN_CONTROL) {
            bpe->merges[rank].priority = INGOT_NEVER_MERGED;
        }
    }
}

static ingot_status find_part(const ingot_bpe *bpe, ingot_string spelling, int32_t *id) {
    *id = ingot_vocabulary_find(bpe->vocabulary, spelling);
    if (*id == INGOT_NO_TOKEN) {
        return ingot_fail(INGOT_BAD_FILE, "merge %zu needs '%.*s', which is not in the vocabulary",
                          bpe->merge_count, INGOT_STRING_ARGS(spelling));
    }
    return INGOT_OK;
}

ingot_status ingot_bpe_add_merge(ingot_bpe *bpe, ingot_string left, ingot_string right,
                                 ingot_buffer *scratch) {
    scratch->size = 0;
    INGOT_TRY(ingot_buffer_append(scratch, left.data, left.size));
    INGOT_TRY(ingot_buffer_append(scratch, right.data, right.size));
    ingot_merge merge = {.priority = (uint32_t)bpe->merge_count};
    INGOT_TRY(find_part(bpe, left, &merge.left));
    INGOT_TRY(find_part(bpe, right, &merge.right));
    INGOT_TRY(find_part(bpe, ingot_buffer_view(scratch), &merge.result));
    ingot_bpe_insert(bpe, merge);
    return INGOT_OK;
}

ingot_status ingot_bpe_add_merge_line(ingot_bpe *bpe, ingot_string line, ingot_buffer *scratch) {
    const char *space = memchr(line.data, ' ', line.size);
    if (!space) {
        return ingot_fail(INGOT_BAD_FILE, "merge %zu: expected two tokens, found '%.*s'",
                          bpe->merge_count, INGOT_STRING_ARGS(line));
    }
    ingot_string left = {line.data, (size_t)(space - line.data)};
    ingot_string right = {space + 1, line.size - left.size - 1};
    return ingot_bpe_add_merge(bpe, left, right, scratch);
}

/* The queue is a binary min-heap of priority << 32 | place. */
static void enqueue(ingot_bpe_scratch *scratch, uint64_t entry) {
    size_t hole = scratch->queue_size++;
    while (hole > 0 && scratch->queue[(hole - 1) / 2] > entry) {
        scratch->queue[hole] = scratch->queue[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    scratch->queue[hole] = entry;
}

static uint64_t dequeue(ingot_bpe_scratch *scratch) {
    uint64_t *queue = scratch->queue;
    size_t size = --scratch->queue_size;
    uint64_t first = queue[0];
    uint64_t last = queue[size];
    size_t hole = 0;
    for (size_t child = 1; child < size; child = 2 * hole + 1) {
        child += queue[child + 1] < queue[child]; /* past the end lies `last`, which is harmless */
        if (queue[child] >= last) {
            break;
        }
        queue[hole] = queue[child];
        hole = child;
    }
    queue[hole] = last;
    return first;
}

/* Looks up the merge of a symbol with its next. Its earlier entries in the queue become stale. */
static void offer_pair(const ingot_bpe *bpe, ingot_bpe_scratch *scratch, uint32_t place) {
    symbol *left = &scratch->symbols[place];
    uint32_t rank =
        left->next == NONE ? NONE : *probe(bpe, left->id, scratch->symbols[left->next].id);
    left->priority = rank == NONE ? INGOT_NEVER_MERGED : bpe->merges[rank].priority;
    if (left->priority != INGOT_NEVER_MERGED) {
        left->merged_id = bpe->merges[rank].result;
        enqueue(scratch, (uint64_t)left->priority << 32 | place);
    }
}

static void merge_pair(const ingot_bpe *bpe, ingot_bpe_scratch *scratch, uint32_t place) {
    symbol *left = &scratch->symbols[place];
    symbol *right = &scratch->symbols[left->next];
    left->id = left->merged_id;
    left->next = right->next;
    right->priority = INGOT_NEVER_MERGED;
    if (left->next != NONE) {
        scratch->symbols[left->next].previous = place;
    }
    offer_pair(bpe, scratch, place);
    if (left->previous != NONE) {
        offer_pair(bpe, scratch, left->previous);
    }
}

/* Leaves the tokens of `span`, which is not empty, in the scratch symbols, linked from the first.
 */
static ingot_status merge_all(const ingot_bpe *bpe, id_span span, ingot_bpe_scratch *scratch) {
    /* The queue starts with an entry for each symbol, and each merge trades one for at most two. */
    INGOT_TRY(INGOT_GROW(scratch->queue, scratch->queue_capacity, 2 * span.size));
    INGOT_TRY(INGOT_GROW(scratch->symbols, scratch->symbol_capacity, span.size));
    symbol *symbols = scratch->symbols;
    for (uint32_t place = 0; place < span.size; place++) {
        symbols[place] = (symbol){
            .id = span.ids[place],
            .previous = place > 0 ? place - 1 : NONE,
            .next = place + 1 < span.size ? place + 1 : NONE,
        };
    }
    for (uint32_t place = 0; place < span.size; place++) {
        offer_pair(bpe, scratch, place);
    }
    while (scratch->queue_size > 0) {
        uint64_t entry = dequeue(scratch);
        uint32_t place = (uint32_t)entry;
        if (symbols[place].priority == entry >> 32) {
            merge_pair(bpe, scratch, place);
        }
    }
    return INGOT_OK;
}

/* Merges a long word in overlapping windows, which keeps the queue small and in the cache.
 *
 * A series of tokens is a word's encoding exactly if each two neighbours are the encoding of their
 * own bytes. So a window starts at a token near the end of the one before, and if it finds that
 * same token first, the two join. Otherwise `joined` is false, and what was appended is void. */
static ingot_status merge_in_windows(const ingot_bpe *bpe, id_span word, size_t window_size,
                                     ingot_bpe_scratch *scratch, ingot_token_list *tokens,
                                     bool *joined) {
    int32_t expected = INGOT_NO_TOKEN;
    for (;;) {
        bool is_last = word.size <= window_size;
        id_span window = {word.ids, is_last ? word.size : window_size};
        INGOT_TRY(merge_all(bpe, window, scratch));
        const symbol *symbols = scratch->symbols;
        *joined = expected == INGOT_NO_TOKEN || symbols[0].id == expected;

        size_t overlap_start = is_last ? window.size : window.size - window.size / OVERLAP_DIVISOR;
        uint32_t place = 0;
        for (; place < overlap_start; place = symbols[place].next) {
            INGOT_TRY(ingot_token_list_append(tokens, symbols[place].id));
        }
        if (is_last || !*joined) {
            return INGOT_OK;
        }
        if (place == NONE) { /* no token starts in the overlap */
            *joined = false;
            return INGOT_OK;
        }
        expected = symbols[place].id;
        word = (id_span){word.ids + place, word.size - place};
    }
}

static ingot_status merge_word(const ingot_bpe *bpe, id_span word, ingot_bpe_scratch *scratch,
                               ingot_token_list *tokens) {
    size_t count_before = tokens->count;
    bool joined = false;
    for (size_t window_size = FIRST_WINDOW_SIZE; !joined; window_size *= WINDOW_GROWTH) {
        tokens->count = count_before;
        INGOT_TRY(merge_in_windows(bpe, word, window_size, scratch, tokens, &joined));
    }
    return INGOT_OK;
}

static ingot_status append_unknown(const ingot_bpe *bpe, ingot_token_list *ids) {
    bool follows_unknown = ids->count > 0 && ids->ids[ids->count - 1] == bpe->unknown_id;
    if (bpe->unknown_id == INGOT_NO_TOKEN || (bpe->fuses_unknown && follows_unknown)) {
        return INGOT_OK;
    }
    return ingot_token_list_append(ids, bpe->unknown_id);
}

static ingot_status append_characters(const ingot_bpe *bpe, ingot_string word,
                                      ingot_token_list *ids) {
    for (size_t offset = 0; offset < word.size;) {
        ingot_string character = {word.data + offset, ingot_utf8_at(word, offset).size};
        offset += character.size;
        int32_t id = ingot_vocabulary_find_text(bpe->vocabulary, character);
        if (id != INGOT_NO_TOKEN) {
            INGOT_TRY(ingot_token_list_append(ids, id));
        } else if (bpe->byte_fallback && ingot_byte_tokens_cover(&bpe->bytes, character)) {
            INGOT_TRY(ingot_byte_tokens_append(&bpe->bytes, character, ids));
        } else {
            INGOT_TRY(append_unknown(bpe, ids));
        }
    }
    return INGOT_OK;
}

ingot_status ingot_bpe_encode(const ingot_bpe *bpe, ingot_string word, ingot_bpe_scratch *scratch,
                              ingot_token_list *tokens) {
    bool byte_level = bpe->vocabulary->alphabet == INGOT_ALPHABET_BYTE_LEVEL;
    if (bpe->whole_words && word.size <= bpe->vocabulary->longest_spelling) {
        INGOT_TRY(INGOT_GROW(scratch->spelling, scratch->spelling_capacity, 2 * word.size));
        ingot_string spelling = byte_level ? ingot_spell_bytes(word, scratch->spelling) : word;
        int32_t id = ingot_vocabulary_find(bpe->vocabulary, spelling);
        if (id != INGOT_NO_TOKEN && bpe->vocabulary->tokens[id].kind == INGOT_TOKEN_ORDINARY) {
            return ingot_token_list_append(tokens, id);
        }
    }
    ingot_token_list *unmerged = &scratch->unmerged;
    unmerged->count = 0;
    INGOT_TRY(byte_level ? ingot_byte_tokens_append(&bpe->bytes, word, unmerged)
                         : append_characters(bpe, word, unmerged));
    if (unmerged->count == 0) {
        return INGOT_OK;
    }
    return merge_word(bpe, (id_span){unmerged->ids, unmerged->count}, scratch, tokens);
}

void ingot_bpe_scratch_free(ingot_bpe_scratch *scratch) {
    ingot_token_list_free(&scratch->unmerged);
    ingot_free(scratch->symbols);
    ingot_free(scratch->queue);
    ingot_free(scratch->spelling);
    *scratch = (ingot_bpe_scratch){0};
}
