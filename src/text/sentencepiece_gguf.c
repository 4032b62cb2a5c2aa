#include "text/sentencepiece_gguf.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char scores_key[] = "tokenizer.ggml.scores";
static const char space_prefix_key[] = "tokenizer.ggml.add_space_prefix";
static const char squeeze_key[] = "tokenizer.ggml.remove_extra_whitespaces";
static const char character_map_key[] = "tokenizer.ggml.precompiled_charsmap";

/* What tokenizer.json says and the keys above cannot, so that a conversion changes no id. */
static const char merge_ids_key[] = "tokenizer.ingot.merge_ids"; /* left, right, left, ... */
static const char prepend_scheme_key[] = "tokenizer.ingot.prepend_scheme";
static const char rstrip_ids_key[] = "tokenizer.ingot.rstrip_token_ids";

/* Reading */

static ingot_status check_no_normalizer(const ingot_gguf *file) {
    bool squeezes = false;
    if (ingot_gguf_find(file, squeeze_key)) {
        INGOT_TRY(ingot_gguf_get_bool(file, squeeze_key, &squeezes));
    }
    const ingot_gguf_entry *map = ingot_gguf_find(file, character_map_key);
    if (squeezes || (map && map->count > 0)) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s is not supported",
                          squeezes ? squeeze_key : character_map_key);
    }
    return INGOT_OK;
}

static ingot_status read_prepend_scheme(ingot_splitter *splitter, const ingot_gguf *file) {
    ingot_string name;
    INGOT_TRY(ingot_gguf_get_string(file, prepend_scheme_key, &name));
    ingot_split_step step = {.marks_spaces = true};
    INGOT_TRY_WITHIN(ingot_split_step_set_scheme(&step, name), "%s", prepend_scheme_key);
    return ingot_splitter_add(splitter, step);
}

static ingot_status read_spaces(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    if (ingot_gguf_find(file, prepend_scheme_key)) {
        return read_prepend_scheme(&tokenizer->splitter, file);
    }
    bool prefixes = true;
    if (ingot_gguf_find(file, space_prefix_key)) {
        INGOT_TRY(ingot_gguf_get_bool(file, space_prefix_key, &prefixes));
    }
    if (prefixes) {
        ingot_normalizer_step step = {
            .kind = INGOT_NORMALIZE_PREPEND,
            .content = ingot_string_of(INGOT_SPACE_MARK),
        };
        INGOT_TRY(ingot_normalizer_add(&tokenizer->normalizer, step));
    }
    return ingot_splitter_add(&tokenizer->splitter, (ingot_split_step){.marks_spaces = true});
}

static ingot_status token_at(ingot_vocabulary *vocabulary, const ingot_gguf_entry *ids,
                             size_t index, ingot_token **token) {
    int64_t id = ingot_gguf_integer_at(ids, index);
    if ((uint64_t)id >= vocabulary->count) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected an id below %zu, found %" PRId64, ids->key,
                          vocabulary->count, id);
    }
    *token = &vocabulary->tokens[id];
    return INGOT_OK;
}

static ingot_status read_merge(ingot_tokenizer *tokenizer, const ingot_gguf_entry *ids, size_t rank,
                               ingot_buffer *scratch) {
    ingot_token *left;
    ingot_token *right;
    INGOT_TRY(token_at(&tokenizer->vocabulary, ids, 2 * rank, &left));
    INGOT_TRY(token_at(&tokenizer->vocabulary, ids, 2 * rank + 1, &right));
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
    if (isnan(score)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: item %d is not a number", scores_key, id);
    }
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

static ingot_status derive_merges(ingot_tokenizer *tokenizer, const ingot_gguf *file,
                                  merge_list *merges) {
    const ingot_vocabulary *vocabulary = &tokenizer->vocabulary;
    const ingot_gguf_entry *scores;
    INGOT_TRY(ingot_gguf_get_reals(file, scores_key, &scores));
    if (scores->count != vocabulary->count) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected %zu items, found %zu", scores_key,
                          vocabulary->count, scores->count);
    }
    /* Past the limit there is no need to look further: ingot_bpe_init refuses the count. */
    for (size_t id = 0; id < scores->count && merges->count <= INGOT_MAX_MERGES; id++) {
        float score = (float)ingot_gguf_real_at(scores, id);
        INGOT_TRY(find_merges_into(vocabulary, (int32_t)id, score, merges));
    }
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, vocabulary, merges->count));
    for (size_t i = 0; i < merges->count; i++) {
        ingot_bpe_insert(&tokenizer->bpe, merges->items[i]);
    }
    return INGOT_OK;
}

static ingot_status read_merges(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    if (ingot_gguf_find(file, merge_ids_key)) {
        return read_listed_merges(tokenizer, file);
    }
    merge_list merges = {0};
    ingot_status status = derive_merges(tokenizer, file, &merges);
    ingot_free(merges.items);
    return status;
}

