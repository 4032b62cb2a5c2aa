/* Prompts, from messages in the OpenAI format or from raw text. docs/text.md gives the rules. */
#ifndef INGOT_TEXT_CHAT_H
#define INGOT_TEXT_CHAT_H

#include "base/json.h"
#include "ingot/tokenizer.h"

typedef struct ingot_chat {
    /* Objects with a "role" and a "content" that is a string, a list of text parts or null. Their
     * other members reach the template, unless they are null. */
    const ingot_json *messages;
    const ingot_json *tools;     /* an array, or NULL */
    const ingot_json *variables; /* an object of more for the template, or NULL */
    bool add_generation_prompt;
    size_t context; /* as for ingot_text_encode */
} ingot_chat;

/* As ingot_tokenizer_encode, for a model that takes `context` tokens; zero means any number. A text
 * far too long for it gives only its first tokens, though more than `context`. */
ingot_status ingot_text_encode(const ingot_tokenizer *tokenizer, ingot_string text, uint32_t flags,
                               size_t context, ingot_token_list *tokens);

/* What a message puts before such a `count`: "at least " if it may be partial, or else "". */
const char *ingot_token_count_qualifier(size_t count, size_t context);

/* Both as ingot_tokenizer_encode_chat. */
ingot_status ingot_chat_encode(const ingot_tokenizer *tokenizer, const ingot_chat *given,
                               ingot_token_list *tokens);
ingot_status ingot_messages_encode(const ingot_tokenizer *tokenizer,
                                   const ingot_chat_message *messages, size_t count,
                                   bool add_generation_prompt, size_t context,
                                   ingot_token_list *tokens);

/* The source of the template that a chat with tools takes; "" if the model has none. */
const char *ingot_chat_template_for_tools(const ingot_tokenizer *tokenizer);

/* Fills empty `tokens`, and reads control tokens. A text that spells BOS out, as one copied from a
 * template does, gets no second one. It fails if there is no token. */
ingot_status ingot_prompt_encode(const ingot_tokenizer *tokenizer, ingot_string text,
                                 size_t context, ingot_token_list *tokens);

#endif
