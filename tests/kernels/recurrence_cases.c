/* Cases for the kernels of src/kernels/recurrence. */
#include "kernels/case.h"

#include <math.h>
#include <string.h>

/* Tokens of a few sequences, some of which begin anew, and a random state that is an output. */
static ingot_carried_state carry(kernel_case *self, size_t row_floats) {
    ingot_carried_state state = {.tokens = case_tokens(self, 40), .rows = case_size(self, 1, 3)};
    int32_t *positions = case_alloc(self, state.tokens * sizeof *positions);
    int32_t *sequences = case_alloc(self, state.tokens * sizeof *sequences);
    for (size_t token = 0; token < state.tokens; token++) {
        positions[token] = self->timed_tokens ? 1 : (int32_t)case_below(self, 20);
        sequences[token] = (int32_t)case_below(self, state.rows);
    }
    state.positions = positions;
    state.sequences = sequences;
    size_t floats = state.rows * row_floats;
    state.data = case_output(self, floats * sizeof(float));
    memcpy(state.data, case_floats(self, floats), floats * sizeof(float));
    return state;
}

void make_causal_conv(kernel_case *self) {
    ingot_causal_conv_args *args = &self->args.causal_conv;
    args->channels = case_size(self, 6144, 700);
    args->taps = 1 + case_size(self, 3, 4);
    args->silu = case_flag(self, true);
    args->past = carry(self, (args->taps - 1) * args->channels);
    args->input = case_floats(self, args->past.tokens * args->channels);
    args->weight = case_floats(self, args->taps * args->channels);
    args->output = case_output(self, args->past.tokens * args->channels * sizeof(float));
    case_set_grid(self, args->channels, INGOT_CONV_TILE_CHANNELS, 1);
    case_describe(self, "%zu x %zu, %zu taps", args->past.tokens, args->channels, args->taps);
}

void make_delta_net(kernel_case *self) {
    ingot_delta_net_args *args = &self->args.delta_net;
    args->key_heads = case_size(self, 16, 2);
    args->heads = args->key_heads * case_size(self, 1, 2);
    args->key_size = case_size(self, 128, 40);
    args->value_size = case_size(self, 128, 70);
    args->cycles_keys = case_flag(self, true);
    args->width = 2 * args->key_heads * args->key_size + args->heads * args->value_size;
    args->state = carry(self, args->heads * ingot_delta_head_floats(args));

    size_t gates = args->state.tokens * args->heads;
    args->qkv = case_floats(self, args->state.tokens * args->width);
    args->steps = case_floats(self, gates);
    args->strengths = case_floats(self, gates);
    float *rates = case_floats(self, args->heads);
    for (size_t head = 0; head < args->heads; head++) {
        rates[head] = -8 * fabsf(rates[head]);
    }
    args->rates = rates;
    args->output = case_output(self, gates * args->value_size * sizeof(float));
    self->multiply_adds = 4.0 * (double)(gates * args->key_size * args->value_size);
    case_set_grid(self, args->heads, 1, 1);
    case_describe(self, "%zu x %zu heads of %zu x %zu", args->state.tokens, args->heads,
                  args->key_size, args->value_size);
}
