/* Vectors of one lane, in plain C. These define what the other instruction sets compute. */
#ifndef INGOT_KERNELS_SIMD_SCALAR_H
#define INGOT_KERNELS_SIMD_SCALAR_H

#define HAS_ONE_LANE 1

enum {
    LANES = 1,
    REGISTERS = 16
};

typedef float vf32;
typedef uint32_t vu32;
typedef int64_t vi64; /* these two have a lane for each even one of a vu32 */
typedef uint64_t vu64;

INGOT_INLINE vf32 vf32_splat(float value) {
    return value;
}

INGOT_INLINE vu32 vu32_splat(uint32_t value) {
    return value;
}

/* a * b + c, rounded once. */
static inline vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
#if defined(__FP_FAST_FMAF)
    return __builtin_fmaf(a, b, c);
#else
    /* The product is exact in double. Rounding the sum twice goes wrong only if the first rounding
     * lands midway between two floats, which needs 28 zero bits; then step towards the true sum. */
    double product = (double)a * b;
    double sum = product + c;
    uint64_t bits;
    __builtin_memcpy(&bits, &sum, sizeof bits);
    if ((bits & 0x0FFFFFFF) == 0) {
        double c_part = sum - product;
        double error = (product - (sum - c_part)) + (c - c_part);
        bits += error * sum > 0;
        bits -= error * sum < 0;
        __builtin_memcpy(&sum, &bits, sizeof sum);
    }
    return (float)sum;
#endif
}

/* Both give `b` if either is NaN. */
INGOT_INLINE vf32 vf32_min(vf32 a, vf32 b) {
    return a < b ? a : b;
}

INGOT_INLINE vf32 vf32_max(vf32 a, vf32 b) {
    return a > b ? a : b;
}

INGOT_INLINE vu32 vu32_max(vu32 a, vu32 b) {
    return a > b ? a : b;
}

/* Reads all three as signed. */
INGOT_INLINE vu32 vu32_clamp(vu32 x, vu32 low, vu32 high) {
    return (int32_t)x < (int32_t)low ? low : (int32_t)x > (int32_t)high ? high : x;
}

/* The whole products of the even lanes, read as signed. */
INGOT_INLINE vi64 multiply_even_words(vu32 a, vu32 b) {
    return (int64_t)(int32_t)a * (int32_t)b;
}

/* Reductions across the lanes. */
INGOT_INLINE float vf32_largest(vf32 vector) {
    return vector;
}

INGOT_INLINE uint32_t vu32_largest(vu32 vector) {
    return vector;
}

INGOT_INLINE uint32_t vu32_sum(vu32 vector) {
    return vector;
}

INGOT_INLINE bool vf32_any_above(vf32 a, vf32 b) {
    return a > b;
}

/* The first `count` lanes of `a` and the rest of `b`. `count` may lie outside [0, LANES]. */
INGOT_INLINE vf32 vf32_first_lanes(int count, vf32 a, vf32 b) {
    return count > 0 ? a : b;
}

/* Reads the words as signed. */
INGOT_INLINE vf32 vf32_from_signed(vu32 words) {
    return (float)(int32_t)words;
}

INGOT_INLINE vf32 vf32_load_f16(const uint16_t *halves) {
    return ingot_f16_to_f32(*halves);
}

INGOT_INLINE void vf32_store_f16(uint16_t *halves, vf32 vector) {
    *halves = ingot_f32_to_f16(vector);
}

INGOT_INLINE vu32 vu32_load_u16(const uint16_t *halves) {
    return *halves;
}

INGOT_INLINE vu32 vu32_load_u8(const uint8_t *bytes) {
    return *bytes;
}

/* Each word, read as signed, is in [-128, 127]. */
INGOT_INLINE void vu32_store_i8(int8_t *bytes, vu32 words) {
    *bytes = (int8_t)words;
}

INGOT_INLINE void vu32_store_low_bytes(uint8_t *bytes, vu32 words) {
    *bytes = (uint8_t)words;
}

/* Replaces each byte, which is below 16, by its entry in the table. */
INGOT_INLINE vu32 vu32_lookup_bytes(const uint8_t table[16], vu32 indices) {
    vu32 entries = 0;
    INGOT_UNROLL
    for (unsigned shift = 0; shift < 32; shift += 8) {
        entries |= (uint32_t)table[(indices >> shift) & 15] << shift;
    }
    return entries;
}

#endif
