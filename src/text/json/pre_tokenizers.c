#include "text/json/parts.h"

#include "text/bert.h"
#include "text/json/members.h"
#include "text/split_rules.h"

#include <string.h>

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
                .inverted = ingot_member_flag(part, "invert", false),
                .behavior = (ingot_split_behavior)i,
            };
            return ingot_splitter_add(splitter, step);
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "the Split behavior '%s' is not supported", behavior);
}

static ingot_status load_byte_level(ingot_splitter *splitter, const ingot_json *part) {
    ingot_split_step step = {.prefix_space = ingot_member_flag(part, "add_prefix_space", true)};
    if (ingot_member_flag(part, "use_regex", true)) {
        step.pattern = ingot_string_of(ingot_gpt2_pattern);
    }
    return step.prefix_space || step.pattern.data ? ingot_splitter_add(splitter, step) : INGOT_OK;
}

static ingot_status load_metaspace(ingot_splitter *splitter, const ingot_json *part) {
    INGOT_TRY(ingot_check_space_mark(part));
    ingot_split_step step = {
        .literal = true,
        .behavior = INGOT_SPLIT_MERGED_WITH_NEXT,
        .prefix_space =
            ingot_member_flag(part, "add_prefix_space", true), /* older files have no scheme */
        .marks_spaces = true,
    };
    if (ingot_json_get(part, "prepend_scheme")) {
        ingot_string scheme;
        INGOT_TRY(ingot_member_string(part, "prepend_scheme", &scheme));
        INGOT_TRY(ingot_split_step_set_scheme(&step, scheme));
    }
    if (ingot_member_flag(part, "split", true)) {
        step.pattern = ingot_string_of(INGOT_SPACE_MARK);
    }
    return ingot_splitter_add(splitter, step);
}

static bool ends_with_metaspace(const ingot_splitter *splitter) {
    return splitter->step_count > 0 && splitter->steps[splitter->step_count - 1].marks_spaces;
}

/* ByteLevel and Metaspace respell the text, and the splitter lets only its last step do that. */
static ingot_status load_steps(ingot_splitter *splitter, const ingot_json *part, bool *byte_level) {
    if (ingot_member_is(part, "type", "Sequence")) {
        const ingot_json *steps;
        INGOT_TRY(ingot_member_array(part, "pretokenizers", &steps));
        for (size_t i = 0; i < steps->count; i++) {
            INGOT_TRY(load_steps(splitter, &steps->items[i], byte_level));
        }
        return INGOT_OK;
    }
    if (*byte_level || ends_with_metaspace(splitter)) {
        return ingot_fail_part_type(part, "nothing after ByteLevel or Metaspace");
    }
    if (ingot_member_is(part, "type", "Metaspace")) {
        return load_metaspace(splitter, part);
    }
    if (ingot_member_is(part, "type", "WhitespaceSplit")) {
        return ingot_splitter_add_white_space(splitter);
    }
    if (ingot_member_is(part, "type", "BertPreTokenizer")) {
        return ingot_bert_add_splitter(splitter);
    }
    if (ingot_member_is(part, "type", "ByteLevel")) {
        *byte_level = true;
        return load_byte_level(splitter, part);
    }
    if (ingot_member_is(part, "type", "Split")) {
        return load_split(splitter, part);
    }
    if (ingot_member_is(part, "type", "Digits")) {
        bool individual = ingot_member_flag(part, "individual_digits", false);
        ingot_split_step step = {
            .pattern = ingot_string_of(ingot_digit_pattern),
            .behavior = individual ? INGOT_SPLIT_ISOLATED : INGOT_SPLIT_CONTIGUOUS,
        };
        return ingot_splitter_add(splitter, step);
    }
    return ingot_fail_part_type(
        part, "ByteLevel, Metaspace, Split, Digits, WhitespaceSplit or BertPreTokenizer");
}

ingot_status ingot_load_pre_tokenizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    bool byte_level = false;
    if (part) {
        INGOT_TRY(load_steps(&tokenizer->splitter, part, &byte_level));
    }
    if (byte_level && tokenizer->model != INGOT_WORDS_BY_BPE) {
        return ingot_fail(INGOT_UNSUPPORTED, "ByteLevel is supported only with a BPE model");
    }
    INGOT_TRY(ingot_tokenizer_check_prefix(tokenizer));
    if (tokenizer->model == INGOT_WORDS_BY_WORDPIECE) {
        tokenizer->vocabulary.alphabet = INGOT_ALPHABET_WORDPIECE;
    } else if (!byte_level) {
        tokenizer->vocabulary.alphabet = INGOT_ALPHABET_SENTENCEPIECE;
    }
    return INGOT_OK;
}
