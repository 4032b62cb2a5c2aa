#include "server/encoder_settings.h"

#include "text/tokenizer_parts.h"

#include <string.h>

typedef enum input_role {
    INPUT_IDS,
    ATTENTION_MASK,
    TOKEN_TYPES,
    POSITIONS,
    ROLE_COUNT
} input_role;

enum {
    TRIAL_TOKENS = 3
};

static input_role role_of(const ingot_tensor *input) {
    static const char *const names[] = {"input_ids", "attention_mask", "token_type_ids",
                                        "position_ids"};
    input_role role = INPUT_IDS;
    while (role < ROLE_COUNT && strcmp(names[role], ingot_tensor_name(input)) != 0) {
        role++;
    }
    return role;
}

static ingot_status bind_input(server_encoder *e, const ingot_tensor *input,
                               ingot_binding *binding) {
    const ingot_type type = ingot_tensor_type(input);
    if (role_of(input) == ROLE_COUNT || (type != INGOT_TYPE_I64 && type != INGOT_TYPE_I32)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "it is no text encoder: its input '%s' is not one of the integer tensors "
                          "input_ids, attention_mask, token_type_ids and position_ids",
                          ingot_tensor_name(input));
    }
    const size_t bytes = e->context * ingot_type_size(type);
    *binding = (ingot_binding){input, ingot_arena_alloc(&e->arena, bytes, 1), .bytes = bytes};
    return binding->data ? INGOT_OK : ingot_fail_memory();
}

static ingot_status bind(server_encoder *e) {
    size_t inputs = 0;
    size_t outputs = 0;
    while (ingot_graph_input_at(e->graph, inputs)) {
        inputs++;
    }
    while (ingot_graph_output_at(e->graph, outputs)) {
        outputs++;
    }
    e->binding_count = inputs + outputs;
    if (!(e->bindings = ingot_arena_alloc(&e->arena, e->binding_count, sizeof *e->bindings))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < inputs; i++) {
        INGOT_TRY(bind_input(e, ingot_graph_input_at(e->graph, i), &e->bindings[i]));
    }
    for (size_t i = 0; i < outputs; i++) {
        e->bindings[inputs + i] =
            (ingot_binding){ingot_graph_output_at(e->graph, i), .bytes = INGOT_GRAPH_MEMORY};
    }
    const ingot_tensor *pooled = ingot_graph_find_tensor(e->graph, "sentence_embedding");
    e->output = pooled ? pooled : ingot_graph_output_at(e->graph, 0);
    return INGOT_OK;
}

static void fill(const server_encoder *e, server_encoder_input input, ingot_binding *binding) {
    const input_role role = role_of(binding->tensor);
    binding->shape = INGOT_SHAPE(1, (ingot_dim)input.count);
    for (size_t i = 0; i < input.count; i++) {
        const int64_t values[] = {[INPUT_IDS] = input.ids[i],
                                  [ATTENTION_MASK] = 1,
                                  [TOKEN_TYPES] =
                                      i < input.second_start ? 0 : e->tokenizer->pair_type,
                                  [POSITIONS] = (int64_t)i,
                                  [ROLE_COUNT] = 0};
        if (ingot_tensor_type(binding->tensor) == INGOT_TYPE_I64) {
            ((int64_t *)binding->data)[i] = values[role];
        } else {
            ((int32_t *)binding->data)[i] = (int32_t)values[role];
        }
    }
}

static ingot_status execute(server_encoder *e, server_encoder_input input, ingot_binding *result) {
    for (size_t i = 0; i < e->binding_count && e->bindings[i].bytes != INGOT_GRAPH_MEMORY; i++) {
        fill(e, input, &e->bindings[i]);
    }
    INGOT_TRY(ingot_graph_execute(e->graph, e->bindings, e->binding_count));
    return ingot_graph_result(e->graph, e->output, result);
}

/* The shape of its result tells what it is for: [1, 1], [1, width] or [1, tokens, width]. */
static ingot_status try_out(server_encoder *e) {
    int32_t ids[TRIAL_TOKENS] = {0};
    ingot_binding result;
    INGOT_TRY(execute(e, (server_encoder_input){ids, TRIAL_TOKENS, TRIAL_TOKENS}, &result));
    const size_t rank = result.shape.rank;
    const char *name = ingot_tensor_name(e->output);
    e->width = rank > 0 ? (size_t)result.shape.dims[rank - 1] : 0;
    e->is_reranker = e->width == 1 && rank <= 2;
    const size_t rows = rank == 3 ? TRIAL_TOKENS : 1;
    if (ingot_tensor_type(e->output) != INGOT_TYPE_F32 || e->width == 0 ||
        result.bytes != rows * e->width * sizeof(float) ||
        (!e->is_reranker && strcmp(name, "logits") == 0)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "its output '%s' is neither an embedding nor one score, in f32", name);
    }
    if (e->is_reranker &&
        (e->tokenizer->pair_separators == 0 || e->tokenizer->closing_id == INGOT_NO_TOKEN)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "its tokenizer joins two texts neither as BERT's nor as RoBERTa's does");
    }
    return INGOT_OK;
}

ingot_status server_encoder_open(server_encoder *e, const char *path) {
    INGOT_TRY_WITHIN(server_encoder_read_settings(e, path), "%s", path);
    INGOT_TRY_WITHIN(bind(e), "%s", path);
    INGOT_TRY_WITHIN(try_out(e), "%s", path);
    return INGOT_OK;
}

void server_encoder_close(server_encoder *e) {
    ingot_tokenizer_free(e->tokenizer);
    ingot_arena_free(&e->arena);
}

ingot_status server_encoder_run(server_encoder *e, server_encoder_input input, float *result) {
    ingot_binding output;
    INGOT_TRY(execute(e, input, &output));
    const size_t rows = output.bytes / sizeof(float) / e->width;
    const size_t first = e->pooling == SERVER_POOLING_LAST && rows > 0 ? rows - 1 : 0;
    const size_t count = e->pooling == SERVER_POOLING_MEAN ? rows : rows > 0;
    for (size_t column = 0; column < e->width; column++) {
        double sum = 0;
        for (size_t row = first; row < first + count; row++) {
            sum += ((const float *)output.data)[row * e->width + column];
        }
        result[column] = (float)(sum / (double)count);
    }
    return INGOT_OK;
}
