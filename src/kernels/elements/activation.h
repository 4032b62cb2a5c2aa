/* The functions that the unary kernel and the products' write-out share. */
#ifndef INGOT_KERNELS_ELEMENTS_ACTIVATION_H
#define INGOT_KERNELS_ELEMENTS_ACTIVATION_H

#include "kernels/elements/args.h"
#include "kernels/simd/functions.h"

INGOT_INLINE vf32 vf32_activate(ingot_function function, const float settings[2], vf32 x) {
    vf32 first = vf32_splat(settings[0]);
    vf32 second = vf32_splat(settings[1]);
    vf32 zero = vf32_splat(0);
    vf32 one = vf32_splat(1);
    uint16_t halves[LANES];
    switch (function) {
    case INGOT_FUNCTION_CLIP:
        return vf32_clamp(x, first, second);
    case INGOT_FUNCTION_LEAKY_RELU:
        return vf32_by_sign(x, x * first, x);
    case INGOT_FUNCTION_HARD_SIGMOID:
        return vf32_clamp(vf32_fma(x, first, second), zero, one);
    case INGOT_FUNCTION_HARD_SWISH:
        return x * vf32_clamp(vf32_fma(x, vf32_splat(1.0F / 6), vf32_splat(0.5F)), zero, one);
    case INGOT_FUNCTION_SIGMOID:
        return one / (one + vf32_exp(-x));
    case INGOT_FUNCTION_TANH:
        return vf32_tanh(x);
    case INGOT_FUNCTION_SILU:
        return vf32_silu(x);
    case INGOT_FUNCTION_GELU:
        return vf32_gelu(x);
    case INGOT_FUNCTION_GELU_TANH:
        return vf32_gelu_tanh(x);
    case INGOT_FUNCTION_ROUND_TO_F16:
        vf32_store_f16(halves, x);
        return vf32_load_f16(halves);
    default:
        return x;
    }
}

#endif
