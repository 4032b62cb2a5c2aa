#include "text/json/parts.h"

#include "text/json/members.h"

static ingot_status add_plain_step(ingot_normalizer *normalizer, ingot_normalizer_kind kind) {
    return ingot_normalizer_add(normalizer, (ingot_normalizer_step){.kind = kind});
}

static ingot_status add_step_with(ingot_normalizer *normalizer, ingot_normalizer_step step,
                                  const ingot_json *part, const char *content_key) {
    INGOT_TRY(ingot_member_string(part, content_key, &step.content));
    return ingot_normalizer_add(normalizer, step);
}

static ingot_status load_replace(ingot_normalizer *normalizer, const ingot_json *part) {
    const ingot_json *pattern = ingot_json_get(part, "pattern");
    ingot_normalizer_step step = {
        .kind = INGOT_NORMALIZE_REPLACE,
        .literal = !ingot_json_get(pattern, "Regex"),
    };
    INGOT_TRY(ingot_member_string(pattern, step.literal ? "String" : "Regex", &step.pattern));
    return add_step_with(normalizer, step, part, "content");
}

static ingot_status load_bert_normalizer(ingot_normalizer *normalizer, const ingot_json *part) {
    bool lowercase = ingot_member_flag(part, "lowercase", true);
    if (ingot_member_flag(part, "clean_text", true)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_CLEAN));
    }
    if (ingot_member_flag(part, "handle_chinese_chars", true)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_PAD_IDEOGRAPHS));
    }
    if (ingot_member_flag(part, "strip_accents", lowercase)) {
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_NFD));
        INGOT_TRY(add_plain_step(normalizer, INGOT_NORMALIZE_DROP_ACCENTS));
    }
    return lowercase ? add_plain_step(normalizer, INGOT_NORMALIZE_LOWERCASE) : INGOT_OK;
}

ingot_status ingot_load_normalizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    ingot_normalizer *normalizer = &tokenizer->normalizer;
    if (ingot_member_is(part, "type", "Sequence")) {
        return ingot_load_each_part(tokenizer, part, "normalizers", ingot_load_normalizer);
    }
    if (ingot_member_is(part, "type", "NFC")) {
        return add_plain_step(normalizer, INGOT_NORMALIZE_NFC);
    }
    if (ingot_member_is(part, "type", "Prepend")) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_PREPEND};
        return add_step_with(normalizer, step, part, "prepend");
    }
    if (ingot_member_is(part, "type", "Replace")) {
        return load_replace(normalizer, part);
    }
    if (ingot_member_is(part, "type", "Precompiled")) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_CHARACTER_MAP};
        return add_step_with(normalizer, step, part, "precompiled_charsmap");
    }
    if (ingot_member_is(part, "type", "BertNormalizer")) {
        return load_bert_normalizer(normalizer, part);
    }
    return ingot_fail_part_type(part, "NFC, Prepend, Replace, Precompiled or BertNormalizer");
}
