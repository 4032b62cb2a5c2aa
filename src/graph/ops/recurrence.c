/* The ops that carry a state from each token of a sequence to the next. */
#include "graph/ops/recurrence.h"

#include "graph/op.h"
#include "ingot/ops.h"
#include "kernels/recurrence/args.h"

#include <math.h>
#include <string.h>

/* Beside the first, the state's dimensions are positive numbers. */
static ingot_status check_recurrence(const ingot_node *node, ingot_shape state_shape,
                                     ingot_dim *tokens) {
    ingot_tensor *const *inputs = node->inputs;
    const ingot_tensor *state = inputs[INGOT_RECURRENCE_STATE];
    INGOT_TRY(ingot_expect(state, "state", INGOT_TYPE_F32, state_shape));
    for (size_t axis = 1; axis < state->shape.rank; axis++) {
        if (!ingot_dim_is_number(state->shape.dims[axis]) || state->shape.dims[axis] == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "axis %zu of the state '%s' must be a positive number", axis,
                              state->name);
        }
    }
    for (size_t i = 1; i < node->input_count; i++) {
        if (inputs[i] == state) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the state is also input %zu", i);
        }
    }
    INGOT_TRY(ingot_expect(inputs[INGOT_RECURRENCE_POSITIONS], "positions", INGOT_TYPE_I32,
                           INGOT_SHAPE(INGOT_ANY_DIM)));
    *tokens = ingot_last_dim(inputs[INGOT_RECURRENCE_POSITIONS]);
    return ingot_expect(inputs[INGOT_RECURRENCE_SEQUENCES], "sequences", INGOT_TYPE_I32,
                        INGOT_SHAPE(*tokens));
}

/* The row of the token's sequence, cleared if the token is its first. */
static ingot_status find_row(const ingot_value *inputs, size_t token, float **row) {
    const ingot_value *state = &inputs[INGOT_RECURRENCE_STATE];
    size_t sequence = (size_t)((const int32_t *)inputs[INGOT_RECURRENCE_SEQUENCES].data)[token];
    if (sequence >= state->shape[0]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a sequence lies outside the state");
    }
    size_t floats = state->count / state->shape[0];
    *row = (float *)state->data + sequence * floats;
    if (((const int32_t *)inputs[INGOT_RECURRENCE_POSITIONS].data)[token] == 0) {
        memset(*row, 0, floats * sizeof **row);
    }
    return INGOT_OK;
}

static ingot_tensor *apply(const ingot_op *op, ingot_tensor *const *inputs,
                           const ingot_attribute *attributes) {
    ingot_tensor *outputs[2];
    ingot_op_emit(ingot_graph_of(inputs, op->inputs), op, inputs, op->inputs, attributes, outputs,
                  INGOT_COUNT(outputs));
    return outputs[1];
}

static ingot_status infer_conv(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_dim any = INGOT_ANY_DIM;
    const ingot_dim *past = node->inputs[INGOT_RECURRENCE_STATE]->shape.dims;
    ingot_dim tokens;
    INGOT_TRY(check_recurrence(node, INGOT_SHAPE(any, any, any), &tokens));
    outputs[1].shape = INGOT_SHAPE(tokens, past[2]);
    INGOT_TRY(ingot_expect(node->inputs[INGOT_RECURRENCE_INPUT], "input", INGOT_TYPE_F32,
                           outputs[1].shape));
    return ingot_expect(node->inputs[INGOT_RECURRENCE_WEIGHT], "weight", INGOT_TYPE_F32,
                        INGOT_SHAPE(past[1] + 1, past[2]));
}

static ingot_status evaluate_conv(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    const float *weight = inputs[INGOT_RECURRENCE_WEIGHT].data;
    const size_t kept = inputs[INGOT_RECURRENCE_STATE].shape[1];
    const size_t channels = outputs[1].shape[1];
    for (size_t token = 0; token < outputs[1].shape[0]; token++) {
        const float *x = (const float *)inputs[INGOT_RECURRENCE_INPUT].data + token * channels;
        float *y = (float *)outputs[1].data + token * channels;
        float *past = NULL;
        INGOT_TRY(find_row(inputs, token, &past));
        for (size_t i = 0; i < channels; i++) {
            double sum = (double)x[i] * weight[kept * channels + i];
            for (size_t tap = 0; tap < kept; tap++) {
                sum += (double)past[tap * channels + i] * weight[tap * channels + i];
            }
            y[i] = (float)(ingot_integer_attribute(node, 0) ? sum / (1 + exp(-sum)) : sum);
        }
        memmove(past, past + channels, (kept - 1) * channels * sizeof *past);
        memcpy(past + (kept - 1) * channels, x, channels * sizeof *past);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_causal_conv = {
    .name = "causal_conv",
    .inputs = 5,
    .outputs = 2,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "silu")},
    .states = 1,
    .infer = infer_conv,
    .evaluate = evaluate_conv,
};

ingot_tensor *ingot_causal_conv(ingot_recurrence past, ingot_tensor *x, ingot_tensor *weight,
                                bool silu) {
    ingot_tensor *inputs[] = {past.state, past.positions, past.sequences, x, weight};
    return apply(&ingot_op_causal_conv, inputs, &(ingot_attribute){.value.integer = silu});
}

_Static_assert((int)INGOT_DELTA_STRIP == (int)INGOT_STATE_STRIP,
               "the op's strips are the kernel's");

