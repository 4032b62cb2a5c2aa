#include "text/json/parts.h"

#include "text/json/members.h"
#include "text/json/score.h"

/* The oldest files give no type, but each model has a member of its own. */
ingot_status ingot_identify_word_model(ingot_tokenizer *tokenizer, const ingot_json *model) {
    static const struct {
        const char *type;
        const char *own_member;
    } models[] = {
        [INGOT_WORDS_BY_BPE] = {"BPE", "merges"},
        [INGOT_WORDS_BY_UNIGRAM] = {"Unigram", "unk_id"},
        [INGOT_WORDS_BY_WORDPIECE] = {"WordPiece", "max_input_chars_per_word"},
    };
    bool untyped = !ingot_json_get(model, "type");
    for (size_t i = 0; i < INGOT_COUNT(models); i++) {
        if (ingot_member_is(model, "type", models[i].type) ||
            (untyped && ingot_json_get(model, models[i].own_member))) {
            tokenizer->model = (ingot_word_model)i;
            return INGOT_OK;
        }
    }
    return ingot_fail_part_type(model, "BPE, Unigram or WordPiece");
}

static ingot_status check_bpe_options(const ingot_json *model) {
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < INGOT_COUNT(affixes); i++) {
        if (ingot_json_get(model, affixes[i]) && !ingot_member_is(model, affixes[i], "")) {
            return ingot_fail(INGOT_UNSUPPORTED, "\"%s\" is not supported", affixes[i]);
        }
    }
    double dropout;
    if (ingot_json_number(ingot_json_get(model, "dropout"), &dropout) && dropout != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "\"dropout\" is not supported");
    }
    return INGOT_OK;
}

static ingot_status load_vocabulary(ingot_vocabulary *vocabulary, const ingot_json *ids) {
    if (!ids || ids->kind != INGOT_JSON_OBJECT || ids->count == 0) {
        return ingot_fail(INGOT_BAD_FILE, "expected an object of tokens at \"vocab\"");
    }
    for (const ingot_json *id = ids->items; id < ids->items + ids->count; id++) {
        if (id->kind != INGOT_JSON_INTEGER) {
            return ingot_fail(INGOT_BAD_FILE, "expected an integer as the id of '%.*s'",
                              INGOT_STRING_ARGS(id->key));
        }
        INGOT_TRY(ingot_vocabulary_define(vocabulary, id->integer, id->key, INGOT_TOKEN_ORDINARY));
    }
    return INGOT_OK;
}

/* "a b" in older files, ["a", "b"] in newer ones. */
static ingot_status load_merge(ingot_bpe *bpe, const ingot_json *merge, ingot_buffer *scratch) {
    if (merge->kind == INGOT_JSON_STRING) {
        return ingot_bpe_add_merge_line(bpe, merge->string, scratch);
    }
    if (merge->kind != INGOT_JSON_ARRAY || merge->count != 2 ||
        !ingot_json_text(&merge->items[0]) || !ingot_json_text(&merge->items[1])) {
        return ingot_fail(INGOT_BAD_FILE, "merge %zu: expected two tokens", bpe->merge_count);
    }
    return ingot_bpe_add_merge(bpe, merge->items[0].string, merge->items[1].string, scratch);
}

/* To byte-level BPE these settings matter only if some byte has no token. */
static ingot_status check_fallback(const ingot_bpe *bpe, const ingot_json *model) {
    if (!ingot_json_get(model, "unk_token") && !ingot_member_flag(model, "byte_fallback", false)) {
        return INGOT_OK;
    }
    for (size_t byte = 0; byte < INGOT_COUNT(bpe->bytes.ids); byte++) {
        bool occurs_in_utf8 = byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4);
        if (occurs_in_utf8 && bpe->bytes.ids[byte] == INGOT_NO_TOKEN) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "byte 0x%02zX has no token, and \"unk_token\" and "
                              "\"byte_fallback\" are not supported",
                              byte);
        }
    }
    return INGOT_OK;
}

static ingot_status find_unknown(const ingot_vocabulary *vocabulary, const ingot_json *model,
                                 int32_t *id) {
    ingot_string name;
    INGOT_TRY(ingot_member_string(model, "unk_token", &name));
    *id = ingot_vocabulary_find(vocabulary, name);
    if (*id == INGOT_NO_TOKEN) {
        return ingot_fail(INGOT_BAD_FILE, "the \"unk_token\" '%.*s' is not in the vocabulary",
                          INGOT_STRING_ARGS(name));
    }
    return INGOT_OK;
}

