/* The dispatches of the causal convolution and the delta net. */
#include "backends/gpu/steps/steps.h"

static void pass_state(const ingot_gpu_work *work, ingot_gpu_dispatch *d,
                       const ingot_carried_state *state) {
    ingot_gpu_tensor(d, "state", state->data);
    ingot_gpu_tensor(d, "positions", state->positions);
    ingot_gpu_tensor(d, "sequences", state->sequences);
    ingot_gpu_size(d, "tokens", state->tokens);
    ingot_gpu_size(d, "rows", state->rows);
    ingot_gpu_pass_faults(work, d);
}

static void add_causal_conv(ingot_gpu_work *work, const ingot_causal_conv_args *args,
                            bool keeps_past) {
    const size_t item_channels = 8;
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, "causal_conv", args->past.tokens,
                        ingot_ceil_div(args->channels, item_channels * INGOT_GPU_ITEMS));
    ingot_gpu_constant(d, "CHANNELS", item_channels);
    ingot_gpu_size(d, "channels", args->channels);
    ingot_gpu_size(d, "keeps_past", keeps_past);
    pass_state(work, d, &args->past);
    ingot_gpu_tensor(d, "input", args->input);
    ingot_gpu_tensor(d, "weight", args->weight);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "taps", args->taps);
    ingot_gpu_size(d, "silu", args->silu);
}

void ingot_gpu_describe_causal_conv(ingot_gpu_work *work, const ingot_kernel_args *any) {
    add_causal_conv(work, &any->causal_conv, false);
    add_causal_conv(work, &any->causal_conv, true);
}

void ingot_gpu_describe_delta_net(ingot_gpu_work *work, const ingot_kernel_args *any) {
    const ingot_delta_net_args *args = &any->delta_net;
    const bool has_warps = work->settings->dialect == INGOT_CUDA_CPP;
    const size_t columns = has_warps ? INGOT_STATE_STRIP : INGOT_GPU_ITEMS;
    ingot_gpu_dispatch *d =
        ingot_gpu_begin(work, "delta_net", ingot_ceil_div(args->value_size, columns), args->heads);
    d->launch.items = has_warps ? 4 * columns : columns;
    ingot_gpu_constant(d, "KEY_SIZE", args->key_size);
    ingot_gpu_constant(d, "STRIP", INGOT_STATE_STRIP);
    pass_state(work, d, &args->state);
    ingot_gpu_tensor(d, "qkv", args->qkv);
    ingot_gpu_tensor(d, "steps", args->steps);
    ingot_gpu_tensor(d, "strengths", args->strengths);
    ingot_gpu_tensor(d, "rates", args->rates);
    ingot_gpu_tensor(d, "output", args->output);
    ingot_gpu_size(d, "width", args->width);
    ingot_gpu_size(d, "heads", args->heads);
    ingot_gpu_size(d, "key_heads", args->key_heads);
    ingot_gpu_size(d, "value_size", args->value_size);
    ingot_gpu_size(d, "cycles_keys", args->cycles_keys);
    ingot_gpu_real(d, "epsilon", INGOT_DELTA_NET_EPSILON);
}
