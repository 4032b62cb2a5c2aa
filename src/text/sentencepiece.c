#include "text/sentencepiece.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

ingot_status ingot_kind_of_piece(int64_t type, ingot_token_kind *kind) {
    static const ingot_token_kind kinds[] = {
        [INGOT_PIECE_UNDEFINED] = INGOT_TOKEN_ORDINARY, [INGOT_PIECE_NORMAL] = INGOT_TOKEN_ORDINARY,
        [INGOT_PIECE_UNKNOWN] = INGOT_TOKEN_CONTROL,    [INGOT_PIECE_CONTROL] = INGOT_TOKEN_CONTROL,
        [INGOT_PIECE_USER_DEFINED] = INGOT_TOKEN_ADDED, [INGOT_PIECE_UNUSED] = INGOT_TOKEN_UNUSED,
        [INGOT_PIECE_BYTE] = INGOT_TOKEN_ORDINARY,
    };
    if ((uint64_t)type >= INGOT_COUNT(kinds)) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected a token type from 0 to %d, found %" PRId64,
                          INGOT_PIECE_BYTE, type);
    }
    *kind = kinds[type];
    return INGOT_OK;
}

/* Rules */

static ingot_status add_replacement(ingot_normalizer *normalizer, const char *pattern,
                                    const char *content) {
    ingot_normalizer_step step = {
        .kind = INGOT_NORMALIZE_REPLACE,
        .pattern = ingot_string_of(pattern),
        .content = ingot_string_of(content),
    };
    return ingot_normalizer_add(normalizer, step);
}

static ingot_status add_normalizer(ingot_normalizer *normalizer,
                                   const ingot_sentencepiece_rules *rules) {
    if (rules->character_map.size > 0) {
        ingot_normalizer_step step = {
            .kind = INGOT_NORMALIZE_MAP_LONGEST,
            .content = rules->character_map,
        };
        INGOT_TRY(ingot_normalizer_add(normalizer, step));
    }
    if (rules->squeezes_spaces) {
        INGOT_TRY(add_replacement(normalizer, " {2,}", " "));
        INGOT_TRY(add_replacement(normalizer, "\\A | \\z", ""));
    }
    if (rules->prefixes_space && rules->prepend_scheme.size == 0) {
        ingot_normalizer_step step = {
            .kind = INGOT_NORMALIZE_PREPEND,
            .content = ingot_string_of(INGOT_SPACE_MARK),
        };
        INGOT_TRY(ingot_normalizer_add(normalizer, step));
    }
    return INGOT_OK;
}

ingot_status ingot_sentencepiece_add_rules(ingot_tokenizer *tokenizer,
                                           const ingot_sentencepiece_rules *rules) {
    INGOT_TRY(add_normalizer(&tokenizer->normalizer, rules));
    ingot_split_step step = {.marks_spaces = true};
    if (rules->prepend_scheme.size > 0) {
        INGOT_TRY(ingot_split_step_set_scheme(&step, rules->prepend_scheme));
    }
    INGOT_TRY(ingot_splitter_add(&tokenizer->splitter, step));
    return ingot_tokenizer_check_prefix(tokenizer);
}

/* Scores */

/* Higher scores come first. A float's bits grow with its distance from zero. */
static uint32_t priority_of_score(float score) {
    const uint32_t priority_of_zero = INT32_MAX;
    float distance = fabsf(score);
    uint32_t bits;
    memcpy(&bits, &distance, sizeof bits);
    return score > 0 ? priority_of_zero - bits : priority_of_zero + bits;
}

typedef struct merge_list {
    ingot_merge *items;
    size_t count;
    size_t capacity;
} merge_list;

/* Any two tokens that spell a third merge into it, at that token's score. */
static ingot_status find_merges_into(const ingot_vocabulary *vocabulary, int32_t id, float score,
                                     merge_list *merges) {
    ingot_string whole = vocabulary->tokens[id].spelling;
    if (ingot_vocabulary_find_text(vocabulary, whole) != id) {
        return INGOT_OK;
    }
    for (size_t cut = 1; cut < whole.size; cut++) {
        int32_t left = ingot_vocabulary_find(vocabulary, (ingot_string){whole.data, cut});
        if (left == INGOT_NO_TOKEN) {
            continue;
        }
        ingot_string rest = {whole.data + cut, whole.size - cut};
        int32_t right = ingot_vocabulary_find(vocabulary, rest);
        if (right != INGOT_NO_TOKEN) {
            INGOT_TRY(INGOT_GROW(merges->items, merges->capacity, merges->count + 1));
            merges->items[merges->count++] =
                (ingot_merge){left, right, id, priority_of_score(score)};
        }
    }
    return INGOT_OK;
}

static ingot_status derive_merges(ingot_tokenizer *tokenizer, merge_list *merges) {
    const ingot_vocabulary *vocabulary = &tokenizer->vocabulary;
    /* Past the limit there is no need to look further: ingot_bpe_init refuses the count. */
    for (size_t id = 0; id < tokenizer->score_count && merges->count <= INGOT_MAX_MERGES; id++) {
        INGOT_TRY(find_merges_into(vocabulary, (int32_t)id, tokenizer->scores[id], merges));
    }
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, vocabulary, merges->count));
    for (size_t i = 0; i < merges->count; i++) {
        ingot_bpe_insert(&tokenizer->bpe, merges->items[i]);
    }
    return INGOT_OK;
}

void ingot_sentencepiece_set_fallback(ingot_bpe *bpe, int32_t unknown_id) {
    bpe->byte_fallback = true;
    bpe->unknown_id = unknown_id;
    bpe->fuses_unknown = true;
}

static ingot_status make_bpe(ingot_tokenizer *tokenizer, int32_t unknown_id) {
    merge_list merges = {0};
    ingot_status status = derive_merges(tokenizer, &merges);
    ingot_free(merges.items);
    ingot_sentencepiece_set_fallback(&tokenizer->bpe, unknown_id);
    return status;
}

static ingot_status make_unigram(ingot_tokenizer *tokenizer, int32_t unknown_id) {
    ingot_unigram *model = &tokenizer->unigram;
    INGOT_TRY(ingot_unigram_init(model, &tokenizer->vocabulary, tokenizer->score_count));
    model->unknown_id = unknown_id;
    for (int32_t id = 0; (size_t)id < tokenizer->score_count; id++) {
        const ingot_token *token = &tokenizer->vocabulary.tokens[id];
        if (token->kind == INGOT_TOKEN_ORDINARY && !ingot_spells_lone_byte(token->spelling)) {
            INGOT_TRY(ingot_unigram_add(model, id, tokenizer->scores[id]));
        }
    }
    ingot_unigram_fall_back_to_bytes(model);
    return INGOT_OK;
}

ingot_status ingot_sentencepiece_use_scores(ingot_tokenizer *tokenizer, int32_t unknown_id) {
    for (size_t id = 0; id < tokenizer->score_count; id++) {
        if (isnan(tokenizer->scores[id])) {
            return ingot_fail(INGOT_BAD_FILE, "the score of token %zu is not a number", id);
        }
    }
    return tokenizer->model == INGOT_WORDS_BY_UNIGRAM ? make_unigram(tokenizer, unknown_id)
                                                      : make_bpe(tokenizer, unknown_id);
}
