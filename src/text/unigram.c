#include "text/unigram.h"

#include "text/utf8.h"

#include <math.h>
#include <string.h>

#define ONLY_A_PREFIX UINT32_MAX

enum {
    UNKNOWN_PENALTY = 10 /* how far an unknown character scores below the rarest token */
};

/* The best way found so far to cut the word up to some byte. */
typedef struct ingot_unigram_cut {
    double score;
    int32_t last_id;
    uint32_t last_size; /* zero until one is found */
} cut;

ingot_status ingot_unigram_init(ingot_unigram *model, const ingot_vocabulary *vocabulary,
                                size_t count) {
    *model = (ingot_unigram){
        .vocabulary = vocabulary,
        .scores = ingot_alloc(count, sizeof *model->scores),
        .lowest_score = INFINITY,
    };
    return model->scores ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_unigram_add(ingot_unigram *model, int32_t id, double score) {
    model->scores[id] = score;
    model->lowest_score = fmin(model->lowest_score, score);
    ingot_string prefix = model->vocabulary->tokens[id].spelling;
    if (ingot_utf8_check(prefix) != INGOT_OK) {
        return ingot_fail_within(INGOT_BAD_FILE, "token %d", id);
    }
    INGOT_TRY(ingot_string_map_put(&model->prefixes, prefix, (uint32_t)id));
    while (prefix.size > 0) {
        prefix.size -= ingot_utf8_before(prefix, prefix.size).size;
        if (ingot_string_map_get(&model->prefixes, prefix, NULL)) {
            break;
        }
        INGOT_TRY(ingot_string_map_put(&model->prefixes, prefix, ONLY_A_PREFIX));
    }
    return INGOT_OK;
}

void ingot_unigram_fall_back_to_bytes(ingot_unigram *model) {
    model->byte_fallback = true;
    ingot_byte_tokens_find(&model->bytes, model->vocabulary);
}

void ingot_unigram_free(ingot_unigram *model) {
    ingot_free(model->scores);
    ingot_string_map_free(&model->prefixes);
    *model = (ingot_unigram){0};
}

/* Of equal scores the first offer stands, which is the one with the longer last token. */
static void offer(cut *from, size_t size, int32_t id, double score) {
    cut *to = from + size;
    if (to->last_size == 0 || from->score + score > to->score) {
        *to = (cut){from->score + score, id, (uint32_t)size};
    }
}

/* Offers every token that `rest` starts with. */
static void offer_tokens(const ingot_unigram *model, ingot_string rest, cut *from) {
    size_t first_size = ingot_utf8_at(rest, 0).size;
    bool first_is_known = false;
    for (ingot_string prefix = {rest.data, 0}; prefix.size < rest.size;) {
        prefix.size += ingot_utf8_at(rest, prefix.size).size;
        uint32_t id;
        if (!ingot_string_map_get(&model->prefixes, prefix, &id)) {
            break;
        }
        if (id != ONLY_A_PREFIX && model->vocabulary->tokens[id].kind != INGOT_TOKEN_CONTROL) {
            offer(from, prefix.size, (int32_t)id, model->scores[id]);
            first_is_known |= prefix.size == first_size;
        }
    }
    if (!first_is_known) {
        offer(from, first_size, model->unknown_id, model->lowest_score - UNKNOWN_PENALTY);
    }
}

static void reverse(int32_t *ids, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        int32_t id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
}

/* Appends, last first, the tokens for a run of characters that have none. */
static ingot_status append_unknown_backwards(const ingot_unigram *model, ingot_string run,
                                             ingot_token_list *tokens) {
    if (!model->byte_fallback || !ingot_byte_tokens_cover(&model->bytes, run)) {
        return ingot_token_list_append(tokens, model->unknown_id);
    }
    INGOT_TRY(ingot_byte_tokens_append(&model->bytes, run, tokens));
    reverse(tokens->ids + tokens->count - run.size, run.size);
    return INGOT_OK;
}

static ingot_status append_backwards(const ingot_unigram *model, ingot_string word, const cut *cuts,
                                     ingot_token_list *tokens) {
    for (size_t end = word.size; end > 0;) {
        size_t start = end;
        while (start > 0 && cuts[start].last_id == model->unknown_id) {
            start -= cuts[start].last_size;
        }
        if (start < end) {
            ingot_string run = {word.data + start, end - start};
            INGOT_TRY(append_unknown_backwards(model, run, tokens));
        } else {
            INGOT_TRY(ingot_token_list_append(tokens, cuts[end].last_id));
            start -= cuts[end].last_size;
        }
        end = start;
    }
    return INGOT_OK;
}

ingot_status ingot_unigram_encode(const ingot_unigram *model, ingot_string word,
                                  ingot_unigram_scratch *scratch, ingot_token_list *tokens) {
    INGOT_TRY(INGOT_GROW(scratch->cuts, scratch->capacity, word.size + 1));
    cut *cuts = scratch->cuts;
    memset(cuts, 0, (word.size + 1) * sizeof *cuts);
    for (size_t start = 0; start < word.size; start += ingot_utf8_at(word, start).size) {
        offer_tokens(model, (ingot_string){word.data + start, word.size - start}, &cuts[start]);
    }

    size_t count_before = tokens->count;
    INGOT_TRY(append_backwards(model, word, cuts, tokens));
    reverse(tokens->ids + count_before, tokens->count - count_before);
    return INGOT_OK;
}

void ingot_unigram_scratch_free(ingot_unigram_scratch *scratch) {
    ingot_free(scratch->cuts);
    *scratch = (ingot_unigram_scratch){0};
}
