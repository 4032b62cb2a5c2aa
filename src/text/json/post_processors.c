#include "text/json/parts.h"

#include "text/json/members.h"

#include <string.h>

static ingot_status fail_too_many(void) {
    return ingot_fail(INGOT_UNSUPPORTED, "expected at most one token on each side of the text");
}

static ingot_status load_id(const ingot_tokenizer *tokenizer, const ingot_json *value,
                            int32_t *id) {
    if (*id != INGOT_NO_TOKEN) {
        return fail_too_many();
    }
    if (value->kind != INGOT_JSON_INTEGER ||
        (uint64_t)value->integer >= tokenizer->vocabulary.count) {
        return ingot_fail(INGOT_BAD_FILE, "expected an id below %zu", tokenizer->vocabulary.count);
    }
    *id = (int32_t)value->integer;
    return INGOT_OK;
}

static ingot_status load_named_id(const ingot_tokenizer *tokenizer, const ingot_json *part,
                                  const char *key, int32_t *id) {
    const ingot_json *pair;
    INGOT_TRY(ingot_member_array(part, key, &pair));
    if (pair->count != 2) {
        return ingot_fail(INGOT_BAD_FILE, "expected a name and an id at \"%s\"", key);
    }
    INGOT_TRY_WITHIN(load_id(tokenizer, &pair->items[1], id), "%s", key);
    return INGOT_OK;
}

static ingot_status load_template_token(const ingot_tokenizer *tokenizer, const ingot_json *part,
                                        const char *name, int32_t *id) {
    const ingot_json *token = ingot_json_get(ingot_json_get(part, "special_tokens"), name);
    const ingot_json *ids;
    INGOT_TRY(ingot_member_array(token, "ids", &ids));
    return ids->count == 1 ? load_id(tokenizer, &ids->items[0], id) : fail_too_many();
}

static const ingot_json *piece_member(const ingot_json *piece, const char *kind, const char *key) {
    return ingot_json_get(ingot_json_get(piece, kind), key);
}

/* If it is: a token, a text, the closing token once or more, the second text, and that token. */
static void load_pair(ingot_tokenizer *tokenizer, const ingot_json *pieces) {
    if (!ingot_json_is(pieces, INGOT_JSON_ARRAY) || pieces->count < 5) {
        return;
    }
    const ingot_json *second = &pieces->items[pieces->count - 2];
    const ingot_json *type = piece_member(second, "Sequence", "type_id");
    const char *closing = ingot_json_text(piece_member(second + 1, "SpecialToken", "id"));
    bool is_usual = closing && ingot_json_is(type, INGOT_JSON_INTEGER) &&
                    piece_member(&pieces->items[1], "Sequence", "id");
    for (const ingot_json *piece = &pieces->items[2]; is_usual && piece < second; piece++) {
        const char *name = ingot_json_text(piece_member(piece, "SpecialToken", "id"));
        is_usual = name && strcmp(name, closing) == 0;
    }
    if (is_usual) {
        tokenizer->pair_separators = pieces->count - 4;
        tokenizer->pair_type = type->integer;
    }
}

static ingot_status load_template(ingot_tokenizer *tokenizer, const ingot_json *part) {
    const ingot_json *pieces;
    INGOT_TRY(ingot_member_array(part, "single", &pieces));
    size_t texts = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        const char *name = ingot_json_text(piece_member(&pieces->items[i], "SpecialToken", "id"));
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
    load_pair(tokenizer, ingot_json_get(part, "pair"));
    return INGOT_OK;
}

ingot_status ingot_load_post_processor(ingot_tokenizer *tokenizer, const ingot_json *part) {
    if (ingot_member_is(part, "type", "Sequence")) {
        return ingot_load_each_part(tokenizer, part, "processors", ingot_load_post_processor);
    }
    if (ingot_member_is(part, "type", "TemplateProcessing")) {
        return load_template(tokenizer, part);
    }
    if (ingot_member_is(part, "type", "BertProcessing") ||
        ingot_member_is(part, "type", "RobertaProcessing")) {
        const bool is_bert = ingot_member_is(part, "type", "BertProcessing");
        tokenizer->pair_separators = is_bert ? 1 : 2;
        tokenizer->pair_type = is_bert;
        INGOT_TRY(load_named_id(tokenizer, part, "cls", &tokenizer->opening_id));
        return load_named_id(tokenizer, part, "sep", &tokenizer->closing_id);
    }
    if (ingot_member_is(part, "type", "ByteLevel")) {
        return INGOT_OK; /* it changes only offsets */
    }
    return ingot_fail_part_type(
        part, "TemplateProcessing, BertProcessing, RobertaProcessing or ByteLevel");
}
