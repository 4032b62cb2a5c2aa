/* The request of /v1/chat/completions. */
#include "text/chat.h"

#include "server/completion/format.h"
#include "server/completion/history.h"
#include "server/completion/tools.h"
#include "server/routes.h"

/* To ignore one of these would pass off a plain answer as something else. */
static ingot_status refuse_services(server_exchange *exchange) {
    static const char *const services[] = {"audio", "moderation", "web_search_options"};
    for (size_t i = 0; i < INGOT_COUNT(services); i++) {
        if (ingot_json_get(exchange->request, services[i])) {
            return field_fail(exchange, services[i], "it is not supported");
        }
    }
    const ingot_json *kinds;
    INGOT_TRY(field_of_kind(exchange, exchange->request, "modalities", INGOT_JSON_ARRAY, &kinds));
    for (size_t i = 0; kinds && i < kinds->count; i++) {
        if (!field_is_word(&kinds->items[i], "text")) {
            return field_fail(exchange, "modalities", "only 'text' is supported");
        }
    }
    return INGOT_OK;
}

/* OpenAI's `reasoning_effort` is a variable of gpt-oss's template. Qwen's have only a switch. */
static ingot_status read_variables(server_exchange *exchange, ingot_json *variables) {
    const ingot_json *given;
    const ingot_json *effort;
    INGOT_TRY(field_of_kind(exchange, exchange->request, "chat_template_kwargs", INGOT_JSON_OBJECT,
                            &given));
    INGOT_TRY(
        field_of_kind(exchange, exchange->request, "reasoning_effort", INGOT_JSON_STRING, &effort));
    size_t count = 0;
    ingot_json *members;
    INGOT_TRY(SERVER_ALLOC(exchange, members, (given ? given->count : 0) + 2));
    for (; given && count < given->count; count++) {
        members[count] = given->items[count];
    }
    if (effort && !ingot_json_get(given, "reasoning_effort")) {
        members[count++] = *effort;
    }
    if (field_is_word(effort, "none") && !ingot_json_get(given, "enable_thinking")) {
        members[count++] = ingot_json_with_key(
            "enable_thinking", (ingot_json){.kind = INGOT_JSON_BOOL, .boolean = false});
    }
    *variables = ingot_json_container(INGOT_JSON_OBJECT, members, count);
    return INGOT_OK;
}

ingot_status completion_encode_chat(server_exchange *exchange, size_t context,
                                    const ingot_json **tools, ingot_token_list *prompt) {
    ingot_json variables;
    ingot_chat chat = {.variables = &variables, .add_generation_prompt = true, .context = context};
    INGOT_TRY(completion_read_messages(exchange, &chat.messages));
    INGOT_TRY(field_flag(exchange, exchange->request, "add_generation_prompt",
                         &chat.add_generation_prompt));
    if (ingot_json_flag(ingot_json_get(exchange->request, "continue_final_message"), false)) {
        return field_fail(exchange, "continue_final_message",
                          "it is not supported; /v1/completions continues a text");
    }
    INGOT_TRY(read_variables(exchange, &variables));
    INGOT_TRY(completion_read_tools(exchange, tools));
    chat.tools = *tools;
    return server_blame(exchange, "messages",
                        ingot_chat_encode(exchange->model->tokenizer, &chat, prompt));
}

static ingot_status read_request(server_exchange *exchange, completion *c,
                                 ingot_token_list *prompt) {
    bool wants_scores = false;
    INGOT_TRY(refuse_services(exchange));
    c->max_tokens = INT64_MAX;
    INGOT_TRY(field_integer(exchange, "max_tokens", 1, INT64_MAX, &c->max_tokens));
    INGOT_TRY(field_integer(exchange, "max_completion_tokens", 1, INT64_MAX, &c->max_tokens));
    INGOT_TRY(field_flag(exchange, exchange->request, "logprobs", &wants_scores));
    c->alternatives = 0;
    INGOT_TRY(
        field_integer(exchange, "top_logprobs", 0, COMPLETION_MAX_ALTERNATIVES, &c->alternatives));
    if (!wants_scores && c->alternatives > 0) {
        return field_fail(exchange, "top_logprobs", "it needs \"logprobs\": true");
    }
    c->alternatives = wants_scores ? c->alternatives : -1;

    INGOT_TRY(completion_encode_chat(exchange, exchange->model->context, &c->reply.tools, prompt));
    c->reply.syntax = &exchange->model->syntax;
    c->reply.reasoning = ingot_reasoning_after(c->reply.syntax, c->reply.tokenizer, prompt);
    INGOT_TRY(completion_read_demands(exchange, c));
    INGOT_TRY(completion_reserve(exchange, c, 1));
    return completion_add_prompt(exchange, c, prompt, (ingot_string){0});
}

ingot_status server_complete_chat(server_exchange *exchange) {
    completion *c;
    INGOT_TRY(completion_create(exchange, true, &c));
    ingot_token_list prompt = {0};
    const ingot_status status = read_request(exchange, c, &prompt);
    ingot_token_list_free(&prompt);
    return status;
}
