/* The causal convolution and the delta net. A task takes one part of the state through all the
 * tokens, and its tiles are runs of one sequence. */
#include "backends/npu/tiling/tiler.h"

enum {
    MOST_TOKENS = 128
};

/* Makes the loop over the runs, and brings `part` of the run's row, which has `row_floats`. */
static span carry(tiler *t, ingot_carried_state *state, value row_floats, box part) {
    ingot_npu_writer *w = t->w;
    span tokens = ingot_npu_loop_runs(t, true, &state->sequences,
                                      ingot_npu_given(t, &state->tokens), MOST_TOKENS);
    value sequence = ingot_npu_consult(t, INGOT_NPU_INT32_AT, &state->sequences, tokens.first, 0);
    value row = checked(w, sequence, ingot_npu_given(t, &state->rows), INGOT_FAULT_STATE);
    part.start = times(w, row, row_floats);
    size_t slot = ingot_npu_add_slot(t, &state->data, "state", ingot_npu_box_bytes(w, part));
    ingot_npu_add_move(t, ingot_npu_box_move(w, INGOT_NPU_LOAD, slot, &state->data, part));
    ingot_npu_add_move(t, ingot_npu_box_move(w, INGOT_NPU_STORE, slot, &state->data, part));
    t->reads_own_stores = true;

    ingot_npu_load(t, &state->positions, "positions", BOX(sizeof(int32_t), {tokens, 1}));
    ingot_npu_supply(t, INGOT_NPU_SET_EQUAL, &state->sequences, "sequences", tokens.most);
    ingot_npu_set(t, &state->tokens, tokens.count);
    ingot_npu_set(t, &state->rows, 1);
    return tokens;
}

void ingot_npu_tile_causal_conv(tiler *t) {
    ingot_causal_conv_args *args = &t->args.causal_conv;
    const value width = (value)args->channels;
    const value taps = (value)args->taps;
    span channels = ingot_npu_loop_tasks(t, whole(width), INGOT_CONV_TILE_CHANNELS);
    span tokens = carry(t, &args->past, (taps - 1) * width,
                        BOX(sizeof(float), {whole(taps - 1), width}, {channels, 1}));
    box part = BOX(sizeof(float), {tokens, width}, {channels, 1});
    ingot_npu_load(t, &args->input, "input", part);
    ingot_npu_load(t, &args->weight, "weight",
                   BOX(sizeof(float), {whole(taps), width}, {channels, 1}));
    ingot_npu_store(t, &args->output, "output", part);
    ingot_npu_set(t, &args->channels, channels.count);
}

/* Gathers one head's query, key and value into rows of their own. */
static void load_qkv(tiler *t, ingot_delta_net_args *args, span tokens, value head) {
    ingot_npu_writer *w = t->w;
    const value key_heads = (value)args->key_heads;
    const value key_size = (value)args->key_size;
    const value value_size = (value)args->value_size;
    const value key_head = args->cycles_keys ? modulo(w, head, key_heads)
                                             : over(w, head, (value)args->heads / key_heads);
    const value query = times(w, key_head, key_size);
    const span parts[] = {
        shifted(w, whole(key_size), query),
        shifted(w, whole(key_size), plus(w, query, key_heads * key_size)),
        shifted(w, whole(value_size),
                plus(w, times(w, head, value_size), 2 * key_heads * key_size)),
    };
    const value row_bytes = (2 * key_size + value_size) * (value)sizeof(float);
    size_t slot = ingot_npu_add_slot(t, &args->qkv, "qkv", tokens.most * row_bytes);
    for (size_t i = 0; i < INGOT_COUNT(parts); i++) {
        box source = BOX(sizeof(float), {tokens, (value)args->width}, {parts[i], 1});
        move part = ingot_npu_box_move(w, INGOT_NPU_LOAD, slot, &args->qkv, source);
        part.cmx = (value)(i * sizeof(float)) * key_size;
        part.axes[0].cmx_stride = row_bytes;
        ingot_npu_add_move(t, part);
    }
    ingot_npu_set(t, &args->width, 2 * key_size + value_size);
}

void ingot_npu_tile_delta_net(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_delta_net_args *args = &t->args.delta_net;
    const value heads = (value)args->heads;
    const value floats = (value)ingot_delta_head_floats(args);
    span head = ingot_npu_loop_tasks(t, whole(heads), 1);
    span matrix = shifted(w, whole(floats), times(w, head.first, floats));
    span tokens = carry(t, &args->state, heads * floats, BOX(sizeof(float), {matrix, 1}));
    load_qkv(t, args, tokens, head.first);
    box gates = BOX(sizeof(float), {tokens, heads}, {head, 1});
    ingot_npu_load(t, &args->steps, "steps", gates);
    ingot_npu_load(t, &args->strengths, "strengths", gates);
    ingot_npu_load(t, &args->rates, "rate", BOX(sizeof(float), {head, 1}));
    ingot_npu_store(t, &args->output, "output",
                    BOX((value)(args->value_size * sizeof(float)), {tokens, heads}, {head, 1}));
    ingot_npu_set(t, &args->heads, 1);
    ingot_npu_set(t, &args->key_heads, 1);
}
