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

static ingot_status get_string(const ingot_json *object, const char *key, ingot_string *string) {
    const ingot_json *value = ingot_json_get(object, key);
    if (!value || value->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected a string at \"%s\"", key);
    }
    *string = value->string;
    return INGOT_OK;
}

/* Normalizers */

static ingot_status add_plain_step(ingot_normalizer *normalizer, ingot_normalizer_kind kind) {
    return ingot_normalizer_add(normalizer, (ingot_normalizer_step){.kind = kind});
}

static ingot_status add_step_with(ingot_normalizer *normalizer, ingot_normalizer_step step,
                                  const ingot_json *part, const char *content_key) {
    INGOT_TRY(get_string(part, content_key, &step.content));
    return ingot_normalizer_add(normalizer, step);
}

static ingot_status load_replace(ingot_normalizer *normalizer, const ingot_json *part) {
    const ingot_json *pattern = ingot_json_get(part, "pattern");
    ingot_normalizer_step step = {
        .kind = INGOT_NORMALIZE_REPLACE,
        .literal = !ingot_json_get(pattern, "Regex"),
    };
    INGOT_TRY(get_string(pattern, step.literal ? "String" : "Regex", &step.pattern));
    return add_step_with(normalizer, step, part, "content");
}

static ingot_status load_bert_normalizer(ingot_normalizer *normalizer, const ingot_json *part) {
    bool lowercase = flag(part, "lowercase", true);
    if (flag(part, "clean_text", true)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_CLEAN));
    }
    if (flag(part, "handle_chinese_chars", true)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_PAD_IDEOGRAPHS));
    }
    if (flag(part, "strip_accents", lowercase)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_NFD));
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_DROP_ACCENTS));
    }
    return lowercase ? add_plain_step(normalizer, INGOT_NORMALIZE_LOWERCASE) : INGOT_OK;
}

static ingot_status load_normalizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    ingot_normalizer *normalizer = &tokenizer->normalizer;
    if (member_is(part, "type", "Sequence")) {
        return load_each(tokenizer, part, "normalizers", load_normalizer);
    }
    if (member_is(part, "type", "NFC")) {
        return add_plain_step(normalizer, INGOT_NORMALIZE_NFC);
    }
    if (member_is(part, "type", "Prepend")) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_PREPEND};
        return add_step_with(normalizer, step, part, "prepend");
    }
    if (member_is(part, "type", "Replace")) {
        return load_replace(normalizer, part);
    }
    if (member_is(part, "type", "Precompiled")) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_CHARACTER_MAP};
        return add_step_with(normalizer, step, part, "precompiled_charsmap");
    }
    if (member_is(part, "type", "BertNormalizer")) {
        return load_bert_normalizer(normalizer, part);
    }
    return fail_type(part, "NFC, Prepend, Replace, Precompiled or BertNormalizer");
}

/* Pre-tokenizers */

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

static ingot_status check_space_mark(const ingot_json *part) {
    if (!member_is(part, "replacement", INGOT_SPACE_MARK)) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected U+2581 as the \"replacement\" of Metaspace");
    }
    return INGOT_OK;
}

static ingot_status load_metaspace(ingot_splitter *splitter, const ingot_json *part) {
    INGOT_TRY(check_space_mark(part));
    ingot_split_step step = {
        .literal = true,
        .behavior = INGOT_SPLIT_MERGED_WITH_NEXT,
        .prefix_space = flag(part, "add_prefix_space", true), /* older files have no scheme */
        .marks_spaces = true,
    };
    if (ingot_json_get(part, "prepend_scheme")) {
        ingot_string scheme;
        INGOT_TRY(get_string(part, "prepend_scheme", &scheme));
        INGOT_TRY(ingot_split_step_set_scheme(&step, scheme));
    }
    if (flag(part, "split", true)) {
        step.pattern = ingot_string_of(INGOT_SPACE_MARK);
    }
    return ingot_splitter_add(splitter, step);
}

