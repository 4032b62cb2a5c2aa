/* Arm NEON. scalar.h defines each function. */
#ifndef INGOT_KERNELS_SIMD_NEON_H
#define INGOT_KERNELS_SIMD_NEON_H

#include <arm_neon.h>

enum {
    LANES = 4,
    REGISTERS = 32
};

typedef float32x4_t vf32;
typedef uint32x4_t vu32;
typedef int64x2_t vi64;
typedef uint64x2_t vu64;

INGOT_INLINE vf32 vf32_splat(float value) {
    return vdupq_n_f32(value);
}

INGOT_INLINE vu32 vu32_splat(uint32_t value) {
    return vdupq_n_u32(value);
}

INGOT_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
    return vfmaq_f32(c, a, b);
}

/* Not fmin and fmax, which treat NaN and the zeros otherwise. */
INGOT_INLINE vf32 vf32_min(vf32 a, vf32 b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

INGOT_INLINE vf32 vf32_max(vf32 a, vf32 b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

INGOT_INLINE vu32 vu32_max(vu32 a, vu32 b) {
    return vmaxq_u32(a, b);
}

INGOT_INLINE vu32 vu32_clamp(vu32 x, vu32 low, vu32 high) {
    return (vu32)vminq_s32(vmaxq_s32((int32x4_t)x, (int32x4_t)low), (int32x4_t)high);
}

INGOT_INLINE vi64 multiply_even_words(vu32 a, vu32 b) {
    return vmull_s32(vmovn_s64((vi64)a), vmovn_s64((vi64)b));
}

INGOT_INLINE float vf32_largest(vf32 vector) {
    return vmaxvq_f32(vector);
}

INGOT_INLINE uint32_t vu32_largest(vu32 vector) {
    return vmaxvq_u32(vector);
}

INGOT_INLINE uint32_t vu32_sum(vu32 vector) {
    return vaddvq_u32(vector);
}

INGOT_INLINE bool vf32_any_above(vf32 a, vf32 b) {
    return vmaxvq_u32(vcgtq_f32(a, b)) != 0;
}

INGOT_INLINE vf32 vf32_first_lanes(int count, vf32 a, vf32 b) {
    int32x4_t lanes = {0, 1, 2, 3};
    return vbslq_f32(vcltq_s32(lanes, vdupq_n_s32(count)), a, b);
}

INGOT_INLINE vf32 vf32_from_signed(vu32 words) {
    return vcvtq_f32_s32((int32x4_t)words);
}

INGOT_INLINE vf32 vf32_load_f16(const uint16_t *halves) {
    return vcvt_f32_f16((float16x4_t)vld1_u16(halves));
}

INGOT_INLINE void vf32_store_f16(uint16_t *halves, vf32 vector) {
    vst1_u16(halves, (uint16x4_t)vcvt_f16_f32(vector));
}

INGOT_INLINE vu32 vu32_load_u16(const uint16_t *halves) {
    return vmovl_u16(vld1_u16(halves));
}

INGOT_INLINE vu32 vu32_load_u8(const uint8_t *bytes) {
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(word))));
}

INGOT_INLINE void vu32_store_i8(int8_t *bytes, vu32 words) {
    uint16x4_t halves = vmovn_u32(words);
    uint32_t word = vget_lane_u32((uint32x2_t)vmovn_u16(vcombine_u16(halves, halves)), 0);
    __builtin_memcpy(bytes, &word, sizeof word);
}

INGOT_INLINE void vu32_store_low_bytes(uint8_t *bytes, vu32 words) {
    vu32_store_i8((int8_t *)bytes, words);
}

INGOT_INLINE vu32 vu32_lookup_bytes(const uint8_t table[16], vu32 indices) {
    return (vu32)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)indices);
}

#endif
