/* /tokenize and /detokenize, with the fields of llama.cpp's and vLLM's. */
#include "server/tokens.h"

#include "server/completion/completion.h"
#include "server/routes.h"
#include "text/tokenizer_parts.h"

#include <string.h>

enum {
    MAX_TEXT_BYTES = 16 << 20
};

static ingot_status encode(server_exchange *exchange, ingot_token_list *tokens) {
    if (ingot_json_get(exchange->request, "messages")) {
        const ingot_json *tools;
        return completion_encode_chat(exchange, 0, &tools, tokens);
    }
    bool adds_special = ingot_json_get(exchange->request, "prompt") != NULL;
    bool parses_special = true;
    const char *field = adds_special ? "prompt" : "content";
    const ingot_json *text;
    INGOT_TRY(field_required(exchange, exchange->request, field, INGOT_JSON_STRING, &text));
    INGOT_TRY(field_flag(exchange, exchange->request, "add_special", &adds_special));
    INGOT_TRY(field_flag(exchange, exchange->request, "add_special_tokens", &adds_special));
    INGOT_TRY(field_flag(exchange, exchange->request, "parse_special", &parses_special));
    const uint32_t flags = (adds_special ? INGOT_ENCODE_ADD_SPECIAL : 0) |
                           (parses_special ? INGOT_ENCODE_PARSE_SPECIAL : 0);
    return server_blame(exchange, field,
                        ingot_tokenizer_encode(exchange->model->tokenizer, text->string.data,
                                               text->string.size, flags, tokens));
}

static ingot_status write_tokens(server_exchange *exchange, const ingot_token_list *tokens) {
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &exchange->response));
    ingot_json_open_object(&json, NULL);
    ingot_json_open_array(&json, "tokens");
    for (size_t i = 0; i < tokens->count; i++) {
        ingot_json_put_integer(&json, NULL, tokens->ids[i]);
    }
    ingot_json_close_array(&json);
    ingot_json_put_unsigned(&json, "count", tokens->count);
    ingot_json_put_unsigned(&json, "max_model_len", exchange->model->context);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}

ingot_status server_tokenize(server_exchange *exchange) {
    INGOT_TRY(server_choose_model(exchange, SERVER_ANY_TASK));
    ingot_token_list tokens = {0};
    ingot_status status = encode(exchange, &tokens);
    if (status == INGOT_OK) {
        status = write_tokens(exchange, &tokens);
    }
    ingot_token_list_free(&tokens);
    return status;
}

ingot_status server_decode(server_exchange *exchange, const int32_t *ids, size_t count,
                           ingot_string *text) {
    const ingot_tokenizer *tokenizer = exchange->model->tokenizer;
    size_t total = 0;
    size_t size;
    for (size_t i = 0; i < count; i++) {
        ingot_tokenizer_bytes(tokenizer, ids[i], &size);
        total += size;
    }
    if (total > MAX_TEXT_BYTES) {
        return ingot_fail(INGOT_LIMIT, "the text would have more than %d bytes", MAX_TEXT_BYTES);
    }
    char *bytes;
    INGOT_TRY(SERVER_ALLOC(exchange, bytes, total));
    for (size_t i = 0, offset = 0; i < count; i++, offset += size) {
        const char *own = ingot_tokenizer_bytes(tokenizer, ids[i], &size);
        memcpy(bytes + offset, own, size);
    }
    *text = ingot_tokenizer_start_text(tokenizer, (ingot_string){bytes, total});
    return INGOT_OK;
}

static ingot_status decode(server_exchange *exchange, ingot_token_list *tokens,
                           ingot_string *text) {
    const ingot_json *ids;
    INGOT_TRY(server_choose_model(exchange, SERVER_ANY_TASK));
    INGOT_TRY(field_required(exchange, exchange->request, "tokens", INGOT_JSON_ARRAY, &ids));
    INGOT_TRY(field_tokens(exchange, "tokens", ids, tokens));
    return server_decode(exchange, tokens->ids, tokens->count, text);
}

ingot_status server_detokenize(server_exchange *exchange) {
    ingot_token_list tokens = {0};
    ingot_string text;
    const ingot_status status = decode(exchange, &tokens, &text);
    ingot_token_list_free(&tokens);
    INGOT_TRY(status);
    ingot_json_writer json;
    INGOT_TRY(ingot_json_start_in(&json, &exchange->response));
    ingot_json_open_object(&json, NULL);
    ingot_json_put_string(&json, "content", text);
    ingot_json_put_string(&json, "prompt", text);
    ingot_json_close_object(&json);
    return ingot_json_finish(&json);
}
