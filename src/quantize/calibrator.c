#include "quantize/calibrator.h"

#include "base/size.h"
#include "graph/op.h"
#include "ingot/cpu.h"
#include "quantize/moments.h"
#include "quantize/reordering.h"
#include "quantize/replay.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLE_TOKENS = 512,
    SAMPLE_COUNT = 32
};

struct ingot_calibrator {
    ingot_calibrator_setup setup;
    ingot_samples samples;
    ingot_backend *backend;
    ingot_context *context;
    ingot_replay *replay;

    /* Matmuls of one input, such as Q, K and V, share these. */
    const ingot_tensor *input;
    float peak;
    ingot_error_metric metric;
    size_t shared_group; /* the metric's; zero if it is one expert's, or of another input */
};

/* Spreads the samples evenly, since a text's beginning is seldom typical of it. */
static ingot_status cut_samples(ingot_calibrator *c, const ingot_tokenizer *tokenizer,
                                const ingot_token_list *text) {
    ingot_samples *samples = &c->samples;
    samples->length = ingot_min(SAMPLE_TOKENS, (size_t)c->setup.checkpoint->hyper.context);
    samples->count = ingot_min(SAMPLE_COUNT, text->count / samples->length);
    if (samples->count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "the calibration text has %zu tokens; it needs %zu, and %zu are best",
                          text->count, samples->length, SAMPLE_COUNT * samples->length);
    }
    if (samples->count < SAMPLE_COUNT) {
        ingot_log(c->setup.request->logger, INGOT_LOG_WARNING,
                  "the calibration text has %zu tokens; %zu would give a better result",
                  text->count, SAMPLE_COUNT * samples->length);
    }
    samples->tokens = ingot_alloc(samples->count, samples->length * sizeof *samples->tokens);
    if (!samples->tokens) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < samples->count; i++) {
        int32_t *sample = samples->tokens + i * samples->length;
        memcpy(sample, text->ids + i * (text->count / samples->count),
               samples->length * sizeof *sample);
        if (ingot_tokenizer_adds_bos(tokenizer)) {
            sample[0] = ingot_tokenizer_bos(tokenizer);
        }
    }
    return INGOT_OK;
}

static ingot_status read_samples(ingot_calibrator *c) {
    const ingot_quantization *request = c->setup.request;
    ingot_tokenizer *tokenizer = NULL;
    INGOT_TRY_WITHIN(ingot_checkpoint_tokenizer(c->setup.checkpoint, &tokenizer),
                     "calibration needs the model's tokenizer");
    ingot_token_list text = {0};
    ingot_status status = ingot_tokenizer_encode(tokenizer, request->calibration_text,
                                                 request->calibration_bytes, 0, &text);
    status = status ? ingot_fail_within(status, "the calibration text")
                    : cut_samples(c, tokenizer, &text);
    ingot_token_list_free(&text);
    ingot_tokenizer_free(tokenizer);
    return status;
}

ingot_status ingot_calibrator_create(const ingot_calibrator_setup *setup,
                                     ingot_calibrator **calibrator) {
    ingot_calibrator *c = *calibrator = ingot_alloc(1, sizeof *c);
    if (!c) {
        return ingot_fail_memory();
    }
    c->setup = *setup;
    const ingot_config configs[] = {
        {INGOT_CPU_THREADS, {.integer = (int64_t)ingot_pool_threads(setup->pool)}},
        {0},
    };
    INGOT_TRY(read_samples(c));
    INGOT_TRY(ingot_backend_create("cpu", configs, &c->backend));
    INGOT_TRY(ingot_context_create(c->backend, NULL, &c->context));
    return ingot_replay_create(setup->checkpoint, c->context, &c->samples, &c->replay);
}

void ingot_calibrator_free(ingot_calibrator *c) {
    if (!c) {
        return;
    }
    ingot_error_metric_free(&c->metric);
    ingot_replay_free(c->replay);
    ingot_context_free(c->context);
    ingot_backend_free(c->backend);
    ingot_free(c->samples.tokens);
    ingot_free(c);
}

/* By its address, since a fused weight may become a constant for each of its parts. */
static bool lies_in(const ingot_tensor *tensor, const ingot_stored_tensor *weight) {
    if (ingot_is_lazy(&weight->lazy)) {
        size_t rows = weight->elements / weight->shape[weight->rank - 1];
        return tensor->lazy.source == weight->lazy.source &&
               tensor->lazy.first - weight->lazy.first < rows;
    }
    return tensor->kind == INGOT_TENSOR_CONSTANT &&
           (uintptr_t)tensor->data - (uintptr_t)weight->data < weight->bytes;
}