static ingot_status split_at_white_space(ingot_splitter *splitter) {
    ingot_split_step step = {.pattern = ingot_string_of("\\s+"), .behavior = INGOT_SPLIT_REMOVED};
    return ingot_splitter_add(splitter, step);
}

/* BERT counts every ASCII symbol as punctuation. */
static ingot_status split_at_punctuation(ingot_splitter *splitter) {
    ingot_split_step step = {.pattern = ingot_string_of("[\\p{P}$+<=>^`|~]")};
    return ingot_splitter_add(splitter, step);
}

static bool ends_with_metaspace(const ingot_splitter *splitter) {
    return splitter->step_count > 0 && splitter->steps[splitter->step_count - 1].marks_spaces;
}

/* ByteLevel and Metaspace respell the text, and the splitter lets only its last step do that. */
static ingot_status load_steps(ingot_splitter *splitter, const ingot_json *part, bool *byte_level) {
    if (member_is(part, "type", "Sequence")) {
        const ingot_json *steps;
        INGOT_TRY(get_array(part, "pretokenizers", &steps));
        for (size_t i = 0; i < steps->count; i++) {
            INGOT_TRY(load_steps(splitter, &steps->items[i], byte_level));
        }
        return INGOT_OK;
    }
    if (*byte_level || ends_with_metaspace(splitter)) {
        return fail_type(part, "nothing after ByteLevel or Metaspace");
    }
    if (member_is(part, "type", "Metaspace")) {
        return load_metaspace(splitter, part);
    }
    if (member_is(part, "type", "WhitespaceSplit")) {
        return split_at_white_space(splitter);
    }
    if (member_is(part, "type", "BertPreTokenizer")) {
        INGOT_TRY(split_at_white_space(splitter));
        return split_at_punctuation(splitter);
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
    return fail_type(part,
                     "ByteLevel, Metaspace, Split, Digits, WhitespaceSplit or BertPreTokenizer");
}

static ingot_status load_pre_tokenizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    bool byte_level = false;
    if (part) {
        INGOT_TRY(load_steps(&tokenizer->splitter, part, &byte_level));
    }
    if (byte_level && tokenizer->model != INGOT_WORDS_BY_BPE) {
        return ingot_fail(INGOT_UNSUPPORTED, "ByteLevel is supported only with a BPE model");
    }
    /* A normalizer hides which piece comes from the text's first character. */
    const ingot_splitter *splitter = &tokenizer->splitter;
    if (tokenizer->normalizer.step_count > 0 && ends_with_metaspace(splitter) &&
        splitter->steps[splitter->step_count - 1].prefix_only_at_start) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "the prepend scheme 'first' is not supported after a normalizer");
    }
    if (tokenizer->model == INGOT_WORDS_BY_WORDPIECE) {
        tokenizer->vocabulary.alphabet = INGOT_ALPHABET_WORDPIECE;
    } else if (!byte_level) {
        tokenizer->vocabulary.alphabet = INGOT_ALPHABET_SENTENCEPIECE;
    }
    return INGOT_OK;
}

/* Decoders. The alphabet fixes each token's bytes, so the file's decoder must agree with it. */

static ingot_status check_sentencepiece_decoder(ingot_tokenizer *tokenizer,
                                                const ingot_json *part) {
    if (member_is(part, "type", "Sequence")) {
        return load_each(tokenizer, part, "decoders", check_sentencepiece_decoder);
    }
    if (member_is(part, "type", "Metaspace")) {
        return check_space_mark(part);
    }
    bool gives_spaces = member_is(part, "content", " ");
    bool finds_marks = member_is(ingot_json_get(part, "pattern"), "String", INGOT_SPACE_MARK);
    if (member_is(part, "type", "ByteFallback") || member_is(part, "type", "Fuse") ||
        (member_is(part, "type", "Replace") && finds_marks && gives_spaces) ||
        (member_is(part, "type", "Strip") && gives_spaces)) {
        return INGOT_OK;
    }
    return fail_type(part, "Metaspace, ByteFallback, Fuse, or a Replace or Strip of spaces");
}