static ingot_status load_fallback(ingot_bpe *bpe, const ingot_json *model) {
    if (bpe->vocabulary->alphabet == INGOT_ALPHABET_BYTE_LEVEL) {
        return check_fallback(bpe, model);
    }
    bpe->byte_fallback = ingot_member_flag(model, "byte_fallback", false);
    bpe->fuses_unknown = ingot_member_flag(model, "fuse_unk", false);
    if (!ingot_json_get(model, "unk_token")) {
        return INGOT_OK;
    }
    return find_unknown(bpe->vocabulary, model, &bpe->unknown_id);
}

static ingot_status load_bpe(ingot_tokenizer *tokenizer, const ingot_json *model) {
    const ingot_json *merges;
    INGOT_TRY(check_bpe_options(model));
    INGOT_TRY(ingot_member_array(model, "merges", &merges));
    INGOT_TRY(load_vocabulary(&tokenizer->vocabulary, ingot_json_get(model, "vocab")));
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, merges->count));
    INGOT_TRY(load_fallback(&tokenizer->bpe, model));
    tokenizer->bpe.whole_words = ingot_member_flag(model, "ignore_merges", false);
    ingot_buffer scratch = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < merges->count; i++) {
        status = load_merge(&tokenizer->bpe, &merges->items[i], &scratch);
    }
    ingot_buffer_free(&scratch);
    return status;
}

static ingot_status load_scored_token(ingot_tokenizer *tokenizer, size_t id,
                                      const ingot_json *entry) {
    double score;
    if (entry->kind != INGOT_JSON_ARRAY || entry->count != 2 ||
        !ingot_json_text(&entry->items[0]) || !ingot_json_number(&entry->items[1], &score)) {
        return ingot_fail(INGOT_BAD_FILE, "token %zu: expected a text and a score", id);
    }
    INGOT_TRY(ingot_vocabulary_define(&tokenizer->vocabulary, (int64_t)id, entry->items[0].string,
                                      INGOT_TOKEN_ORDINARY));
    return ingot_unigram_add(&tokenizer->unigram, (int32_t)id,
                             ingot_score_as_tokenizers_reads(score));
}

static ingot_status load_unigram(ingot_tokenizer *tokenizer, const ingot_json *model) {
    const ingot_json *entries;
    INGOT_TRY(ingot_member_array(model, "vocab", &entries));
    INGOT_TRY(ingot_unigram_init(&tokenizer->unigram, &tokenizer->vocabulary, entries->count));
    for (size_t id = 0; id < entries->count; id++) {
        INGOT_TRY(load_scored_token(tokenizer, id, &entries->items[id]));
    }
    const ingot_json *unknown = ingot_json_get(model, "unk_id");
    if (!unknown || unknown->kind != INGOT_JSON_INTEGER ||
        (uint64_t)unknown->integer >= entries->count) {
        return ingot_fail(INGOT_BAD_FILE, "expected an id below %zu at \"unk_id\"", entries->count);
    }
    tokenizer->unigram.unknown_id = (int32_t)unknown->integer;
    if (ingot_member_flag(model, "byte_fallback", false)) {
        ingot_unigram_fall_back_to_bytes(&tokenizer->unigram);
    }
    return INGOT_OK;
}

static ingot_status load_wordpiece(ingot_tokenizer *tokenizer, const ingot_json *model) {
    if (!ingot_member_is(model, "continuing_subword_prefix", INGOT_CONTINUATION_MARK)) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected '%s' at \"continuing_subword_prefix\"",
                          INGOT_CONTINUATION_MARK);
    }
    const ingot_json *limit = ingot_json_get(model, "max_input_chars_per_word");
    if (!limit || limit->kind != INGOT_JSON_INTEGER || limit->integer < 0) {
        return ingot_fail(INGOT_BAD_FILE, "expected a count at \"max_input_chars_per_word\"");
    }
    INGOT_TRY(load_vocabulary(&tokenizer->vocabulary, ingot_json_get(model, "vocab")));
    tokenizer->wordpiece.vocabulary = &tokenizer->vocabulary;
    tokenizer->wordpiece.max_characters = (size_t)limit->integer;
    return find_unknown(&tokenizer->vocabulary, model, &tokenizer->wordpiece.unknown_id);
}

ingot_status ingot_load_word_model(ingot_tokenizer *tokenizer, const ingot_json *model) {
    static ingot_part_loader *const loaders[] = {
        [INGOT_WORDS_BY_BPE] = load_bpe,
        [INGOT_WORDS_BY_UNIGRAM] = load_unigram,
        [INGOT_WORDS_BY_WORDPIECE] = load_wordpiece,
    };
    return loaders[tokenizer->model](tokenizer, model);
}
