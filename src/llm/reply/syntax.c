#include "llm/reply/syntax.h"

#include "text/chat.h"

#include <ctype.h>
#include <string.h>

#define NAME_MEMBER "{\"name\": \""
#define ARGUMENTS_MEMBER "\", \"arguments\": "

/* The first whose evidence is found counts. */
/* clang-format off */
static const ingot_call_syntax call_syntaxes[] = {
    /* Qwen3-Coder, Qwen3.5 */
    {{"<tool_call>", "<function="}, .body = INGOT_BODY_XML,
     .opening = "<tool_call>", .before_name = "\n<function=", .before_arguments = ">\n",
     .after_arguments = "</function>\n", .closing = "</tool_call>", .between = "\n"},

    /* Hermes, Qwen2.5, Qwen3 */
    {{"<tool_call>", "{\"name\": "}, .body = INGOT_BODY_JSON,
     .opening = "<tool_call>", .before_name = "\n" NAME_MEMBER,
     .before_arguments = ARGUMENTS_MEMBER, .after_arguments = "}\n", .closing = "</tool_call>",
     .between = "\n", .counter_evidence = "<tool_calls>"},

    /* Mistral Small 3.2, Ministral, Devstral */
    {{"[TOOL_CALLS]", "[ARGS]"}, .body = INGOT_BODY_NAMED,
     .opening = "[TOOL_CALLS]", .before_arguments = "[ARGS]", .between = "",
     .other_marker = "[CALL_ID]", .has_short_ids = true},

    /* Mistral Nemo */
    {{"[TOOL_CALLS]", ""}, .body = INGOT_BODY_JSON,
     .opening = "[TOOL_CALLS]", .before_name = "[" NAME_MEMBER,
     .before_arguments = ARGUMENTS_MEMBER, .after_arguments = "}]", .has_short_ids = true},

    /* gpt-oss */
    {{"<|channel|>", "functions."}, .body = INGOT_BODY_NAMED,
     .opening = "<|channel|>commentary to=functions.",
     .before_arguments = " <|constrain|>json<|message|>", .is_one_per_turn = true},

    /* Nemotron */
    {{"<TOOLCALL>", ""}, .body = INGOT_BODY_JSON,
     .opening = "<TOOLCALL>", .before_name = "[" NAME_MEMBER,
     .before_arguments = ARGUMENTS_MEMBER, .after_arguments = "}]", .closing = "</TOOLCALL>"},

    /* Functionary 3.1 */
    {{"<|start_header_id|>", "<function="}, .body = INGOT_BODY_NAMED,
     .opening = "<function=", .before_arguments = ">", .closing = "</function>", .between = ""},

    /* Llama 3.1 to 3.3 */
    {{"<|start_header_id|>", "\"parameters\": "}, .body = INGOT_BODY_JSON,
     .before_name = NAME_MEMBER, .before_arguments = "\", \"parameters\": ",
     .after_arguments = "}", .is_one_per_turn = true},
};
/* clang-format on */

/* The last is looked for in any model's reply. */
static const ingot_reasoning_tags reasoning_tags[] = {{"[THINK]", "[/THINK]"},
                                                      {"<think>", "</think>"}};

/* A template may have escaped the quotes. */
static bool starts_with(const char *source, const char *text) {
    for (; *text; source++, text++) {
        source += source[0] == '\\' && source[1] == '"';
        if (*source != *text) {
            return false;
        }
    }
    return true;
}

static bool contains(const char *source, const char *text) {
    while (*source && !starts_with(source, text)) {
        source++;
    }
    return *source != '\0';
}

static bool is_used_by(const ingot_call_syntax *calls, const char *source) {
    return contains(source, "tools") && contains(source, calls->evidence[0]) &&
           contains(source, calls->evidence[1]) &&
           !(calls->counter_evidence && contains(source, calls->counter_evidence));
}

ingot_reply_syntax ingot_reply_syntax_of(const ingot_tokenizer *tokenizer) {
    const char *source = ingot_chat_template_for_tools(tokenizer);
    ingot_reply_syntax syntax = {.has_channels = contains(source, "<|channel|>analysis")};
    for (size_t i = 0; !syntax.calls && i < INGOT_COUNT(call_syntaxes); i++) {
        syntax.calls = is_used_by(&call_syntaxes[i], source) ? &call_syntaxes[i] : NULL;
    }
    for (size_t i = 0; !syntax.reasons && i < INGOT_COUNT(reasoning_tags); i++) {
        syntax.tags = reasoning_tags[i];
        syntax.reasons =
            contains(source, syntax.tags.opening) || contains(source, syntax.tags.closing);
    }
    syntax.reasons |= syntax.has_channels;
    return syntax;
}

static bool is_part_of(ingot_string token, const char *text) {
    return text && memmem(text, strlen(text), token.data, token.size);
}

bool ingot_reply_syntax_uses(const ingot_reply_syntax *syntax, bool with_calls,
                             ingot_string token) {
    const ingot_call_syntax *calls = with_calls ? syntax->calls : NULL;
    return is_part_of(token, syntax->tags.opening) || is_part_of(token, syntax->tags.closing) ||
           (calls && (is_part_of(token, calls->opening) || is_part_of(token, calls->before_name) ||
                      is_part_of(token, calls->before_arguments) ||
                      is_part_of(token, calls->closing) || is_part_of(token, calls->other_marker)));
}

ingot_reasoning_state ingot_reasoning_after(const ingot_reply_syntax *syntax,
                                            const ingot_tokenizer *tokenizer,
                                            const ingot_token_list *prompt) {
    char tail[32];
    size_t start = sizeof tail; /* it fills backwards, from the last byte that is not blank */
    for (size_t i = prompt->count; i-- > 0 && start > 0;) {
        size_t size;
        const char *bytes = ingot_tokenizer_bytes(tokenizer, prompt->ids[i], &size);
        while (size-- > 0 && start > 0) {
            if (start < sizeof tail || !isspace((unsigned char)bytes[size])) {
                tail[--start] = bytes[size];
            }
        }
    }
    const ingot_string text = {tail + start, sizeof tail - start};
    if (syntax->reasons && ingot_string_ends_with(text, syntax->tags.opening)) {
        return INGOT_REASONING_OPENED;
    }
    return syntax->reasons && ingot_string_ends_with(text, syntax->tags.closing)
               ? INGOT_REASONING_CLOSED
               : INGOT_REASONING_UNDECIDED;
}
