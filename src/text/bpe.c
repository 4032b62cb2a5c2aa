#include "text/bpe.h"

#include <string.h>

#define NONE UINT32_MAX /* as a rank, and as a symbol's place */

enum {
    FIRST_WINDOW_BYTES = 4096,
    WINDOW_GROWTH = 16,
    OVERLAP_DIVISOR = 4, /* the overlap is several times the longest token of real vocabularies */
};

/* A word's tokens so far, as a linked list: a merge unlinks its right half. */
typedef struct ingot_bpe_symbol {
    int32_t id;
    uint32_t previous;
    uint32_t next;
    uint32_t rank; /* of the merge with the next symbol */
} symbol;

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
    };
    if (!bpe->merges || !bpe->slots) {
        return ingot_fail_memory();
    }
    memset(bpe->slots, 0xFF, slot_count * sizeof *bpe->slots);
    for (size_t value = 0; value < INGOT_COUNT(bpe->byte_ids); value++) {
        char byte = (char)value;
        char letter[2];
        ingot_string spelling = ingot_spell_bytes((ingot_string){&byte, 1}, letter);
        bpe->byte_ids[value] = ingot_vocabulary_find(vocabulary, spelling);
    }
    return INGOT_OK;
}

void ingot_bpe_free(ingot_bpe *bpe) {
    ingot_free(bpe->merges);
    ingot_free(bpe->slots);
    *bpe = (ingot_bpe){0};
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
    ingot_merge *merge = &bpe->merges[bpe->merge_count];
    INGOT_TRY(find_part(bpe, left, &merge->left));
    INGOT_TRY(find_part(bpe, right, &merge->right));
    INGOT_TRY(find_part(bpe, ingot_buffer_view(scratch), &merge->result));
    *probe(bpe, merge->left, merge->right) = (uint32_t)bpe->merge_count++;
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

/* The queue is a binary min-heap of rank << 32 | place. */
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
    left->rank = left->next == NONE ? NONE : *probe(bpe, left->id, scratch->symbols[left->next].id);
    if (left->rank != NONE) {
        enqueue(scratch, (uint64_t)left->rank << 32 | place);
    }
}

static void merge_pair(const ingot_bpe *bpe, ingot_bpe_scratch *scratch, uint32_t place) {
    symbol *left = &scratch->symbols[place];
    symbol *right = &scratch->symbols[left->next];
    left->id = bpe->merges[left->rank].result;
    left->next = right->next;
    right->rank = NONE;
    if (left->next != NONE) {
        scratch->symbols[left->next].previous = place;
    }
    offer_pair(bpe, scratch, place);
    if (left->previous != NONE) {
        offer_pair(bpe, scratch, left->previous);
    }
}

/* Links a symbol for each byte that has a token, at the byte's own place. Returns the first. */
static uint32_t link_bytes(const ingot_bpe *bpe, ingot_string bytes, symbol *symbols) {
    uint32_t first = NONE;
    for (uint32_t place = (uint32_t)bytes.size; place-- > 0;) {
        int32_t id = bpe->byte_ids[(uint8_t)bytes.data[place]];
        if (id == INGOT_NO_TOKEN) {
            continue;
        }
        symbols[place] = (symbol){.id = id, .previous = NONE, .next = first, .rank = NONE};
        if (first != NONE) {
            symbols[first].previous = place;
        }
        first = place;
    }
    return first;
}

/* Leaves the tokens of `bytes` in the scratch symbols, linked from `first`. */
static ingot_status merge_all(const ingot_bpe *bpe, ingot_string bytes, ingot_bpe_scratch *scratch,
                              uint32_t *first) {
    /* The queue starts with an entry for each byte, and each merge trades one for at most two. */
    INGOT_TRY(INGOT_GROW(scratch->queue, scratch->queue_capacity, 2 * bytes.size));
    INGOT_TRY(INGOT_GROW(scratch->symbols, scratch->symbol_capacity, bytes.size));
    symbol *symbols = scratch->symbols;
    *first = link_bytes(bpe, bytes, symbols);
    for (uint32_t place = *first; place != NONE; place = symbols[place].next) {
        offer_pair(bpe, scratch, place);
    }
    while (scratch->queue_size > 0) {
        uint64_t entry = dequeue(scratch);
        uint32_t place = (uint32_t)entry;
        if (symbols[place].rank == entry >> 32) {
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
static ingot_status merge_in_windows(const ingot_bpe *bpe, ingot_string word, size_t window_size,
                                     ingot_bpe_scratch *scratch, ingot_token_list *tokens,
                                     bool *joined) {
    int32_t expected = INGOT_NO_TOKEN;
    for (;;) {
        bool is_last = word.size <= window_size;
        ingot_string window = {word.data, is_last ? word.size : window_size};
        uint32_t place;
        INGOT_TRY(merge_all(bpe, window, scratch, &place));
        const symbol *symbols = scratch->symbols;
        *joined = expected == INGOT_NO_TOKEN || (place != NONE && symbols[place].id == expected);

        size_t overlap_start = is_last ? window.size : window.size - window.size / OVERLAP_DIVISOR;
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
        word = (ingot_string){word.data + place, word.size - place};
    }
}

static ingot_status merge_word(const ingot_bpe *bpe, ingot_string word, ingot_bpe_scratch *scratch,
                               ingot_token_list *tokens) {
    size_t count_before = tokens->count;
    bool joined = false;
    for (size_t window_size = FIRST_WINDOW_BYTES; !joined; window_size *= WINDOW_GROWTH) {
        tokens->count = count_before;
        INGOT_TRY(merge_in_windows(bpe, word, window_size, scratch, tokens, &joined));
    }
    return INGOT_OK;
}

ingot_status ingot_bpe_encode(const ingot_bpe *bpe, ingot_string word, ingot_bpe_scratch *scratch,
                              ingot_token_list *tokens) {
    if (bpe->whole_words && word.size <= bpe->vocabulary->longest_spelling) {
        INGOT_TRY(INGOT_GROW(scratch->spelling, scratch->spelling_capacity, 2 * word.size));
        ingot_string spelling = ingot_spell_bytes(word, scratch->spelling);
        int32_t id = ingot_vocabulary_find(bpe->vocabulary, spelling);
        if (id != INGOT_NO_TOKEN && bpe->vocabulary->tokens[id].kind == INGOT_TOKEN_ORDINARY) {
            return ingot_token_list_append(tokens, id);
        }
    }
    return merge_word(bpe, word, scratch, tokens);
}

void ingot_bpe_scratch_free(ingot_bpe_scratch *scratch) {
    ingot_free(scratch->symbols);
    ingot_free(scratch->queue);
    ingot_free(scratch->spelling);
    *scratch = (ingot_bpe_scratch){0};
}
