/* Chat prompts from messages in the OpenAI format. docs/text.md gives the rules. */
#ifndef INGOT_TEXT_CHAT_H
#define INGOT_TEXT_CHAT_H

#include "base/json.h"
#include "ingot/tokenizer.h"

/* As ingot_tokenizer_encode_chat. `messages` is an array of objects with a "role" and a "content"
 * that is a string, a list of text parts or null; their other members reach the template, unless
 * they are null. `tools` is an array, or NULL. */
ingot_status ingot_chat_encode(const ingot_tokenizer *tokenizer, const ingot_json *messages,
                               const ingot_json *tools, bool add_generation_prompt,
                               ingot_token_list *tokens);

#endif
