/* Reads tokenizer.json, the file of the `tokenizers` library. A part that would change the ids and
 * is not understood is refused by its name. */
#include "text/tokenizer_parts.h"

#include "text/split_rules.h"

#include <string.h>

typedef ingot_status part_loader(ingot_tokenizer *tokenizer, const ingot_json *part);

static bool member_is(const ingot_json *object, const char *key, const char *text) {
    const char *value = ingot_json_text(ingot_json_get(object, key));
    return value && strcmp(value, text) == 0;
}

static bool flag(const ingot_json *object, const char *key, bool otherwise) {
    return ingot_json_flag(ingot_json_get(object, key), otherwise);
}

static ingot_status fail_type(const ingot_json *part, const char *supported) {
    const char *type = ingot_json_text(ingot_json_get(part, "type"));
    if (!type) {
        return ingot_fail(INGOT_BAD_FILE, "expected an object with a \"type\"");
    }
    return ingot_fail(INGOT_UNSUPPORTED, "type '%s' is not supported; expected %s", type,
                      supported);
}

static ingot_status get_array(const ingot_json *object, const char *key, const ingot_json **array) {
    *array = ingot_json_get(object, key);
    if (!*array || (*array)->kind != INGOT_JSON_ARRAY) {
        return ingot_fail(INGOT_BAD_FILE, "expected an array at \"%s\"", key);
    }
    return INGOT_OK;
}

static ingot_status load_each(ingot_tokenizer *tokenizer, const ingot_json *object, const char *key,
                              part_loader *load_part) {
    const ingot_json *parts;
    INGOT_TRY(get_array(object, key, &parts));
    for (size_t i = 0; i < parts->count; i++) {
        INGOT_TRY(load_part(tokenizer, &parts->items[i]));
    }
    return INGOT_OK;
}

static ingot_status load_normalizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    if (member_is(part, "type", "Sequence")) {
        return load_each(tokenizer, part, "normalizers", load_normalizer);
    }
    if (member_is(part, "type", "NFC")) {
        tokenizer->nfc = true;
        return INGOT_OK;
    }
    return fail_type(part, "NFC");
}

static ingot_status load_split(ingot_splitter *splitter, const ingot_json *part) {
    static const char *const behaviors[] = {
        [INGOT_SPLIT_ISOLATED] = "Isolated",
        [INGOT_SPLIT_REMOVED] = "Removed",
        [INGOT_SPLIT_MERGED_WITH_PREVIOUS] = "MergedWithPrevious",
        [INGOT_SPLIT_MERGED_WITH_NEXT] = "MergedWithNext",
        [INGOT_SPLIT_CONTIGUOUS] = "Contiguous",
    };
    const ingot_json *regex = ingot_json_get(ingot_json_get(part, "pattern"), "Regex");
    const ingot_json *literal = ingot_json_get(ingot_json_get(part, "pattern"), "String");
    const ingot_json *pattern = regex ? regex : literal;
    const char *behavior = ingot_json_text(ingot_json_get(part, "behavior"));
    if (!pattern || pattern->kind != INGOT_JSON_STRING || !behavior) {
        return ingot_fail(INGOT_BAD_FILE, "expected a Split to have a pattern and a behavior");
    }
    for (size_t i = 0; i < INGOT_COUNT(behaviors); i++) {
        if (strcmp(behavior, behaviors[i]) == 0) {
            ingot_split_step step = {
                .pattern = pattern->string,
                .literal = !regex,
                .inverted = flag(part, "invert", false),
                .behavior = (ingot_split_behavior)i,
            };
            return ingot_splitter_add(splitter, step);
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "the Split behavior '%s' is not supported", behavior);
}

static ingot_status load_byte_level(ingot_splitter *splitter, const ingot_json *part) {
    ingot_split_step step = {.prefix_space = flag(part, "add_prefix_space", true)};
    if (flag(part, "use_regex", true)) {
        step.pattern = ingot_string_of(ingot_gpt2_pattern);
    }
    return step.prefix_space || step.pattern.data ? ingot_splitter_add(splitter, step) : INGOT_OK;
}

/* ByteLevel respells the text, so a step after it would see other characters than ours do. */
static ingot_status load_steps(ingot_splitter *splitter, const ingot_json *part, bool *byte_level) {
    if (member_is(part, "type", "Sequence")) {
        const ingot_json *steps;
        INGOT_TRY(get_array(part, "pretokenizers", &steps));
        for (size_t i = 0; i < steps->count; i++) {
            INGOT_TRY(load_steps(splitter, &steps->items[i], byte_level));
        }
        return INGOT_OK;
    }
    if (*byte_level) {
        return fail_type(part, "nothing after ByteLevel");
    }
    if (member_is(part, "type", "ByteLevel")) {
        *byte_level = true;
        return load_byte_level(splitter, part);
    }
    if (member_is(part, "type", "Split")) {
        return load_split(splitter, part);
    }
    if (member_is(part, "type", "Digits")) {
        bool individual = flag(part, "individual_digits", false);
        ingot_split_step step = {
            .pattern = ingot_string_of(ingot_digit_pattern),
            .behavior = individual ? INGOT_SPLIT_ISOLATED : INGOT_SPLIT_CONTIGUOUS,
        };
        return ingot_splitter_add(splitter, step);
    }
    return fail_type(part, "ByteLevel, Split or Digits");
}

static ingot_status load_pre_tokenizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    bool byte_level = false;
    if (part) {
        INGOT_TRY(load_steps(&tokenizer->splitter, part, &byte_level));
    }
    if (!byte_level) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected a ByteLevel step; SentencePiece-style BPE "
                                             "is not supported");
    }
    return INGOT_OK;
}

