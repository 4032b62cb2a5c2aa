/* The steps of the causal convolution and the delta net. */
#include "graph/ops/recurrence.h"
#include "plan/lower/lower.h"

static void pass_state(ingot_builder *b, ingot_carried_state *state, const ingot_node *node) {
    ingot_pass_tensor(b, &state->data, node->inputs[INGOT_RECURRENCE_STATE]);
    ingot_pass_tensor(b, &state->positions, node->inputs[INGOT_RECURRENCE_POSITIONS]);
    ingot_pass_tensor(b, &state->sequences, node->inputs[INGOT_RECURRENCE_SEQUENCES]);
    ingot_pass_size(b, &state->tokens, node->outputs[1]->shape.dims[0]);
    ingot_pass_size(b, &state->rows, node->inputs[INGOT_RECURRENCE_STATE]->shape.dims[0]);
}

bool ingot_lower_causal_conv(ingot_builder *b, const ingot_node *node) {
    const ingot_tensor *weight = node->inputs[INGOT_RECURRENCE_WEIGHT];
    ingot_causal_conv_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_causal_conv, ingot_last_dim(weight),
                          INGOT_CONV_TILE_CHANNELS)
             ->causal_conv;
    pass_state(b, &args->past, node);
    ingot_pass_tensor(b, &args->input, node->inputs[INGOT_RECURRENCE_INPUT]);
    ingot_pass_tensor(b, &args->weight, weight);
    ingot_pass_tensor(b, &args->output, node->outputs[1]);
    args->taps = (size_t)weight->shape.dims[0];
    args->channels = (size_t)weight->shape.dims[1];
    args->silu = ingot_integer_attribute(node, 0) != 0;
    return true;
}

bool ingot_lower_delta_net(ingot_builder *b, const ingot_node *node) {
    const ingot_dim *state = node->inputs[INGOT_RECURRENCE_STATE]->shape.dims;
    const ingot_tensor *qkv = node->inputs[INGOT_RECURRENCE_INPUT];
    ingot_delta_net_args *args =
        &ingot_begin_step(b, INGOT_KERNEL_delta_net, state[1], 1)->delta_net;
    pass_state(b, &args->state, node);
    ingot_pass_tensor(b, &args->qkv, qkv);
    ingot_pass_tensor(b, &args->steps, node->inputs[INGOT_RECURRENCE_STEPS]);
    ingot_pass_tensor(b, &args->strengths, node->inputs[INGOT_RECURRENCE_STRENGTHS]);
    ingot_pass_tensor(b, &args->rates, node->inputs[INGOT_RECURRENCE_RATES]);
    ingot_pass_tensor(b, &args->output, node->outputs[1]);
    args->heads = (size_t)state[1];
    args->key_heads = (size_t)ingot_integer_attribute(node, INGOT_DELTA_KEY_HEADS);
    args->key_size = (size_t)state[3];
    args->value_size = (size_t)ingot_last_dim(node->outputs[1]);
    args->cycles_keys = ingot_integer_attribute(node, INGOT_DELTA_CYCLES_KEYS) != 0;
    args->width = (size_t)ingot_last_dim(qkv);
    return true;
}
