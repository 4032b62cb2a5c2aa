/* The alphabet fixes each token's bytes, so the file's decoder must agree with it. */
#include "text/json/parts.h"

#include "text/json/members.h"

static ingot_status check_sentencepiece_decoder(ingot_tokenizer *tokenizer,
                                                const ingot_json *part) {
    if (ingot_member_is(part, "type", "Sequence")) {
        return ingot_load_each_part(tokenizer, part, "decoders", check_sentencepiece_decoder);
    }
    if (ingot_member_is(part, "type", "Metaspace")) {
        return ingot_check_space_mark(part);
    }
    bool gives_spaces = ingot_member_is(part, "content", " ");
    bool finds_marks = ingot_member_is(ingot_json_get(part, "pattern"), "String", INGOT_SPACE_MARK);
    if (ingot_member_is(part, "type", "ByteFallback") || ingot_member_is(part, "type", "Fuse") ||
        (ingot_member_is(part, "type", "Replace") && finds_marks && gives_spaces) ||
        (ingot_member_is(part, "type", "Strip") && gives_spaces)) {
        return INGOT_OK;
    }
    return ingot_fail_part_type(part,
                                "Metaspace, ByteFallback, Fuse, or a Replace or Strip of spaces");
}

ingot_status ingot_check_decoder(ingot_tokenizer *tokenizer, const ingot_json *part) {
    switch (tokenizer->vocabulary.alphabet) {
    case INGOT_ALPHABET_SENTENCEPIECE:
        return check_sentencepiece_decoder(tokenizer, part);
    case INGOT_ALPHABET_WORDPIECE:
        return ingot_member_is(part, "type", "WordPiece") ? INGOT_OK
                                                          : ingot_fail_part_type(part, "WordPiece");
    default:
        return INGOT_OK;
    }
}
