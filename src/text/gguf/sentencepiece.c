/* The families that GGUF calls "llama", "gemma4" and "t5". */
#include "text/gguf/parts.h"

#include "text/gguf/values.h"
#include "text/sentencepiece.h"

#include <string.h>

static const char scores_key[] = "tokenizer.ggml.scores";
static const char space_prefix_key[] = "tokenizer.ggml.add_space_prefix";
static const char squeeze_key[] = "tokenizer.ggml.remove_extra_whitespaces";
static const char character_map_key[] = "tokenizer.ggml.precompiled_charsmap";

/* What tokenizer.json says and the keys above cannot, so that a conversion changes no id. */
static const char merge_ids_key[] = "tokenizer.ingot.merge_ids"; /* left, right, left, ... */
static const char prepend_scheme_key[] = "tokenizer.ingot.prepend_scheme";

/* Reading */

static ingot_status read_rules(ingot_tokenizer *tokenizer, const ingot_gguf *file,
                               bool prefixes_space) {
    ingot_sentencepiece_rules rules = {.prefixes_space = prefixes_space};
    INGOT_TRY(ingot_read_optional_flag(file, space_prefix_key, &rules.prefixes_space));
    INGOT_TRY(ingot_read_optional_flag(file, squeeze_key, &rules.squeezes_spaces));
    INGOT_TRY(ingot_read_optional_string(file, prepend_scheme_key, &rules.prepend_scheme));
    const ingot_gguf_entry *map = ingot_gguf_find(file, character_map_key);
    if (map && map->kind != INGOT_GGUF_U8 && map->kind != INGOT_GGUF_I8) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected an array of bytes", character_map_key);
    }
    if (map) {
        rules.character_map = (ingot_string){(const char *)map->data, map->count};
    }
    return ingot_sentencepiece_add_rules(tokenizer, &rules);
}

static ingot_status read_merge(ingot_tokenizer *tokenizer, const ingot_gguf_entry *ids, size_t rank,
                               ingot_buffer *scratch) {
    ingot_token *left;
    ingot_token *right;
    INGOT_TRY(ingot_read_listed_token(&tokenizer->vocabulary, ids, 2 * rank, &left));
    INGOT_TRY(ingot_read_listed_token(&tokenizer->vocabulary, ids, 2 * rank + 1, &right));
    return ingot_bpe_add_merge(&tokenizer->bpe, left->spelling, right->spelling, scratch);
}

static ingot_status read_listed_merges(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_gguf_entry *ids;
    INGOT_TRY(ingot_gguf_get_integers(file, merge_ids_key, &ids));
    if (ids->count % 2 != 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected pairs, found %zu ids", merge_ids_key,
                          ids->count);
    }
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, ids->count / 2));
    ingot_buffer scratch = {0};
    ingot_status status = INGOT_OK;
    for (size_t rank = 0; status == INGOT_OK && rank < ids->count / 2; rank++) {
        status = read_merge(tokenizer, ids, rank, &scratch);
    }
    ingot_buffer_free(&scratch);
    return status;
}

static ingot_status read_scores(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_gguf_entry *scores;
    INGOT_TRY(ingot_gguf_get_reals(file, scores_key, &scores));
    if (scores->count != tokenizer->vocabulary.count) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected %zu items, found %zu", scores_key,
                          tokenizer->vocabulary.count, scores->count);
    }
    tokenizer->scores = ingot_alloc(scores->count, sizeof *tokenizer->scores);
    if (!tokenizer->scores) {
        return ingot_fail_memory();
    }
    tokenizer->score_count = scores->count;
    for (size_t id = 0; id < scores->count; id++) {
        tokenizer->scores[id] = (float)ingot_gguf_real_at(scores, id);
    }
    return ingot_sentencepiece_use_scores(tokenizer, tokenizer->role_ids[INGOT_ROLE_UNKNOWN]);
}

ingot_status ingot_read_llama_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(ingot_read_roles(tokenizer, file, (ingot_framing){.adds_bos = true}));
    INGOT_TRY(read_rules(tokenizer, file, true));
    if (!ingot_gguf_find(file, merge_ids_key)) {
        return read_scores(tokenizer, file);
    }
    INGOT_TRY(read_listed_merges(tokenizer, file));
    ingot_sentencepiece_set_fallback(&tokenizer->bpe, tokenizer->role_ids[INGOT_ROLE_UNKNOWN]);
    return INGOT_OK;
}

ingot_status ingot_read_gemma4_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(ingot_read_roles(tokenizer, file, (ingot_framing){0}));
    /* The model needs BOS, though some of its files say otherwise. */
    tokenizer->opening_id = tokenizer->role_ids[INGOT_ROLE_BOS];
    INGOT_TRY(read_rules(tokenizer, file, false));
    INGOT_TRY(ingot_read_merge_lines(tokenizer, file));
    ingot_sentencepiece_set_fallback(&tokenizer->bpe, tokenizer->role_ids[INGOT_ROLE_UNKNOWN]);
    return INGOT_OK;
}

