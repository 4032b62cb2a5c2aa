/* Elementary functions on vectors. */
#ifndef INGOT_KERNELS_SIMD_FUNCTIONS_H
#define INGOT_KERNELS_SIMD_FUNCTIONS_H

#include "kernels/simd/simd.h"

/* Adding this leaves a float's nearest whole number in its low bits. */
#define ROUNDING_SHIFTER 0x1.8p23F

/* Within a few units in the last place on [-87, 88], to which `x` is clamped; exp(0) is 1. */
INGOT_INLINE vf32 vf32_exp(vf32 x) {
    const float log2_e = 0x1.715476p0F;
    const float ln2_high = 0x1.62e4p-1F;
    const float ln2_low = 0x1.7f7d1cp-20F;
    static const float taylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F};

    /* x = n ln 2 + r, with |r| <= ln 2 / 2 */
    x = vf32_min(vf32_splat(88.0F), vf32_max(vf32_splat(-87.0F), x));
    vf32 shifted = vf32_fma(x, vf32_splat(log2_e), vf32_splat(ROUNDING_SHIFTER));
    vf32 n = shifted - ROUNDING_SHIFTER;
    vf32 r = vf32_fma(n, vf32_splat(-ln2_high), x);
    r = vf32_fma(n, vf32_splat(-ln2_low), r);

    vf32 series = vf32_splat(taylor[0]);
    INGOT_UNROLL
    for (size_t i = 1; i < sizeof taylor / sizeof *taylor; i++) {
        series = vf32_fma(series, r, vf32_splat(taylor[i]));
    }
    return series * vf32_from_bits((vf32_bits(shifted) + 127) << 23);
}

/* 2^x for x <= 0, with a relative error below 3e-7; 2^0 is 1, and x is clamped at -125. */
INGOT_INLINE vf32 vf32_exp2_negative(vf32 x) {
    static const float fit[] = {0.00132647273F, 0.00967151305F, 0.0555073375F,
                                0.240222421F,   0.693146978F,   1.0F};
    x = vf32_max(vf32_splat(-125.0F), x);
    vf32 shifted = x + ROUNDING_SHIFTER;
    vf32 fraction = x - (shifted - ROUNDING_SHIFTER);
    vf32 series = vf32_splat(fit[0]);
    INGOT_UNROLL
    for (size_t i = 1; i < sizeof fit / sizeof *fit; i++) {
        series = vf32_fma(series, fraction, vf32_splat(fit[i]));
    }
    return vf32_from_bits(vf32_bits(series) + (vf32_bits(shifted) << 23));
}

/* exp(x) for x <= 0. It reaches zero, so that what is masked makes no subnormal products. */
INGOT_INLINE vf32 vf32_decay(vf32 x) {
    return vf32_exp2_negative(x * 0x1.715476p0F) - 0x1p-125F;
}

/* NaN stays. */
INGOT_INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) {
    return vf32_min(high, vf32_max(low, x));
}

INGOT_INLINE vf32 vf32_abs(vf32 x) {
    return vf32_from_bits(vf32_bits(x) & 0x7FFFFFFF);
}

INGOT_INLINE vf32 vf32_by_sign(vf32 test, vf32 if_negative, vf32 otherwise) {
    vu32 mask = 0 - (vf32_bits(test) >> 31);
    return vf32_from_bits((vf32_bits(if_negative) & mask) | (vf32_bits(otherwise) & ~mask));
}

/* Near zero the exponential form would cancel, and the series takes over. */
INGOT_INLINE vf32 vf32_tanh(vf32 x) {
    vf32 square = x * x;
    vf32 series = vf32_fma(square, vf32_splat(-17.0F / 315), vf32_splat(2.0F / 15));
    series = vf32_fma(square, series, vf32_splat(-1.0F / 3));
    vf32 far = 1.0F - 2.0F / (vf32_exp(x + x) + 1.0F);
    return vf32_by_sign(square - 0.05F, vf32_fma(square * x, series, x), far);
}

/* max(x, 0) - |x| * P(-|x|), with P the normal distribution. The polynomial fits log2 P on [0, 6];
 * the result is within 2e-7 of the true one, plus its own rounding. */
INGOT_INLINE vf32 vf32_gelu(vf32 x) {
    static const float fit[] = {2.90658671e-5F, -7.32508819e-4F, 7.95432535e-3F, -0.053205818F,
                                -0.458934411F,  -1.15114503F,    -0.999999094F};
    vf32 size = vf32_min(vf32_splat(6), vf32_abs(x));
    vf32 exponent = vf32_splat(fit[0]);
    INGOT_UNROLL
    for (size_t i = 1; i < sizeof fit / sizeof *fit; i++) {
        exponent = vf32_fma(exponent, size, vf32_splat(fit[i]));
    }
    return vf32_fma(-size, vf32_exp2_negative(exponent), vf32_max(vf32_splat(0), x));
}

/* ln(1 + exp(x)) = max(x, 0) + 2 atanh(z), where z = e / (2 + e) and e = exp(-|x|). */
INGOT_INLINE vf32 vf32_softplus(vf32 x) {
    vf32 e = vf32_exp(-vf32_abs(x));
    vf32 z = e / (2.0F + e);
    vf32 series = vf32_splat(2.0F / 15);
    INGOT_UNROLL
    for (int power = 13; power > 0; power -= 2) {
        series = vf32_fma(series, z * z, vf32_splat(2.0F / (float)power));
    }
    return vf32_fma(series, z, vf32_max(vf32_splat(0), x));
}

/* exp is clamped, so without this a hugely negative gate would not give zero. */
INGOT_INLINE vf32 clamp_gate(vf32 x) {
    return vf32_max(vf32_splat(-128.0F), x);
}

INGOT_INLINE vf32 vf32_silu(vf32 x) {
    return clamp_gate(x) / (1.0F + vf32_exp(-x));
}

/* The tanh form, x * (1 + tanh(u)) / 2, which is x / (1 + exp(-2u)). */
INGOT_INLINE vf32 vf32_gelu_tanh(vf32 x) {
    const float root_8_over_pi = 1.5957691216F;
    vf32 slope =
        vf32_fma(x * x, vf32_splat(-0.044715F * root_8_over_pi), vf32_splat(-root_8_over_pi));
    return clamp_gate(x) / (1.0F + vf32_exp(x * slope));
}

#endif
