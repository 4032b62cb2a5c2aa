/* Conversions of the narrow float formats. Inline and free of libc, so kernels can use them. */
#ifndef INGOT_DTYPE_MINIFLOAT_H
#define INGOT_DTYPE_MINIFLOAT_H

#include <stdint.h>

#define INGOT_F16_MAX 65504.0F

static inline uint32_t ingot_f32_bits(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ingot_f32_from_bits(uint32_t bits) {
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* To nearest, ties to even, for magnitudes below 2^22: the sum has no room for a fraction. */
static inline float ingot_round_even(float value) {
    return (value + 0x1.8p23F) - 0x1.8p23F;
}

static inline float ingot_f16_to_f32(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7FFF;
    if (magnitude < 0x0400) { /* subnormal */
        return ingot_f32_from_bits(sign | ingot_f32_bits((float)magnitude * 0x1p-24F));
    }
    uint32_t rebias = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
    return ingot_f32_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

/* Rounds to nearest even; overflows to infinity. */
static inline uint16_t ingot_f32_to_f16(float value) {
    uint32_t sign = (ingot_f32_bits(value) >> 16) & 0x8000;
    uint32_t magnitude = ingot_f32_bits(value) & 0x7FFFFFFF;
    if (magnitude >= ingot_f32_bits(65536.0F)) {
        return (uint16_t)(sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00));
    }
    if (magnitude < ingot_f32_bits(0x1p-14F)) { /* subnormal */
        float steps = ingot_round_even(ingot_f32_from_bits(magnitude) * 0x1p24F);
        return (uint16_t)(sign | (uint32_t)steps);
    }
    uint32_t rounded = magnitude + 0x0FFF + ((magnitude >> 13) & 1);
    return (uint16_t)(sign | ((rounded - ((127U - 15U) << 23)) >> 13));
}

static inline float ingot_bf16_to_f32(uint16_t half) {
    return ingot_f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t ingot_f32_to_bf16(float value) {
    uint32_t bits = ingot_f32_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000) {
        return (uint16_t)((bits >> 16) | 0x0040); /* rounding must not turn NaN into infinity */
    }
    return (uint16_t)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

/* Unsigned E4M3, the block scale of NVFP4. Every value is a whole number of 2^-9. */
#define INGOT_E4M3_UNIT 0x1p-9F
#define INGOT_E4M3_MAX 448.0F
enum {
    INGOT_E4M3_MAX_CODE = 0x7E
};

/* The value in units of 2^-9. As in GGUF, the NaN code reads as zero. */
static inline uint32_t ingot_e4m3_units(uint8_t code) {
    uint32_t exponent = (code >> 3) & 15;
    uint32_t mantissa = code & 7;
    if (code == 0x7F) {
        return 0;
    }
    return exponent == 0 ? mantissa : (8 + mantissa) << (exponent - 1);
}

static inline float ingot_e4m3_to_f32(uint8_t code) {
    return (float)ingot_e4m3_units(code) * INGOT_E4M3_UNIT;
}

/* Rounds a value that is not negative to nearest even; saturates at 448. */
static inline uint8_t ingot_f32_to_e4m3(float value) {
    if (!(value < INGOT_E4M3_MAX)) {
        return INGOT_E4M3_MAX_CODE;
    }
    if (value < 0x1p-6F) { /* subnormal */
        return (uint8_t)ingot_round_even(value / INGOT_E4M3_UNIT);
    }
    uint32_t bits = ingot_f32_bits(value);
    uint32_t rounded = bits + 0x7FFFF + ((bits >> 20) & 1);
    return (uint8_t)((rounded >> 20) - ((127 - 7) << 3));
}

/* Signed E4M3, the element of FP8. Its fields, moved into a half, are worth this much less. */
#define INGOT_FP8_PER_HALF 256.0F

/* The NaN codes read as 480, as if they were numbers; loading a checkpoint refuses them. */
static inline float ingot_fp8_to_f32(uint8_t code) {
    return ingot_f16_to_f32((uint16_t)((code & 0x80) << 8 | (code & 0x7F) << 7)) *
           INGOT_FP8_PER_HALF;
}

/* E8M0, the scale of the MX formats: 2^(code - 127). Its NaN reads as infinity. */
enum {
    INGOT_E8M0_NAN = 0xFF
};

static inline float ingot_e8m0_to_f32(uint8_t code) {
    return ingot_f32_from_bits(code == 0 ? 1U << 22 : (uint32_t)code << 23);
}

/* E2M1, the element of NVFP4: twice its value, which is a whole number. */
#define INGOT_E2M1_MAX 6.0F
#define INGOT_E2M1_DOUBLED 0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12

static inline int ingot_e2m1_doubled(unsigned code) {
    static const int8_t doubled[16] = {INGOT_E2M1_DOUBLED};
    return doubled[code & 15];
}

/* Of one of E2M1's own values. Zero gets no sign. */
static inline unsigned ingot_e2m1_code(float level) {
    static const uint8_t code_of_doubled[13] = {0, 1, 2, 3, 4, 0, 5, 0, 6, 0, 0, 0, 7};
    return level < 0 ? code_of_doubled[(int)(-2 * level)] | 8U : code_of_doubled[(int)(2 * level)];
}

/* The nearest E2M1 magnitude, ties to the even code. Adding 2^22 times the value's binade leaves
 * it one mantissa bit; below 1 the spacing stays that of [1, 2). Integer comparisons of the bits
 * let the compiler vectorize the loops around this. */
static inline float ingot_round_to_e2m1(float magnitude) {
    int32_t bits = (int32_t)ingot_f32_bits(magnitude);
    int32_t six = (int32_t)ingot_f32_bits(INGOT_E2M1_MAX);
    int32_t one = (int32_t)ingot_f32_bits(1.0F);
    bits = bits < six ? bits : six;
    int32_t binade = (bits > one ? bits : one) & 0x7F800000;
    float shifter = ingot_f32_from_bits((uint32_t)binade + (22U << 23));
    return (ingot_f32_from_bits((uint32_t)bits) + shifter) - shifter;
}

#endif
