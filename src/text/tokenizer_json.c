/* Reads tokenizer.json, the file of the `tokenizers` library. A part that would change the ids and
 * is not understood is refused by its name. */
#include "text/tokenizer_parts.h"

#include "text/json/members.h"
#include "text/json/parts.h"

ingot_status ingot_tokenizer_load_added_token(ingot_tokenizer *tokenizer, int64_t id,
                                              const ingot_json *entry) {
    const ingot_json *content = ingot_json_get(entry, "content");
    if (!content || content->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected each token to have a \"content\"");
    }
    int32_t known_id = ingot_vocabulary_find(&tokenizer->vocabulary, content->string);
    id = known_id == INGOT_NO_TOKEN ? id : known_id;
    bool special = ingot_member_flag(entry, "special", false);
    INGOT_TRY(ingot_vocabulary_define(&tokenizer->vocabulary, id, content->string,
                                      special ? INGOT_TOKEN_CONTROL : INGOT_TOKEN_ADDED));
    tokenizer->vocabulary.tokens[id].matching = (ingot_token_matching){
        .strips_left = ingot_member_flag(entry, "lstrip", false),
        .strips_right = ingot_member_flag(entry, "rstrip", false),
        .whole_word = ingot_member_flag(entry, "single_word", false),
        .after_normalizing = ingot_member_flag(entry, "normalized", !special),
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

ingot_status ingot_tokenizer_load_json(ingot_tokenizer *tokenizer, const ingot_json *root) {
    const ingot_json *model = ingot_json_get(root, "model");
    const ingot_json *normalizer = ingot_json_get(root, "normalizer");
    const ingot_json *post_processor = ingot_json_get(root, "post_processor");
    const ingot_json *decoder = ingot_json_get(root, "decoder");

    INGOT_TRY_WITHIN(ingot_identify_word_model(tokenizer, model), "model");
    if (normalizer) {
        INGOT_TRY_WITHIN(ingot_load_normalizer(tokenizer, normalizer), "normalizer");
    }
    INGOT_TRY_WITHIN(ingot_load_pre_tokenizer(tokenizer, ingot_json_get(root, "pre_tokenizer")),
                     "pre_tokenizer");
    if (decoder) {
        INGOT_TRY_WITHIN(ingot_check_decoder(tokenizer, decoder), "decoder");
    }
    INGOT_TRY_WITHIN(ingot_load_word_model(tokenizer, model), "model");
    if (ingot_json_get(root, "added_tokens")) {
        INGOT_TRY_WITHIN(ingot_load_each_part(tokenizer, root, "added_tokens", load_added_token),
                         "added_tokens");
    }
    if (post_processor) {
        INGOT_TRY_WITHIN(ingot_load_post_processor(tokenizer, post_processor), "post_processor");
    }
    return INGOT_OK;
}
