/* The family that GGUF calls "bert". */
#include "text/gguf/parts.h"

#include "text/bert.h"
#include "text/gguf/values.h"

enum {
    MAX_WORD_CHARACTERS = 100 /* BERT's limit, which GGUF does not record */
};

static ingot_status read_normalizer(ingot_normalizer *normalizer, const ingot_gguf *file) {
    ingot_bert_options options = {.cleans = true, .pads_ideographs = true, .lowercases = true};
    INGOT_TRY(
        ingot_read_optional_flag(file, "tokenizer.ggml.normalizer.lowercase", &options.lowercases));
    options.drops_accents = options.lowercases;
    INGOT_TRY(ingot_read_optional_flag(file, "tokenizer.ggml.normalizer.strip_accents",
                                       &options.drops_accents));
    return ingot_bert_add_normalizer(normalizer, options);
}

/* [CLS] and [SEP] surround every text. Some files give them the roles of BOS and EOS instead. */
static ingot_status read_framing(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    const ingot_vocabulary *vocabulary = &tokenizer->vocabulary;
    tokenizer->opening_id = tokenizer->role_ids[INGOT_ROLE_BOS];
    tokenizer->closing_id = tokenizer->role_ids[INGOT_ROLE_EOS];
    INGOT_TRY(ingot_read_optional_id(file, vocabulary, "tokenizer.ggml.cls_token_id",
                                     &tokenizer->opening_id));
    INGOT_TRY(ingot_read_optional_id(file, vocabulary, "tokenizer.ggml.seperator_token_id",
                                     /* sic */ &tokenizer->closing_id));
    /* A converter may leave them to llama.cpp's defaults. */
    if (tokenizer->opening_id == INGOT_NO_TOKEN) {
        tokenizer->opening_id = ingot_vocabulary_find(vocabulary, ingot_string_of("[CLS]"));
    }
    if (tokenizer->closing_id == INGOT_NO_TOKEN) {
        tokenizer->closing_id = ingot_vocabulary_find(vocabulary, ingot_string_of("[SEP]"));
    }
    return INGOT_OK;
}

ingot_status ingot_read_bert_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file) {
    INGOT_TRY(ingot_read_roles(tokenizer, file, (ingot_framing){0}));
    INGOT_TRY(read_framing(tokenizer, file));
    tokenizer->wordpiece = (ingot_wordpiece){
        .vocabulary = &tokenizer->vocabulary,
        .unknown_id = tokenizer->role_ids[INGOT_ROLE_UNKNOWN],
        .max_characters = MAX_WORD_CHARACTERS,
    };
    INGOT_TRY(read_normalizer(&tokenizer->normalizer, file));
    return ingot_bert_add_splitter(&tokenizer->splitter);
}
