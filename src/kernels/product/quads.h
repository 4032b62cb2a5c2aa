/* Exact products of the integers within 32-bit words: four 8-bit codes, which are a quad, or two
 * signed 16-bit halves. A quad's inputs are unsigned and its weights signed.
 *
 * Without VNNI, x86 multiplies bytes with an instruction that saturates when it adds two products.
 * It cannot if the two inputs add up to less than 256, and codes.c sees to that. */
#ifndef INGOT_KERNELS_PRODUCT_QUADS_H
#define INGOT_KERNELS_PRODUCT_QUADS_H

#include "kernels/simd/simd.h"

#if (defined(INGOT_USE_AVX2) || defined(INGOT_USE_AVX512)) && !defined(INGOT_USE_VNNI)
#define QUADS_MAY_SATURATE 1
#else
#define QUADS_MAY_SATURATE 0
#endif

/* Arm's product takes both operands signed. */
#if defined(INGOT_USE_DOTPROD) || defined(INGOT_USE_I8MM)
#define QUADS_ARE_SIGNED 1
#else
#define QUADS_ARE_SIGNED 0
#endif

typedef uint8_t vu8 __attribute__((vector_size(sizeof(vu32))));
typedef uint16_t vu16 __attribute__((vector_size(sizeof(vu32))));
typedef int16_t vi16 __attribute__((vector_size(sizeof(vu32))));

/* A Cortex-M4 or M7 has an instruction for each of the two functions on halves. */
#if defined(__ARM_FEATURE_SIMD32)
#include <arm_acle.h>
#endif

/* Of a quad's bytes 0 and 2, or 1 and 3. */
INGOT_INLINE vu32 weight_halves(vu32 quads, unsigned odd) {
#if defined(__ARM_FEATURE_SIMD32)
    return (vu32)__sxtb16((int8x4_t)(odd ? quads >> 8 : quads));
#else
    return (vu32)((vi16)((vu16)quads << (odd ? 0 : 8)) >> 8);
#endif
}

/* The low `bits` bits of each word, as a signed number. */
INGOT_INLINE vu32 extend_sign(vu32 words, unsigned bits) {
    const uint32_t sign = 1U << (bits - 1);
    return ((words & (2 * sign - 1)) ^ sign) - sign;
}

INGOT_INLINE vu32 add_products_of_halves(vu32 sums, vu32 inputs, vu32 weights) {
#if QUADS_MAY_SATURATE
    return keep_order(sums + multiply_half_pairs(inputs, weights));
#elif defined(INGOT_USE_VNNI)
    return add_half_products(sums, inputs, weights);
#elif defined(__ARM_FEATURE_SIMD32)
    return (vu32)__smlad((int16x2_t)inputs, (int16x2_t)weights, (int32_t)sums);
#else
    return sums + extend_sign(inputs, 16) * extend_sign(weights, 16) +
           extend_sign(inputs >> 16, 16) * extend_sign(weights >> 16, 16);
#endif
}

/* `ones` is a vector of halves that are 1. No register is left for it, so it is read anew for each
 * product, through a pointer that the compiler must take to have changed. */
INGOT_INLINE vu32 add_products_of_quads(vu32 sums, vu32 inputs, vu32 weights, const vu32 **ones) {
    (void)ones;
#if QUADS_MAY_SATURATE
    __asm__("" : "+r"(*ones));
    return add_products_of_halves(sums, multiply_byte_pairs(inputs, weights), **ones);
#elif defined(INGOT_USE_VNNI)
    return add_byte_products(sums, inputs, weights);
#elif QUADS_ARE_SIGNED
    return (vu32)vdotq_s32((int32x4_t)sums, (int8x16_t)inputs, (int8x16_t)weights);
#else
    INGOT_UNROLL
    for (unsigned shift = 0; shift < 32; shift += 8) {
        sums += ((inputs >> shift) & 0xFF) * extend_sign(weights >> shift, 8);
    }
    return sums;
#endif
}

/* The same for two quads whose inputs are so small that their products may be added in halves. */
INGOT_INLINE vu32 add_products_of_two_quads(vu32 sums, const vu32 inputs[2], vu32 first_weights,
                                            vu32 second_weights, const vu32 **ones) {
#if QUADS_MAY_SATURATE
    __asm__("" : "+r"(*ones));
    vu32 halves = add_halves(multiply_byte_pairs(inputs[0], first_weights),
                             multiply_byte_pairs(inputs[1], second_weights));
    return add_products_of_halves(sums, halves, **ones);
#else
    sums = add_products_of_quads(sums, inputs[0], first_weights, ones);
    return add_products_of_quads(sums, inputs[1], second_weights, ones);
#endif
}

#endif
