/* AVX-512 F, BW, DQ and VL. scalar.h defines each function. */
#ifndef INGOT_KERNELS_SIMD_AVX512_H
#define INGOT_KERNELS_SIMD_AVX512_H

#include <immintrin.h>

enum {
    LANES = 16,
    REGISTERS = 32
};

typedef float vf32 __attribute__((vector_size(64)));
typedef uint32_t vu32 __attribute__((vector_size(64)));
typedef int64_t vi64 __attribute__((vector_size(64)));
typedef uint64_t vu64 __attribute__((vector_size(64)));

INGOT_INLINE vf32 vf32_splat(float value) {
    return _mm512_set1_ps(value);
}

INGOT_INLINE vu32 vu32_splat(uint32_t value) {
    return (vu32)_mm512_set1_epi32((int)value);
}

INGOT_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm512_fmadd_ps(a, b, c);
}

INGOT_INLINE vf32 vf32_min(vf32 a, vf32 b) {
    return _mm512_min_ps(a, b);
}

INGOT_INLINE vf32 vf32_max(vf32 a, vf32 b) {
    return _mm512_max_ps(a, b);
}

INGOT_INLINE vu32 vu32_max(vu32 a, vu32 b) {
    return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

INGOT_INLINE vu32 vu32_clamp(vu32 x, vu32 low, vu32 high) {
    return (vu32)_mm512_min_epi32(_mm512_max_epi32((__m512i)x, (__m512i)low), (__m512i)high);
}

INGOT_INLINE vi64 multiply_even_words(vu32 a, vu32 b) {
    return (vi64)_mm512_mul_epi32((__m512i)a, (__m512i)b);
}

INGOT_INLINE float vf32_largest(vf32 vector) {
    return _mm512_reduce_max_ps(vector);
}

INGOT_INLINE uint32_t vu32_largest(vu32 vector) {
    return _mm512_reduce_max_epu32((__m512i)vector);
}

INGOT_INLINE uint32_t vu32_sum(vu32 vector) {
    return (uint32_t)_mm512_reduce_add_epi32((__m512i)vector);
}

INGOT_INLINE bool vf32_any_above(vf32 a, vf32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ) != 0;
}

INGOT_INLINE vf32 vf32_first_lanes(int count, vf32 a, vf32 b) {
    __m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    return _mm512_mask_mov_ps(b, _mm512_cmpgt_epi32_mask(_mm512_set1_epi32(count), lanes), a);
}

INGOT_INLINE vf32 vf32_from_signed(vu32 words) {
    typedef int32_t vi32 __attribute__((vector_size(64)));
    return __builtin_convertvector((vi32)words, vf32);
}

INGOT_INLINE vf32 vf32_load_f16(const uint16_t *halves) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)halves));
}

INGOT_INLINE void vf32_store_f16(uint16_t *halves, vf32 vector) {
    _mm256_storeu_si256((void *)halves, _mm512_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
}

INGOT_INLINE vu32 vu32_load_u16(const uint16_t *halves) {
    return (vu32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)halves));
}

INGOT_INLINE vu32 vu32_load_u8(const uint8_t *bytes) {
    return (vu32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bytes));
}

INGOT_INLINE void vu32_store_i8(int8_t *bytes, vu32 words) {
    _mm_storeu_si128((void *)bytes, _mm512_cvtsepi32_epi8((__m512i)words));
}

INGOT_INLINE void vu32_store_low_bytes(uint8_t *bytes, vu32 words) {
    typedef uint8_t vu8 __attribute__((vector_size(LANES)));
    vu8 lows = __builtin_convertvector(words, vu8);
    __builtin_memcpy(bytes, &lows, sizeof lows);
}

INGOT_INLINE vu32 vu32_lookup_bytes(const uint8_t table[16], vu32 indices) {
    __m512i tables = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (vu32)_mm512_shuffle_epi8(tables, (__m512i)indices);
}

/* For linear/dot/madd.h and product/quads.h. */

INGOT_INLINE vu32 multiply_byte_pairs(vu32 unsigned_bytes, vu32 signed_bytes) {
    return (vu32)_mm512_maddubs_epi16((__m512i)unsigned_bytes, (__m512i)signed_bytes);
}

/* A bit for each lane. */
INGOT_INLINE uint32_t nonzero_lanes(vu32 words) {
    return _mm512_test_epi32_mask((__m512i)words, (__m512i)words);
}

INGOT_INLINE vu32 add_halves(vu32 a, vu32 b) {
    return (vu32)_mm512_add_epi16((__m512i)a, (__m512i)b);
}

INGOT_INLINE vu32 multiply_half_pairs(vu32 a, vu32 b) {
    return (vu32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

#if defined(INGOT_USE_VNNI)

INGOT_INLINE vu32 add_byte_products(vu32 sum, vu32 unsigned_bytes, vu32 signed_bytes) {
    return (vu32)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)unsigned_bytes, (__m512i)signed_bytes);
}

INGOT_INLINE vu32 add_half_products(vu32 sum, vu32 a, vu32 b) {
    return (vu32)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

/* The low half of `low`, and the low half of `high` above it. */
INGOT_INLINE vu32 join_low_halves(vu32 low, vu32 high) {
    __m512i sources = _mm512_set4_epi32(0x0D0C0D0C, 0x09080908, 0x05040504, 0x01000100);
    return (vu32)_mm512_mask_shuffle_epi8((__m512i)low, 0xCCCCCCCCCCCCCCCC, (__m512i)high, sources);
}

#endif

#endif