/* Phi-3's turn markers swallow the white space after them, which its usual files do not record. */
static void strip_like_phi3(ingot_vocabulary *vocabulary) {
    for (size_t id = 0; id < vocabulary->count; id++) {
        ingot_string name = vocabulary->tokens[id].spelling;
        bool is_marker =
            ingot_string_starts_with(name, "<|") && !ingot_string_is(name, "<|endoftext|>");
        vocabulary->tokens[id].matching.strips_right = is_marker || ingot_string_is(name, "</s>");
    }
}

static ingot_status read_stripping(ingot_vocabulary *vocabulary, const ingot_gguf *file) {
    if (!ingot_gguf_find(file, rstrip_ids_key)) {
        ingot_string architecture = ingot_string_of("");
        if (ingot_gguf_find(file, "general.architecture")) {
            INGOT_TRY(ingot_gguf_get_string(file, "general.architecture", &architecture));
        }
        if (ingot_string_is(architecture, "phi3")) {
            strip_like_phi3(vocabulary);
        }
        return INGOT_OK;
    }
    const ingot_gguf_entry *ids;
    INGOT_TRY(ingot_gguf_get_integers(file, rstrip_ids_key, &ids));
    for (size_t i = 0; i < ids->count; i++) {
        ingot_token *token;
        INGOT_TRY(token_at(vocabulary, ids, i, &token));
        token->matching.strips_right = true;
    }
    return INGOT_OK;
}

ingot_status ingot_sentencepiece_read(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(check_no_normalizer(file));
    INGOT_TRY(read_spaces(tokenizer, file));
    INGOT_TRY(read_merges(tokenizer, file));
    tokenizer->bpe.byte_fallback = true;
    tokenizer->bpe.unknown_id = tokenizer->role_ids[INGOT_ROLE_UNKNOWN];
    tokenizer->bpe.fuses_unknown = true;
    return read_stripping(&tokenizer->vocabulary, file);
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
    if (normalizer->step_count > 0 || !step->marks_spaces || step->pattern.data) {
        return ingot_fail(INGOT_UNSUPPORTED, "GGUF cannot hold a SentencePiece tokenizer that does "
                                             "more to the text than mark its spaces");
    }
    INGOT_TRY(ingot_gguf_set_bool(writer, space_prefix_key, step->prefix_space));
    ingot_string scheme = ingot_string_of(ingot_split_step_scheme(step));
    return ingot_gguf_set_string(writer, prepend_scheme_key, scheme);
}

/* A token scores by its earliest merge. */
static ingot_status write_scores(const ingot_bpe *bpe, size_t token_count, ingot_arena *arena,
                                 ingot_gguf_writer *writer) {
    float *scores = ingot_arena_alloc(arena, token_count, sizeof *scores);
    if (!scores) {
        return ingot_fail_memory();
    }
    for (size_t id = 0; id < token_count; id++) {
        scores[id] = -(float)bpe->merge_count;
    }
    for (size_t rank = bpe->merge_count; rank-- > 0;) {
        scores[bpe->merges[rank].result] = -(float)rank;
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
        const ingot_merge *merge = &bpe->merges[rank];
        if (merge->priority != rank && merge->priority != INGOT_NEVER_MERGED) {
            return ingot_fail(INGOT_UNSUPPORTED, "merges that come from scores cannot be listed");
        }
        ids[2 * rank] = merge->left;
        ids[2 * rank + 1] = merge->right;
    }
    return ingot_gguf_set_i32s(writer, merge_ids_key, ids, 2 * bpe->merge_count);
}

static ingot_status write_stripping(const ingot_vocabulary *vocabulary, ingot_arena *arena,
                                    ingot_gguf_writer *writer) {
    int32_t *ids = ingot_arena_alloc(arena, vocabulary->count, sizeof *ids);
    if (!ids) {
        return ingot_fail_memory();
    }
    size_t count = 0;
    for (int32_t id = 0; (size_t)id < vocabulary->count; id++) {
        if (vocabulary->tokens[id].matching.strips_right) {
            ids[count++] = id;
        }
    }
    return ingot_gguf_set_i32s(writer, rstrip_ids_key, ids, count);
}

ingot_status ingot_sentencepiece_write(const ingot_tokenizer *tokenizer, size_t token_count,
                                       ingot_arena *arena, ingot_gguf_writer *writer) {
    const ingot_bpe *bpe = &tokenizer->bpe;
    if (!bpe->byte_fallback || bpe->whole_words) {
        return ingot_fail(INGOT_UNSUPPORTED, "GGUF holds a SentencePiece tokenizer only with "
                                             "\"byte_fallback\" and without \"ignore_merges\"");
    }
    INGOT_TRY(write_spaces(tokenizer, writer));
    INGOT_TRY(write_scores(bpe, token_count, arena, writer));
    INGOT_TRY(write_merge_ids(bpe, arena, writer));
    return write_stripping(&tokenizer->vocabulary, arena, writer);
}