ingot_status ingot_read_t5_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(ingot_read_roles(tokenizer, file, (ingot_framing){.adds_eos = true}));
    INGOT_TRY(read_rules(tokenizer, file, false));
    return read_scores(tokenizer, file);
}

/* Writing */

static bool inserts_mark(const ingot_normalizer_step *step, ingot_normalizer_kind kind) {
    return step->kind == kind && ingot_string_is(step->content, INGOT_SPACE_MARK);
}

/* Whether the normalizer is Llama 2's, which prefixes a mark and marks spaces, or Gemma's, which
 * only marks them. */
static bool normalizer_marks_spaces(const ingot_normalizer *normalizer) {
    bool prefixes = inserts_mark(&normalizer->steps[0], INGOT_NORMALIZE_PREPEND);
    const ingot_normalizer_step *last = &normalizer->steps[prefixes ? 1 : 0];
    return normalizer->step_count == (prefixes ? 2 : 1) &&
           inserts_mark(last, INGOT_NORMALIZE_REPLACE) && ingot_string_is(last->pattern, " ");
}

/* Gemma's one step cuts at spaces, of which its normalizer leaves none. */
static bool splitter_is_idle(const ingot_splitter *splitter) {
    const ingot_split_step *step = &splitter->steps[0];
    return splitter->step_count == 0 ||
           (splitter->step_count == 1 && ingot_string_is(step->pattern, " ") && !step->inverted);
}

static ingot_status write_spaces(const ingot_tokenizer *tokenizer, ingot_gguf_writer *writer) {
    const ingot_normalizer *normalizer = &tokenizer->normalizer;
    const ingot_splitter *splitter = &tokenizer->splitter;
    if (normalizer_marks_spaces(normalizer) && splitter_is_idle(splitter)) {
        return ingot_gguf_set_bool(writer, space_prefix_key, normalizer->step_count == 2);
    }
    const ingot_split_step *step = &splitter->steps[0];
    bool only_marks = step->marks_spaces && !step->pattern.data;
    if (only_marks && !step->prefix_space && normalizer->step_count == 1 &&
        inserts_mark(&normalizer->steps[0], INGOT_NORMALIZE_PREPEND)) {
        return ingot_gguf_set_bool(writer, space_prefix_key, true);
    }
    if (normalizer->step_count > 0 || !only_marks) {
        return ingot_fail(INGOT_UNSUPPORTED, "GGUF cannot hold a SentencePiece tokenizer that does "
                                             "more to the text than mark its spaces");
    }
    INGOT_TRY(ingot_gguf_set_bool(writer, space_prefix_key, step->prefix_space));
    ingot_string scheme = ingot_string_of(ingot_split_step_scheme(step));
    return ingot_gguf_set_string(writer, prepend_scheme_key, scheme);
}

/* Where the tokenizer has no scores of its own, a token scores by its earliest merge. */
static ingot_status write_scores(const ingot_tokenizer *tokenizer, size_t token_count,
                                 ingot_arena *arena, ingot_gguf_writer *writer) {
    const ingot_bpe *bpe = &tokenizer->bpe;
    float *scores = ingot_arena_alloc(arena, token_count, sizeof *scores);
    if (!scores) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < token_count; id++) {
        scores[id] = -(float)bpe->merge_count;
    }
    if (tokenizer->scores) {
        memcpy(scores, tokenizer->scores, tokenizer->score_count * sizeof *scores);
    } else {
        for (size_t rank = bpe->merge_count; rank-- > 0;) {
            scores[bpe->merges[rank].result] = -(float)rank;
        }
    }
    return ingot_gguf_set_f32s(writer, scores_key, scores, token_count);
}

static ingot_status write_merge_ids(const ingot_bpe *bpe, ingot_arena *arena,
                                    ingot_gguf_writer *writer) {
    int32_t *ids = ingot_arena_alloc(arena, bpe->merge_count, 2 * sizeof *ids);
    if (!ids) {
        return ingot_fail_memory();
    }
    for (size_t rank = 0; rank < bpe->merge_count; rank++) {
        ids[2 * rank] = bpe->merges[rank].left;
        ids[2 * rank + 1] = bpe->merges[rank].right;
    }
    return ingot_gguf_set_i32s(writer, merge_ids_key, ids, 2 * bpe->merge_count);
}

ingot_status ingot_write_llama_tokenizer(const ingot_tokenizer *tokenizer, size_t token_count,
                                         ingot_arena *arena, ingot_gguf_writer *writer) {
    const ingot_bpe *bpe = &tokenizer->bpe;
    if (!bpe->byte_fallback || bpe->whole_words) {
        return ingot_fail(INGOT_UNSUPPORTED, "GGUF holds a SentencePiece tokenizer only with "
                                             "\"byte_fallback\" and without \"ignore_merges\"");
    }
    INGOT_TRY(write_spaces(tokenizer, writer));
    INGOT_TRY(write_scores(tokenizer, token_count, arena, writer));
    return tokenizer->scores ? INGOT_OK : write_merge_ids(bpe, arena, writer);
}
