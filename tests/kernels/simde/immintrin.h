/* Stands in for the compiler's <immintrin.h>, so that the x86 kernels run on any processor through
 * SIMDe. The rest of this file is what SIMDe 0.7.4 lacks or rounds differently. */
#ifndef INGOT_TESTS_KERNELS_SIMDE_IMMINTRIN_H
#define INGOT_TESTS_KERNELS_SIMDE_IMMINTRIN_H

#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE /* keeps the unrolled kernels quick to compile */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>

#include "tiles.h"

#include <math.h>

/* AVX-VNNI is another encoding of the same instructions. */
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

/* SIMDe's portable FMA rounds twice. */
#define DEFINE_FMA(name, vector)                                                                   \
    static __attribute__((noinline, unused)) vector name(vector a, vector b, vector c) {           \
        for (size_t i = 0; i < sizeof a / sizeof(float); i++) {                                    \
            c[i] = fmaf(a[i], b[i], c[i]);                                                         \
        }                                                                                          \
        return c;                                                                                  \
    }
DEFINE_FMA(fused_256, __m256)
DEFINE_FMA(fused_512, __m512)
#undef _mm256_fmadd_ps
#undef _mm512_fmadd_ps
#define _mm256_fmadd_ps fused_256
#define _mm512_fmadd_ps fused_512

/* SIMDe's alias has the wrong number of arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

typedef uint8_t sixteen_u8 __attribute__((vector_size(16)));
typedef uint16_t sixteen_u16 __attribute__((vector_size(32)));
typedef uint32_t sixteen_u32 __attribute__((vector_size(64)));

#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu8_epi32(bytes) __builtin_convertvector((sixteen_u8)(bytes), sixteen_u32)
#define _mm512_cvtepu16_epi32(halves) __builtin_convertvector((sixteen_u16)(halves), sixteen_u32)

/* The 512-bit conversions, as two of 256 bits. */
typedef union halves_256 {
    __m256i whole;
    __m128i parts[2];
} halves_256;

typedef union floats_512 {
    __m512 whole;
    __m256 parts[2];
} floats_512;

static inline __m512 widen_halves(__m256i halves) {
    halves_256 in = {halves};
    floats_512 out = {.parts = {_mm256_cvtph_ps(in.parts[0]), _mm256_cvtph_ps(in.parts[1])}};
    return out.whole;
}

static inline __m256i narrow_floats(__m512 floats) {
    floats_512 in = {floats};
    halves_256 out = {.parts = {_mm256_cvtps_ph(in.parts[0], _MM_FROUND_TO_NEAREST_INT),
                                _mm256_cvtps_ph(in.parts[1], _MM_FROUND_TO_NEAREST_INT)}};
    return out.whole;
}

#undef _mm512_cvtph_ps
#undef _mm512_cvtps_ph
#define _mm512_cvtph_ps widen_halves
#define _mm512_cvtps_ph(floats, rounding) narrow_floats(floats)

static inline float largest_float(__m512 lanes) {
    float largest = lanes[0];
    for (size_t i = 1; i < 16; i++) {
        largest = lanes[i] > largest ? lanes[i] : largest;
    }
    return largest;
}

static inline uint32_t largest_word(sixteen_u32 lanes) {
    uint32_t largest = 0;
    for (size_t i = 0; i < 16; i++) {
        largest = lanes[i] > largest ? lanes[i] : largest;
    }
    return largest;
}

static inline uint32_t sum_of_words(sixteen_u32 lanes) {
    uint32_t sum = 0;
    for (size_t i = 0; i < 16; i++) {
        sum += lanes[i];
    }
    return sum;
}

#undef _mm512_reduce_max_ps
#undef _mm512_reduce_max_epu32
#undef _mm512_reduce_add_epi32
#define _mm512_reduce_max_ps largest_float
#define _mm512_reduce_max_epu32(lanes) largest_word((sixteen_u32)(lanes))
#define _mm512_reduce_add_epi32(lanes) sum_of_words((sixteen_u32)(lanes))

#endif
