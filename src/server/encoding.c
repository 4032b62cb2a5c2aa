#include "server/encoding.h"

#include "text/chat.h"
#include "text/tokenizer_parts.h"

ingot_status server_encoding_step(server_job *job, bool *is_done) {
    server_encoding *e = (server_encoding *)job;
    server_encoder *encoder = job->model->encoder;
    INGOT_TRY(
        server_encoder_run(encoder, e->inputs[e->done], e->results + e->done * encoder->width));
    job->model->metrics.prompt_tokens += e->inputs[e->done].count;
    *is_done = ++e->done == e->count;
    return INGOT_OK;
}

void server_encoding_free(server_job *job) {
    ingot_token_list_free(&((server_encoding *)job)->scratch);
}

ingot_status server_encoding_create(server_exchange *exchange, const server_job_kind *kind,
                                    size_t size, size_t count) {
    INGOT_TRY(server_create_job(exchange, kind, size));
    server_encoding *e = (server_encoding *)exchange->job;
    INGOT_TRY(field_flag(exchange, exchange->request, "truncate", &e->truncates));
    INGOT_TRY(SERVER_ALLOC(exchange, e->inputs, count));
    return SERVER_ALLOC(exchange, e->results, count * exchange->model->encoder->width);
}

ingot_status server_encoding_append_text(server_exchange *exchange, server_encoding *e,
                                         const char *field, ingot_string text, uint32_t flags) {
    return server_blame(exchange, field,
                        ingot_text_encode(exchange->model->tokenizer, text, flags,
                                          exchange->model->context, &e->scratch));
}

ingot_status server_encoding_add(server_exchange *exchange, server_encoding *e, const char *field,
                                 size_t second_start) {
    const size_t context = exchange->model->context;
    ingot_token_list *tokens = &e->scratch;
    if (tokens->count == 0) {
        return field_fail(exchange, field, "item %zu is empty", e->count + 1);
    }
    if (tokens->count > context) {
        if (!e->truncates || second_start + 1 >= context) {
            exchange->code = "context_length_exceeded";
            return field_fail(
                exchange, field, "item %zu makes %s%zu tokens, and the model takes %zu%s",
                e->count + 1, ingot_token_count_qualifier(tokens->count, context), tokens->count,
                context, e->truncates ? "" : "; \"truncate\": true cuts it");
        }
        if (tokens->ids[tokens->count - 1] == exchange->model->tokenizer->closing_id) {
            tokens->ids[context - 1] = exchange->model->tokenizer->closing_id;
        }
        tokens->count = context;
    }
    int32_t *ids = ingot_arena_copy(&exchange->arena, tokens->ids, tokens->count, sizeof *ids);
    e->inputs[e->count++] =
        (server_encoder_input){ids, tokens->count, second_start ? second_start : tokens->count};
    e->tokens += tokens->count;
    return ids ? INGOT_OK : ingot_fail_memory();
}

void server_encoding_put_usage(ingot_json_writer *json, const server_encoding *e) {
    ingot_json_put_text(json, "model", e->job.model->name);
    ingot_json_open_object(json, "usage");
    ingot_json_put_unsigned(json, "prompt_tokens", e->tokens);
    ingot_json_put_unsigned(json, "total_tokens", e->tokens);
    ingot_json_close_object(json);
}
