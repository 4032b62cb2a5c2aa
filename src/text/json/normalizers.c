#include "text/json/parts.h"

#include "text/bert.h"
#include "text/json/members.h"

#include <string.h>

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

static ingot_status decode_base64(ingot_string text, ingot_arena *arena, ingot_string *decoded) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    while (ingot_string_ends_with(text, "=")) {
        text.size--;
    }
    char *bytes = ingot_arena_alloc(arena, text.size, 1);
    if (!bytes) {
        return ingot_fail_memory();
    }
    size_t size = 0;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit) {
            return ingot_fail(INGOT_BAD_FILE, "the character map is not base64 at offset %zu", i);
        }
        bits = (bits & 0xFF) << 6 | (uint32_t)(digit - digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            bytes[size++] = (char)(bits >> bit_count);
        }
    }
    *decoded = (ingot_string){bytes, size};
    return INGOT_OK;
}

static ingot_status load_character_map(ingot_normalizer *normalizer, const ingot_json *part) {
    ingot_string base64;
    INGOT_TRY(ingot_member_string(part, "precompiled_charsmap", &base64));
    ingot_arena arena = {0};
    ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_MAP_CLUSTERS};
    ingot_status status = decode_base64(base64, &arena, &step.content);
    if (status == INGOT_OK) {
        status = ingot_normalizer_add(normalizer, step);
    }
    ingot_arena_free(&arena);
    return status;
}

static ingot_status load_bert_normalizer(ingot_normalizer *normalizer, const ingot_json *part) {
    bool lowercases = ingot_member_flag(part, "lowercase", true);
    ingot_bert_options options = {
        .cleans = ingot_member_flag(part, "clean_text", true),
        .pads_ideographs = ingot_member_flag(part, "handle_chinese_chars", true),
        .drops_accents = ingot_member_flag(part, "strip_accents", lowercases),
        .lowercases = lowercases,
    };
    return ingot_bert_add_normalizer(normalizer, options);
}

ingot_status ingot_load_normalizer(ingot_tokenizer *tokenizer, const ingot_json *part) {
    ingot_normalizer *normalizer = &tokenizer->normalizer;
    if (ingot_member_is(part, "type", "Sequence")) {
        return ingot_load_each_part(tokenizer, part, "normalizers", ingot_load_normalizer);
    }
    if (ingot_member_is(part, "type", "NFC")) {
        return ingot_normalizer_add(normalizer,
                                    (ingot_normalizer_step){.kind = INGOT_NORMALIZE_NFC});
    }
    if (ingot_member_is(part, "type", "Prepend")) {
        ingot_normalizer_step step = {.kind = INGOT_NORMALIZE_PREPEND};
        return add_step_with(normalizer, step, part, "prepend");
    }
    if (ingot_member_is(part, "type", "Replace")) {
        return load_replace(normalizer, part);
    }
    if (ingot_member_is(part, "type", "Precompiled")) {
        return load_character_map(normalizer, part);
    }
    if (ingot_member_is(part, "type", "BertNormalizer")) {
        return load_bert_normalizer(normalizer, part);
    }
    return ingot_fail_part_type(part, "NFC, Prepend, Replace, Precompiled or BertNormalizer");
}
