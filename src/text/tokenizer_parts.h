/* Inside a tokenizer, for the files that load one and encode with it.
 *
 * Text passes through the parts in this order:
 *     added tokens -> normalizer -> added tokens again -> splitter -> model */
#ifndef INGOT_TEXT_TOKENIZER_PARTS_H
#define INGOT_TEXT_TOKENIZER_PARTS_H

#include "formats/gguf.h"
#include "text/added_tokens.h"
#include "text/bpe.h"
#include "text/jinja/jinja.h"
#include "text/normalizer.h"
#include "text/splitter.h"
#include "text/unigram.h"
#include "text/wordpiece.h"

/* What cuts a word into tokens. */
typedef enum ingot_word_model {
    INGOT_WORDS_BY_BPE,
    INGOT_WORDS_BY_UNIGRAM,
    INGOT_WORDS_BY_WORDPIECE,
} ingot_word_model;

typedef enum ingot_token_role {
    INGOT_ROLE_BOS,
    INGOT_ROLE_EOS,
    INGOT_ROLE_UNKNOWN,
    INGOT_ROLE_PADDING,
    INGOT_ROLE_COUNT,
} ingot_token_role;

typedef struct ingot_role_names {
    const char *variable; /* in tokenizer_config.json and in chat templates */
    const char *gguf_key;
} ingot_role_names;

extern const ingot_role_names ingot_token_roles[INGOT_ROLE_COUNT];

typedef enum ingot_template_use {
    INGOT_TEMPLATE_DEFAULT,
    INGOT_TEMPLATE_FOR_TOOLS, /* a few models have a second one, for chats that offer tools */
    INGOT_TEMPLATE_COUNT,
} ingot_template_use;

typedef struct ingot_template_names {
    const char *entry; /* in tokenizer_config.json's list */
    const char *file;
    const char *gguf_key;
} ingot_template_names;

extern const ingot_template_names ingot_template_uses[INGOT_TEMPLATE_COUNT];

/* A template that does not compile fails only the calls that need it. */
typedef struct ingot_chat_template {
    ingot_buffer source; /* empty if the model has none */
    ingot_jinja_template *compiled;
    ingot_status status;
    ingot_buffer error;
} ingot_chat_template;

struct ingot_tokenizer {
    ingot_buffer path;

    /* What a loader fills in. Ids may be INGOT_NO_TOKEN. */
    ingot_vocabulary vocabulary;
    ingot_normalizer normalizer;
    ingot_splitter splitter;
    ingot_word_model model; /* which of the next three is in use */
    ingot_bpe bpe;
    ingot_unigram unigram;
    ingot_wordpiece wordpiece;
    float *scores; /* by id, if the model was made from SentencePiece's; otherwise NULL */
    size_t score_count;
    int32_t role_ids[INGOT_ROLE_COUNT];
    int32_t opening_id;     /* what INGOT_ENCODE_ADD_SPECIAL puts before the text */
    int32_t closing_id;     /* and after it */
    size_t pair_separators; /* closing ids between two texts; zero if a pair has another form */
    int64_t pair_type;      /* the token type of the second text */
    ingot_chat_template templates[INGOT_TEMPLATE_COUNT];

    /* Derived from the vocabulary. */
    ingot_added_tokens found_in_raw_text;
    ingot_added_tokens found_in_normalized_text;
};

/* The loaders. Only the folder's names its files in errors; the others leave that to the caller. */
ingot_status ingot_tokenizer_load_gguf(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_tokenizer_load_folder(ingot_tokenizer *tokenizer, const char *path);
ingot_status ingot_tokenizer_load_json(ingot_tokenizer *tokenizer, const ingot_json *root);

/* An entry of "added_tokens", or of tokenizer_config.json's "added_tokens_decoder". */
ingot_status ingot_tokenizer_load_added_token(ingot_tokenizer *tokenizer, int64_t id,
                                              const ingot_json *entry);

/* Refuses a space before only the start of the text if a normalizer hides where that is. */
ingot_status ingot_tokenizer_check_prefix(const ingot_tokenizer *tokenizer);

/* Whether every reader of the vocabulary can tell from its name that the token ends generation. */
bool ingot_token_ends_by_name(const ingot_vocabulary *vocabulary, const ingot_token *token);

/* Whether encoding puts a space before a text, as SentencePiece does, for decoding to take off. */
bool ingot_tokenizer_prefixes_space(const ingot_tokenizer *tokenizer);

/* The bytes of a text's first token, without that space. */
ingot_string ingot_tokenizer_start_text(const ingot_tokenizer *tokenizer, ingot_string bytes);

/* Appends the tokens of `text` alone. A control token that touches one of the ascending `plain`
 * ranges stays text. `context` is as for ingot_text_encode. */
ingot_status ingot_tokenizer_encode_ranges(const ingot_tokenizer *tokenizer, ingot_string text,
                                           const ingot_jinja_range *plain, size_t plain_count,
                                           size_t context, ingot_token_list *tokens);

#endif
