/* Exact products of 8-bit codes, four to a 32-bit word: unsigned inputs by signed weights.
 *
 * Without VNNI, x86 multiplies bytes only with an instruction that saturates. There a quad is split
 * into two words of 16-bit halves, its even and its odd bytes, which multiply exactly. */
#ifndef INGOT_KERNELS_PRODUCT_QUADS_H
#define INGOT_KERNELS_PRODUCT_QUADS_H

#include "kernels/simd/simd.h"

#if (defined(INGOT_USE_AVX2) || defined(INGOT_USE_AVX512)) && !defined(INGOT_USE_VNNI)
#define SPLITS_QUADS 1
#else
#define SPLITS_QUADS 0
#endif

/* Arm's product takes both operands signed, so there the inputs are lowered by this much. */
#if defined(INGOT_USE_DOTPROD) || defined(INGOT_USE_I8MM)
#define INPUT_SHIFT 128U
#else
#define INPUT_SHIFT 0U
#endif

INGOT_INLINE vu32 input_halves(vu32 quads, unsigned odd) {
    return (quads >> 8 * odd) & 0x00FF00FF;
}

INGOT_INLINE vu32 weight_halves(vu32 quads, unsigned odd) {
#if SPLITS_QUADS
    return add_halves(input_halves(quads, odd) ^ 0x00800080, vu32_splat(0xFF80FF80));
#else
    return input_halves(quads, odd);
#endif
}

INGOT_INLINE vu32 add_word_products(vu32 sums, vu32 inputs, vu32 weights) {
#if SPLITS_QUADS
    return keep_order(sums + multiply_half_pairs(inputs, weights));
#elif defined(INGOT_USE_VNNI)
    return add_byte_products(sums, inputs, weights);
#elif INPUT_SHIFT
    return (vu32)vdotq_s32((int32x4_t)sums, (int8x16_t)inputs, (int8x16_t)weights);
#else
    INGOT_UNROLL
    for (unsigned shift = 0; shift < 32; shift += 8) {
        sums += ((inputs >> shift) & 0xFF) * ((((weights >> shift) & 0xFF) ^ 0x80) - 0x80);
    }
    return sums;
#endif
}

#endif