static ingot_status infer_delta(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    ingot_tensor *const *inputs = node->inputs;
    const ingot_tensor *qkv = inputs[INGOT_RECURRENCE_INPUT];
    const ingot_dim any = INGOT_ANY_DIM;
    ingot_dim tokens;
    INGOT_TRY(check_recurrence(node, INGOT_SHAPE(any, any, any, any, INGOT_DELTA_STRIP), &tokens));
    INGOT_TRY(ingot_expect(qkv, "qkv", INGOT_TYPE_F32, INGOT_SHAPE(tokens, any)));
    INGOT_TRY(ingot_expect_rows(qkv, "qkv"));

    const ingot_dim *state = inputs[INGOT_RECURRENCE_STATE]->shape.dims;
    const ingot_dim heads = state[1];
    const int64_t key_heads = ingot_integer_attribute(node, INGOT_DELTA_KEY_HEADS);
    if (key_heads < 1 || heads % key_heads != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%lld heads are no multiple of %lld key heads",
                          (long long)heads, (long long)key_heads);
    }
    const ingot_dim values = ingot_last_dim(qkv) - 2 * key_heads * state[3];
    if (values <= 0 || values % heads != 0 ||
        ingot_ceil_div((size_t)(values / heads), INGOT_DELTA_STRIP) != (size_t)state[2]) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "qkv '%s' has %lld values, which do not suit %lld heads of %lld strips",
                          qkv->name, (long long)values, (long long)heads, (long long)state[2]);
    }
    outputs[1].shape = INGOT_SHAPE(tokens, heads, values / heads);
    INGOT_TRY(ingot_expect(inputs[INGOT_RECURRENCE_STEPS], "steps", INGOT_TYPE_F32,
                           INGOT_SHAPE(tokens, heads)));
    INGOT_TRY(ingot_expect(inputs[INGOT_RECURRENCE_STRENGTHS], "strengths", INGOT_TYPE_F32,
                           INGOT_SHAPE(tokens, heads)));
    return ingot_expect(inputs[INGOT_RECURRENCE_RATES], "rates", INGOT_TYPE_F32,
                        INGOT_SHAPE(heads));
}

static double inverse_norm(const float *x, size_t count) {
    double squares = INGOT_DELTA_NET_EPSILON;
    for (size_t i = 0; i < count; i++) {
        squares += (double)x[i] * x[i];
    }
    return 1 / sqrt(squares);
}

/* `row` is the sequence's part of the state. */
static void update_head(const ingot_node *node, const ingot_value *inputs, size_t token,
                        size_t head, float *row, const ingot_value *output) {
    const size_t *shape = inputs[INGOT_RECURRENCE_STATE].shape;
    const size_t size = shape[3];
    const size_t value_size = output->shape[2];
    const size_t key_heads = (size_t)ingot_integer_attribute(node, INGOT_DELTA_KEY_HEADS);
    const size_t key_head = ingot_key_head_of(
        head, shape[1], key_heads, ingot_integer_attribute(node, INGOT_DELTA_CYCLES_KEYS) != 0);
    const ingot_value *qkv = &inputs[INGOT_RECURRENCE_INPUT];
    const float *all = (const float *)qkv->data + token * qkv->shape[1];
    const float *query = all + key_head * size;
    const float *key = all + (key_heads + key_head) * size;
    const float *value = all + 2 * key_heads * size + head * value_size;

    const size_t gate = token * shape[1] + head;
    const double step = ((const float *)inputs[INGOT_RECURRENCE_STEPS].data)[gate];
    const double logit = ((const float *)inputs[INGOT_RECURRENCE_STRENGTHS].data)[gate];
    const double rate = ((const float *)inputs[INGOT_RECURRENCE_RATES].data)[head];
    const double decay = exp(rate * (fmax(step, 0) + log1p(exp(-fabs(step)))));
    const double key_factor = inverse_norm(key, size);
    const double query_factor = inverse_norm(query, size) / sqrt((double)size);

    const size_t strip = INGOT_DELTA_STRIP;
    for (size_t j = 0; j < value_size; j++) {
        float *column = row + (head * shape[2] + j / strip) * size * strip + j % strip;
        double recalled = 0;
        for (size_t i = 0; i < size; i++) {
            recalled += key[i] * key_factor * decay * column[i * strip];
        }
        double change = (value[j] - recalled) / (1 + exp(-logit));
        double result = 0;
        for (size_t i = 0; i < size; i++) {
            column[i * strip] = (float)(decay * column[i * strip] + key[i] * key_factor * change);
            result += query[i] * query_factor * column[i * strip];
        }
        ((float *)output->data)[gate * value_size + j] = (float)result;
    }
}

static ingot_status evaluate_delta(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    for (size_t token = 0; token < outputs[1].shape[0]; token++) {
        float *row = NULL;
        INGOT_TRY(find_row(inputs, token, &row));
        for (size_t head = 0; head < outputs[1].shape[1]; head++) {
            update_head(node, inputs, token, head, row, &outputs[1]);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_delta_net = {
    .name = "delta_net",
    .inputs = 7,
    .outputs = 2,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "key_heads"), INGOT_ATTRIBUTE(INTEGER, "cycles_keys")},
    .states = 1,
    .infer = infer_delta,
    .evaluate = evaluate_delta,
};

ingot_tensor *ingot_delta_net(ingot_recurrence memory, ingot_tensor *qkv, ingot_delta_gates gates,
                              int64_t key_heads, bool cycles_keys) {
    ingot_tensor *inputs[] = {memory.state, memory.positions, memory.sequences, qkv,
                              gates.steps,  gates.strengths,  gates.rates};
    const ingot_attribute attributes[] = {{.value.integer = key_heads},
                                          {.value.integer = cycles_keys}};
    return apply(&ingot_op_delta_net, inputs, attributes);
}
