/* AVX2, FMA and F16C. scalar.h defines each function. */
#ifndef INGOT_KERNELS_SIMD_AVX2_H
#define INGOT_KERNELS_SIMD_AVX2_H

#include <immintrin.h>

enum {
    LANES = 8,
    REGISTERS = 16
};

typedef float vf32 __attribute__((vector_size(32)));
typedef uint32_t vu32 __attribute__((vector_size(32)));
typedef int64_t vi64 __attribute__((vector_size(32)));
typedef uint64_t vu64 __attribute__((vector_size(32)));

INGOT_INLINE vf32 vf32_splat(float value) {
    return _mm256_set1_ps(value);
}

INGOT_INLINE vu32 vu32_splat(uint32_t value) {
    return (vu32)_mm256_set1_epi32((int)value);
}

INGOT_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
    return _mm256_fmadd_ps(a, b, c);
}

INGOT_INLINE vf32 vf32_min(vf32 a, vf32 b) {
    return _mm256_min_ps(a, b);
}

INGOT_INLINE vf32 vf32_max(vf32 a, vf32 b) {
    return _mm256_max_ps(a, b);
}

INGOT_INLINE vu32 vu32_max(vu32 a, vu32 b) {
    return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

/* Each lane's partner at a distance of 4, 2 and 1: the three rounds of a reduction. */
#define PARTNERS_4(vector) __builtin_shufflevector(vector, vector, 4, 5, 6, 7, 0, 1, 2, 3)
#define PARTNERS_2(vector) __builtin_shufflevector(vector, vector, 2, 3, 0, 1, 6, 7, 4, 5)
#define PARTNERS_1(vector) __builtin_shufflevector(vector, vector, 1, 0, 3, 2, 5, 4, 7, 6)

INGOT_INLINE vu32 vu32_clamp(vu32 x, vu32 low, vu32 high) {
    return (vu32)_mm256_min_epi32(_mm256_max_epi32((__m256i)x, (__m256i)low), (__m256i)high);
}

INGOT_INLINE vi64 multiply_even_words(vu32 a, vu32 b) {
    return (vi64)_mm256_mul_epi32((__m256i)a, (__m256i)b);
}

INGOT_INLINE float vf32_largest(vf32 vector) {
    vector = vf32_max(vector, PARTNERS_4(vector));
    vector = vf32_max(vector, PARTNERS_2(vector));
    return vf32_max(vector, PARTNERS_1(vector))[0];
}

INGOT_INLINE uint32_t vu32_largest(vu32 vector) {
    vector = vu32_max(vector, PARTNERS_4(vector));
    vector = vu32_max(vector, PARTNERS_2(vector));
    return vu32_max(vector, PARTNERS_1(vector))[0];
}

INGOT_INLINE uint32_t vu32_sum(vu32 vector) {
    vector += PARTNERS_4(vector);
    vector += PARTNERS_2(vector);
    return (vector + PARTNERS_1(vector))[0];
}

INGOT_INLINE bool vf32_any_above(vf32 a, vf32 b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ)) != 0;
}

INGOT_INLINE vf32 vf32_first_lanes(int count, vf32 a, vf32 b) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_blendv_ps(b, a, (vf32)_mm256_cmpgt_epi32(_mm256_set1_epi32(count), lanes));
}

INGOT_INLINE vf32 vf32_from_signed(vu32 words) {
    return _mm256_cvtepi32_ps((__m256i)words);
}

INGOT_INLINE vf32 vf32_load_f16(const uint16_t *halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)halves));
}

INGOT_INLINE void vf32_store_f16(uint16_t *halves, vf32 vector) {
    _mm_storeu_si128((void *)halves, _mm256_cvtps_ph(vector, _MM_FROUND_TO_NEAREST_INT));
}

INGOT_INLINE vu32 vu32_load_u16(const uint16_t *halves) {
    return (vu32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)halves));
}

INGOT_INLINE vu32 vu32_load_u8(const uint8_t *bytes) {
    return (vu32)_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes));
}

INGOT_INLINE void vu32_store_i8(int8_t *bytes, vu32 words) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)words),
                                     _mm256_extracti128_si256((__m256i)words, 1));
    _mm_storeu_si64(bytes, _mm_packs_epi16(halves, halves));
}

INGOT_INLINE void vu32_store_low_bytes(uint8_t *bytes, vu32 words) {
    __m256i lows = _mm256_shuffle_epi8((__m256i)words, _mm256_set1_epi32(0x0C080400));
    _mm_storeu_si64(
        bytes, _mm_unpacklo_epi32(_mm256_castsi256_si128(lows), _mm256_extracti128_si256(lows, 1)));
}

/* The same for two vectors, with `addend` added to each byte. */
#define HAS_PAIRED_STORE
INGOT_INLINE void store_low_bytes_of_two(uint8_t *bytes, vu32 first, vu32 second, uint8_t addend) {
    __m256i both = _mm256_blend_epi16((__m256i)first, (__m256i)(second << 16), 0xAA);
    __m256i lows = _mm256_shuffle_epi8(both, _mm256_set1_epi64x(0x0E0A06020C080400));
    __m128i in_order =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(lows), _mm256_extracti128_si256(lows, 1));
    _mm_storeu_si128((void *)bytes, _mm_add_epi8(in_order, _mm_set1_epi8((char)addend)));
}

INGOT_INLINE vu32 vu32_lookup_bytes(const uint8_t table[16], vu32 indices) {
    __m256i tables = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (vu32)_mm256_shuffle_epi8(tables, (__m256i)indices);
}

/* For linear/dot/madd.h and product/quads.h. */

INGOT_INLINE vu32 multiply_byte_pairs(vu32 unsigned_bytes, vu32 signed_bytes) {
    return (vu32)_mm256_maddubs_epi16((__m256i)unsigned_bytes, (__m256i)signed_bytes);
}

/* A bit for each lane. */
INGOT_INLINE uint32_t nonzero_lanes(vu32 words) {
    return (uint32_t)_mm256_movemask_ps((vf32)(words == 0)) ^ 0xFF;
}

INGOT_INLINE vu32 add_halves(vu32 a, vu32 b) {
    return (vu32)_mm256_add_epi16((__m256i)a, (__m256i)b);
}

INGOT_INLINE vu32 multiply_half_pairs(vu32 a, vu32 b) {
    return (vu32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

#if defined(INGOT_USE_VNNI)

INGOT_INLINE vu32 add_byte_products(vu32 sum, vu32 unsigned_bytes, vu32 signed_bytes) {
    return (vu32)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)unsigned_bytes,
                                         (__m256i)signed_bytes);
}

INGOT_INLINE vu32 add_half_products(vu32 sum, vu32 a, vu32 b) {
    return (vu32)_mm256_dpwssd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}

#endif

#endif