static bool multiplies_rows_of(const ingot_node *node, const ingot_stored_tensor *weight) {
    return ingot_op_is_matmul(node->op) && node->inputs[0]->kind != INGOT_TENSOR_CONSTANT &&
           (size_t)ingot_last_dim(node->inputs[1]) == weight->shape[weight->rank - 1];
}

/* A turn is the first reader's index plus one. */
size_t ingot_calibrator_turn(const ingot_calibrator *c, const ingot_stored_tensor *weight) {
    const ingot_node_list *nodes = &ingot_replay_graph(c->replay)->nodes;
    size_t turn = 0;
    for (size_t index = 0; index < nodes->count; index++) {
        const ingot_node *node = nodes->items[index];
        for (size_t i = 0; i < node->input_count; i++) {
            if (!lies_in(node->inputs[i], weight)) {
                continue;
            }
            turn = turn ? turn : index + 1;
            const ingot_node *first = nodes->items[turn - 1];
            if (!multiplies_rows_of(node, weight) || node->inputs[0] != first->inputs[0]) {
                return 0;
            }
        }
    }
    return turn;
}

static ingot_status fail_not_finite(const ingot_calibrator *c, const ingot_node *node) {
    return ingot_fail(INGOT_BAD_FILE,
                      "%s: on the calibration text, the inputs of '%s' overflow or are no numbers",
                      c->setup.checkpoint->path, node->inputs[1]->name);
}

static ingot_status reach_input(ingot_calibrator *c, const ingot_node *node, size_t index) {
    INGOT_TRY(ingot_replay_run_to(c->replay, index, c->setup.proceed, c->setup.user));
    c->input = node->inputs[0];
    c->shared_group = 0;
    size_t count;
    const float *values = ingot_replay_values(c->replay, c->input, &count);
    float peak = 0;
    for (size_t i = 0; i < count; i++) {
        peak = fabsf(values[i]) > peak ? fabsf(values[i]) : peak;
    }
    c->peak = peak;
    return INGOT_OK;
}

static ingot_status sum_moments(ingot_calibrator *c, const ingot_node *node, size_t matrix,
                                ingot_moments *moments) {
    size_t width = (size_t)ingot_last_dim(c->input);
    size_t count;
    const float *values = ingot_replay_values(c->replay, c->input, &count);
    size_t rows = count / width;
    size_t uses = rows;
    const int32_t *choices = node->op == &ingot_op_expert_linear
                                 ? ingot_replay_values(c->replay, node->inputs[2], &uses)
                                 : NULL;
    const ingot_reordering order =
        ingot_column_reordering(c->setup.checkpoint, node->inputs[1]->name);
    INGOT_TRY(ingot_moments_start(c->context, width, moments));
    for (size_t use = 0; use < uses; use++) {
        INGOT_TRY(use % SAMPLE_TOKENS == 0 ? c->setup.proceed(c->setup.user) : INGOT_OK);
        if (!choices || (size_t)choices[use] == matrix) {
            /* A token's experts read a row each, or all the same one. */
            INGOT_TRY(ingot_moments_add(moments, values + use * rows / uses * width, &order));
        }
    }
    INGOT_TRY(ingot_moments_flush(moments));
    for (size_t i = 0; i < width; i++) {
        if (!isfinite(moments->sums[i * width + i])) {
            return fail_not_finite(c, node);
        }
    }
    return INGOT_OK;
}

static ingot_status make_metric(ingot_calibrator *c, const ingot_node *node, size_t matrix,
                                size_t group) {
    ingot_error_metric_free(&c->metric);
    c->shared_group = node->op == &ingot_op_linear ? group : 0;
    ingot_moments moments = {0};
    ingot_status status = sum_moments(c, node, matrix, &moments);
    if (status == INGOT_OK && moments.samples > 0) {
        status = ingot_error_metric_make(c->setup.pool, moments.sums, moments.width,
                                         moments.samples, group, &c->metric);
    }
    ingot_moments_free(&moments);
    return status;
}

ingot_status ingot_calibrator_measure(ingot_calibrator *c, size_t turn, size_t matrix, size_t group,
                                      ingot_matrix_inputs *inputs) {
    const ingot_node *node = ingot_replay_graph(c->replay)->nodes.items[turn - 1];
    bool is_dense = node->op == &ingot_op_linear;
    if (node->inputs[0] != c->input) {
        INGOT_TRY(reach_input(c, node, turn - 1));
    } else if (!is_dense) { /* its choices may come later than its input */
        INGOT_TRY(ingot_replay_run_to(c->replay, turn - 1, c->setup.proceed, c->setup.user));
    }
    if (!is_dense || c->shared_group != group) {
        INGOT_TRY(make_metric(c, node, matrix, group));
    }
    *inputs = (ingot_matrix_inputs){c->metric.width > 0 ? &c->metric : NULL, c->peak};
    return INGOT_OK;
}
