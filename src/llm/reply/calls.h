/* Reading the calls of tools out of the text between a family's markers. */
#ifndef INGOT_LLM_REPLY_CALLS_H
#define INGOT_LLM_REPLY_CALLS_H

#include "base/json.h"
#include "llm/reply/syntax.h"

#define INGOT_TOOL_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

typedef struct ingot_tool_call {
    ingot_string name;
    ingot_string arguments; /* a JSON object */
} ingot_tool_call;

/* Start from {0}. */
typedef struct ingot_tool_calls {
    ingot_tool_call *items;
    size_t count;
    size_t capacity;
    ingot_arena arena;
} ingot_tool_calls;

void ingot_tool_calls_free(ingot_tool_calls *calls);

/* Appends the calls that `body` holds, and leaves in it the text after them, which only a syntax
 * with an opening and no closing allows. If any is malformed it appends none. That is no failure.
 */
ingot_status ingot_tool_calls_parse(ingot_tool_calls *calls, const ingot_call_syntax *syntax,
                                    const ingot_json *tools, ingot_string *body);

/* The "function" of that name among OpenAI's `tools`, or NULL. */
const ingot_json *ingot_find_tool(const ingot_json *tools, ingot_string name);

/* In XML, an argument of these ingot_schema_type flags is written without quotes. */
bool ingot_is_text_argument(size_t types);

#endif