static ingot_status check_decoder(ingot_tokenizer *tokenizer, const ingot_json *part) {
    switch (tokenizer->vocabulary.alphabet) {
    case INGOT_ALPHABET_SENTENCEPIECE:
        return check_sentencepiece_decoder(tokenizer, part);
    case INGOT_ALPHABET_WORDPIECE:
        return member_is(part, "type", "WordPiece") ? INGOT_OK : fail_type(part, "WordPiece");
    default:
        return INGOT_OK;
    }
}

/* Models */

/* The oldest files give no type, but each model has a member of its own. */
static ingot_status identify_model(ingot_tokenizer *tokenizer, const ingot_json *model) {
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
        if (member_is(model, "type", models[i].type) ||
            (untyped && ingot_json_get(model, models[i].own_member))) {
            tokenizer->model = (ingot_word_model)i;
            return INGOT_OK;
        }
    }
    return fail_type(model, "BPE, Unigram or WordPiece");
}

static ingot_status check_bpe_options(const ingot_json *model) {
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

/* To byte-level BPE these settings matter only if some byte has no token. */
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

static ingot_status find_unknown(const ingot_vocabulary *vocabulary, const ingot_json *model,
                                 int32_t *id) {
    ingot_string name;
    INGOT_TRY(get_string(model, "unk_token", &name));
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
    bpe->byte_fallback = flag(model, "byte_fallback", false);
    bpe->fuses_unknown = flag(model, "fuse_unk", false);
    if (!ingot_json_get(model, "unk_token")) {
        return INGOT_OK;
    }
    return find_unknown(bpe->vocabulary, model, &bpe->unknown_id);
}

static ingot_status load_bpe(ingot_tokenizer *tokenizer, const ingot_json *model) {
    const ingot_json *merges;
    INGOT_TRY(check_bpe_options(model));
    INGOT_TRY(get_array(model, "merges", &merges));
    INGOT_TRY(load_vocabulary(&tokenizer->vocabulary, ingot_json_get(model, "vocab")));
    INGOT_TRY(ingot_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, merges->count));
    INGOT_TRY(load_fallback(&tokenizer->bpe, model));
    tokenizer->bpe.whole_words = flag(model, "ignore_merges", false);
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
    return ingot_unigram_add(&tokenizer->unigram, (int32_t)id, score);
}

static ingot_status load_unigram(ingot_tokenizer *tokenizer, const ingot_json *model) {
    if (flag(model, "byte_fallback", false)) {
        return ingot_fail(INGOT_UNSUPPORTED, "\"byte_fallback\" is not supported with Unigram");
    }
    const ingot_json *entries;
    INGOT_TRY(get_array(model, "vocab", &entries));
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
    return INGOT_OK;
}

static ingot_status load_wordpiece(ingot_tokenizer *tokenizer, const ingot_json *model) {
    if (!member_is(model, "continuing_subword_prefix", INGOT_CONTINUATION_MARK)) {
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

static ingot_status load_model(ingot_tokenizer *tokenizer, const ingot_json *model) {
    static part_loader *const loaders[] = {
        [INGOT_WORDS_BY_BPE] = load_bpe,
        [INGOT_WORDS_BY_UNIGRAM] = load_unigram,
        [INGOT_WORDS_BY_WORDPIECE] = load_wordpiece,
    };
    return loaders[tokenizer->model](tokenizer, model);
}

/* Added tokens and post-processors */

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
    const ingot_json *decoder = ingot_json_get(root, "decoder");

    INGOT_TRY_WITHIN(identify_model(tokenizer, model), "model");
    if (normalizer) {
        INGOT_TRY_WITHIN(load_normalizer(tokenizer, normalizer), "normalizer");
    }
    INGOT_TRY_WITHIN(load_pre_tokenizer(tokenizer, ingot_json_get(root, "pre_tokenizer")),
                     "pre_tokenizer");
    if (decoder) {
        INGOT_TRY_WITHIN(check_decoder(tokenizer, decoder), "decoder");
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