static ingot_status check_model(const ingot_json *model) {
    /* The oldest files give no type. */
    bool untyped_bpe = !ingot_json_get(model, "type") && ingot_json_get(model, "merges");
    if (!untyped_bpe && !member_is(model, "type", "BPE")) {
        return fail_type(model, "BPE");
    }
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < INGOT_COUNT(affixes); i++) {
        if (ingot_json_get(model, affixes[i]) && !member_is(model, affixes[i], "")) {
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

/* These settings matter only if some byte has no token. */
static ingot_status check_fallback(const ingot_bpe *bpe, const ingot_json *model) {
    if (!ingot_json_get(model, "unk_token") && !flag(model, "byte_fallback", false)) {
        return INGOT_OK;
    }
    for (size_t byte = 0; byte < INGOT_COUNT(bpe->byte_ids); byte++) {
        bool occurs_in_utf8 = byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4);
        if (occurs_in_utf8 && bpe->byte_ids[byte] == INGOT_NO_TOKEN) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "byte 0x%02zX has no token, and \"unk_token\" and "
                              "\"byte_fallback\" are not supported",
                              byte);
        }
    }
    return INGOT_OK;
}

static ingot_status load_model(ingot_tokenizer *tokenizer, const ingot_json *model) {
    const ingot_json *merges;
    INGOT_TRY(get_array(model, "merges", &merges));
    INGOT_TRY(load_vocabulary(&tokenizer->vocabulary, ingot_json_get(model, "vocab")));
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, merges->count));
    INGOT_TRY(check_fallback(&tokenizer->bpe, model));
    tokenizer->bpe.whole_words = flag(model, "ignore_merges", false);
    ingot_buffer scratch = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i < merges->count; i++) {
        status = load_merge(&tokenizer->bpe, &merges->items[i], &scratch);
    }
    ingot_buffer_free(&scratch);
    return status;
}

ingot_status ingot_tokenizer_load_added_token(ingot_tokenizer *tokenizer, int64_t id,
                                              const ingot_json *entry) {
    const ingot_json *content = ingot_json_get(entry, "content");
    if (!content || content->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected each token to have a \"content\"");
    }
    int32_t known_id = ingot_vocabulary_find(&tokenizer->vocabulary, content->string);
    id = known_id == INGOT_NO_TOKEN ? id : known_id;
    bool special = flag(entry, "special", false);
    INGOT_TRY(ingot_vocabulary_define(&tokenizer->vocabulary, id, content->string,
                                      special ? INGOT_TOKEN_CONTROL : INGOT_TOKEN_ADDED));
    tokenizer->vocabulary.tokens[id].matching = (ingot_token_matching){
        .strips_left = flag(entry, "lstrip", false),
        .strips_right = flag(entry, "rstrip", false),
        .whole_word = flag(entry, "single_word", false),
        .after_normalizing = flag(entry, "normalized", !special),
    };
    return INGOT_OK;
}

