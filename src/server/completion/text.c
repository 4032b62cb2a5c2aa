/* The request of /v1/completions. */
#include "server/completion/format.h"
#include "server/routes.h"
#include "server/tokens.h"
#include "text/chat.h"
#include "text/tokenizer_parts.h"

enum {
    DEFAULT_MAX_TOKENS = 16 /* OpenAI's */
};

static ingot_status read_options(server_exchange *exchange, completion *c) {
    const ingot_json *suffix;
    int64_t best_of = c->answers_per_prompt;
    c->max_tokens = DEFAULT_MAX_TOKENS;
    INGOT_TRY(field_integer(exchange, "max_tokens", 0, INT64_MAX, &c->max_tokens));
    INGOT_TRY(field_flag(exchange, exchange->request, "echo", &c->echoes));
    INGOT_TRY(
        field_integer(exchange, "logprobs", 0, COMPLETION_MAX_ALTERNATIVES, &c->alternatives));
    INGOT_TRY(field_integer(exchange, "best_of", 0, INT64_MAX, &best_of));
    INGOT_TRY(field_of_kind(exchange, exchange->request, "suffix", INGOT_JSON_STRING, &suffix));
    if (best_of > c->answers_per_prompt) {
        return field_fail(exchange, "best_of", "choosing among answers is not supported");
    }
    if (suffix && suffix->string.size > 0) {
        return field_fail(exchange, "suffix",
                          "it is not supported; put the model's own infill tokens in the prompt");
    }
    return completion_read_demands(exchange, c);
}

/* An empty prompt asks for a new document. In training, an end token came before each, or BOS. */
static ingot_status encode_text(const server_model *model, ingot_string text,
                                ingot_token_list *tokens) {
    const ingot_tokenizer *tokenizer = model->tokenizer;
    const int32_t separator = tokenizer->role_ids[INGOT_ROLE_EOS];
    if (text.size == 0 && !ingot_tokenizer_adds_bos(tokenizer) && separator != INGOT_NO_TOKEN) {
        return ingot_token_list_append(tokens, separator);
    }
    return ingot_prompt_encode(tokenizer, text, model->context, tokens);
}

/* Null means the empty prompt. A request without the member has more likely missed its route. */
static ingot_status read_prompts(server_exchange *exchange, const ingot_json **prompts,
                                 size_t *count) {
    static const ingot_json empty = {INGOT_JSON_STRING, .string = {"", 0}};
    const ingot_json *request = exchange->request;
    const bool has_value = ingot_json_get(request, "prompt") != NULL;
    for (size_t i = 0; !has_value && i < request->count; i++) {
        if (ingot_string_is(request->items[i].key, "prompt")) {
            *prompts = &empty;
            *count = 1;
            return INGOT_OK;
        }
    }
    return field_inputs(exchange, "prompt", COMPLETION_MAX_CHOICES, prompts, count);
}

static ingot_status add_prompt(server_exchange *exchange, completion *c, const ingot_json *given,
                               ingot_token_list *tokens) {
    ingot_string echo = {0};
    tokens->count = 0;
    if (given->kind == INGOT_JSON_STRING) {
        INGOT_TRY(
            server_blame(exchange, "prompt", encode_text(exchange->model, given->string, tokens)));
        echo = c->echoes ? given->string : echo;
    } else {
        INGOT_TRY(field_tokens(exchange, "prompt", given, tokens));
        const size_t hidden =
            tokens->count > 0 && tokens->ids[0] == ingot_tokenizer_bos(exchange->model->tokenizer);
        if (c->echoes && tokens->count > hidden) {
            INGOT_TRY(server_decode(exchange, tokens->ids + hidden, tokens->count - hidden, &echo));
        }
    }
    return completion_add_prompt(exchange, c, tokens, echo);
}

ingot_status server_complete_text(server_exchange *exchange) {
    completion *c;
    const ingot_json *prompts;
    size_t count;
    INGOT_TRY(completion_create(exchange, false, &c));
    INGOT_TRY(read_options(exchange, c));
    INGOT_TRY(read_prompts(exchange, &prompts, &count));
    INGOT_TRY(completion_reserve(exchange, c, count));
    ingot_token_list tokens = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; i < count && status == INGOT_OK; i++) {
        status = add_prompt(exchange, c, &prompts[i], &tokens);
    }
    ingot_token_list_free(&tokens);
    return status;
}
