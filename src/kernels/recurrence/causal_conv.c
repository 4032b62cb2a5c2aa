#include "kernels/simd/functions.h"
#include "kernels/variant.h"

/* Also moves the past on by the token. Pointers are at the vector's first channel. */
INGOT_INLINE vf32 convolve(const ingot_causal_conv_args *args, float *past, const float *weight,
                           vf32 x, size_t count) {
    const size_t stride = args->channels;
    vf32 sum = vf32_load_upto(past, count) * vf32_load_upto(weight, count);
    for (size_t tap = 1; tap < args->taps; tap++) {
        vf32 later = tap + 1 < args->taps ? vf32_load_upto(past + tap * stride, count) : x;
        sum = vf32_fma(later, vf32_load_upto(weight + tap * stride, count), sum);
        vf32_store_upto(past + (tap - 1) * stride, later, count);
    }
    return sum;
}

static void forget(const ingot_causal_conv_args *args, float *past, ingot_range channels) {
    for (size_t tap = 0; tap + 1 < args->taps; tap++) {
        for (size_t i = channels.first; i < channels.end; i += LANES) {
            vf32_store_upto(past + tap * args->channels + i, vf32_splat(0), channels.end - i);
        }
    }
}

ingot_fault VARIANT(causal_conv)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_causal_conv_args args = any->causal_conv;
    ingot_range channels = ingot_tile_range(tile.x, INGOT_CONV_TILE_CHANNELS, args.channels);
    for (size_t token = 0; token < args.past.tokens; token++) {
        size_t row = (size_t)args.past.sequences[token];
        if (row >= args.past.rows) {
            return INGOT_FAULT_STATE;
        }
        float *past = args.past.data + row * (args.taps - 1) * args.channels;
        if (args.past.positions[token] == 0) {
            forget(&args, past, channels);
        }
        const float *input = args.input + token * args.channels;
        float *output = args.output + token * args.channels;
        for (size_t i = channels.first; i < channels.end; i += LANES) {
            size_t count = channels.end - i;
            vf32 x = vf32_load_upto(input + i, count);
            vf32 sum = convolve(&args, past + i, args.weight + i, x, count);
            vf32_store_upto(output + i, args.silu ? vf32_silu(sum) : sum, count);
        }
    }
    return INGOT_FAULT_NONE;
}
