/* Text to token ids and back, and chat prompts. docs/text.md lists the tokenizers supported.
 *
 *     ingot_tokenizer *tokenizer;
 *     ingot_token_list tokens = {0};
 *     ingot_tokenizer_open("model.gguf", &tokenizer);
 *     ingot_tokenizer_encode(tokenizer, "Hello", 5, INGOT_ENCODE_ADD_SPECIAL, &tokens);
 *     ...
 *     ingot_token_list_free(&tokens);
 *     ingot_tokenizer_free(tokenizer); */
#ifndef INGOT_TOKENIZER_H
#define INGOT_TOKENIZER_H

#include "ingot/core.h"

/* Immutable once open: any number of threads may use one at once. */
typedef struct ingot_tokenizer ingot_tokenizer;

enum {
    INGOT_NO_TOKEN = -1
};

/* `path` is a GGUF file, or a Hugging Face folder with a tokenizer.json or a tokenizer.model. No
 * weights are needed. */
INGOT_API ingot_status ingot_tokenizer_open(const char *path, ingot_tokenizer **tokenizer);
INGOT_API void ingot_tokenizer_free(ingot_tokenizer *tokenizer);

/* Start from {0}. Encoding appends; set `count` to zero to reuse the memory. */
typedef struct ingot_token_list {
    int32_t *ids;
    size_t count;
    size_t capacity;
} ingot_token_list;

INGOT_API ingot_status ingot_token_list_append(ingot_token_list *list, int32_t id);
INGOT_API void ingot_token_list_free(ingot_token_list *list);

typedef enum ingot_encode_flags {
    /* Adds BOS and EOS if the model's own tokenizer does. */
    INGOT_ENCODE_ADD_SPECIAL = 1,
    /* Reads "<|im_end|>" and the like as control tokens. Without it they stay text. */
    INGOT_ENCODE_PARSE_SPECIAL = 2,
} ingot_encode_flags;

/* `text` is UTF-8, at most 1 GiB, and may hold NUL. On failure `tokens` keeps its count. */
INGOT_API ingot_status ingot_tokenizer_encode(const ingot_tokenizer *tokenizer, const char *text,
                                              size_t size, uint32_t flags,
                                              ingot_token_list *tokens);

/* The bytes that a token stands for, which may be part of a character; a control token gives its
 * name. They are not NUL-terminated and live as long as the tokenizer. Models pad their
 * vocabularies, so an unused or unknown id is no error: it has no bytes. */
INGOT_API const char *ingot_tokenizer_bytes(const ingot_tokenizer *tokenizer, int32_t id,
                                            size_t *size);

INGOT_API size_t ingot_tokenizer_vocabulary_size(const ingot_tokenizer *tokenizer);

/* The beginning-of-sequence token or INGOT_NO_TOKEN, and whether ADD_SPECIAL puts it first. */
INGOT_API int32_t ingot_tokenizer_bos(const ingot_tokenizer *tokenizer);
INGOT_API bool ingot_tokenizer_adds_bos(const ingot_tokenizer *tokenizer);

/* Whether generation ends at this token. Many models have several. */
INGOT_API bool ingot_tokenizer_is_end(const ingot_tokenizer *tokenizer, int32_t id);

/* Whether the token is markup for the model and not text for the reader. */
INGOT_API bool ingot_tokenizer_is_control(const ingot_tokenizer *tokenizer, int32_t id);

typedef struct ingot_chat_message {
    const char *role;    /* "system", "user", "assistant", or any other that the template knows */
    const char *content; /* UTF-8 */
} ingot_chat_message;

INGOT_API bool ingot_tokenizer_has_chat_template(const ingot_tokenizer *tokenizer);

/* Appends the prompt that the model's chat template makes of `messages`; with
 * `add_generation_prompt` it ends by opening the assistant's turn. A control token typed into a
 * message stays text. If the template refuses the messages, or would leave out a second system
 * message or an unknown role, the status is INGOT_BAD_ARGUMENT and the error gives the reason. On
 * failure `tokens` keeps its count. */
INGOT_API ingot_status ingot_tokenizer_encode_chat(const ingot_tokenizer *tokenizer,
                                                   const ingot_chat_message *messages, size_t count,
                                                   bool add_generation_prompt,
                                                   ingot_token_list *tokens);

#endif