static ingot_status load_added_token(ingot_tokenizer *tokenizer, const ingot_json *entry) {
    const ingot_json *id = ingot_json_get(entry, "id");
    if (!id || id->kind != INGOT_JSON_INTEGER) {
        return ingot_fail(INGOT_BAD_FILE, "expected each token to have an \"id\"");
    }
    return ingot_tokenizer_load_added_token(tokenizer, id->integer, entry);
}

static ingot_status load_template_token(const ingot_tokenizer *tokenizer, const ingot_json *part,
                                        const char *name, int32_t *id) {
    const ingot_json *ids;
    INGOT_TRY(get_array(ingot_json_get(ingot_json_get(part, "special_tokens"), name), "ids", &ids));
    if (ids->count != 1 || *id != INGOT_NO_TOKEN) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected at most one token on each side of the text");
    }
    const ingot_json *value = &ids->items[0];
    if (value->kind != INGOT_JSON_INTEGER ||
        (uint64_t)value->integer >= tokenizer->vocabulary.count) {
        return ingot_fail(INGOT_BAD_FILE, "expected an id below %zu", tokenizer->vocabulary.count);
    }
    *id = (int32_t)value->integer;
    return INGOT_OK;
}

static ingot_status load_template(ingot_tokenizer *tokenizer, const ingot_json *part) {
    const ingot_json *pieces;
    INGOT_TRY(get_array(part, "single", &pieces));
    size_t texts = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        const ingot_json *token = ingot_json_get(&pieces->items[i], "SpecialToken");
        const char *name = ingot_json_text(ingot_json_get(token, "id"));
        if (name) {
            int32_t *id = texts == 0 ? &tokenizer->opening_id : &tokenizer->closing_id;
            INGOT_TRY_WITHIN(load_template_token(tokenizer, part, name, id), "'%s'", name);
        } else {
            texts++;
        }
    }
    if (texts != 1) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected the text once, found it %zu times", texts);
    }
    return INGOT_OK;
}

static ingot_status load_post_processor(ingot_tokenizer *tokenizer, const ingot_json *part) {
    if (member_is(part, "type", "Sequence")) {
        return load_each(tokenizer, part, "processors", load_post_processor);
    }
    if (member_is(part, "type", "TemplateProcessing")) {
        return load_template(tokenizer, part);
    }
    if (member_is(part, "type", "ByteLevel")) {
        return INGOT_OK; /* it changes only offsets */
    }
    return fail_type(part, "TemplateProcessing or ByteLevel");
}

ingot_status ingot_tokenizer_load_json(ingot_tokenizer *tokenizer, const ingot_json *root) {
    const ingot_json *model = ingot_json_get(root, "model");
    const ingot_json *normalizer = ingot_json_get(root, "normalizer");
    const ingot_json *post_processor = ingot_json_get(root, "post_processor");

    INGOT_TRY_WITHIN(check_model(model), "model");
    INGOT_TRY_WITHIN(load_pre_tokenizer(tokenizer, ingot_json_get(root, "pre_tokenizer")),
                     "pre_tokenizer");
    if (normalizer) {
        INGOT_TRY_WITHIN(load_normalizer(tokenizer, normalizer), "normalizer");
    }
    INGOT_TRY_WITHIN(load_model(tokenizer, model), "model");
    if (ingot_json_get(root, "added_tokens")) {
        INGOT_TRY_WITHIN(load_each(tokenizer, root, "added_tokens", load_added_token),
                         "added_tokens");
    }
    if (post_processor) {
        INGOT_TRY_WITHIN(load_post_processor(tokenizer, post_processor), "post_processor");
    }
    return INGOT_OK;
}
