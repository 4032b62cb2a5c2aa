/* Vectors of LANES floats (vf32) or 32-bit words (vu32). C's operators work on them, lane by lane.
 * scalar.h documents what each instruction set provides. */
#ifndef INGOT_KERNELS_SIMD_SIMD_H
#define INGOT_KERNELS_SIMD_SIMD_H

#include "dtype/minifloat.h"
#include "ingot/core.h"

/* For templates: arguments that are constant at the call shape the code, and keep arrays of
 * vectors in registers. */
#define INGOT_INLINE static inline __attribute__((always_inline))
#if defined(INGOT_ROLLED_LOOPS) /* for builds that only check, which then compile much sooner */
#define INGOT_UNROLL
#else
#define INGOT_UNROLL _Pragma("GCC unroll 32")
#endif

#if defined(INGOT_USE_AVX512)
#include "kernels/simd/avx512.h"
#elif defined(INGOT_USE_AVX2)
#include "kernels/simd/avx2.h"
#elif defined(INGOT_USE_NEON)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/scalar.h"
#endif

INGOT_INLINE vf32 vf32_load(const void *address) {
    vf32 vector;
    __builtin_memcpy(&vector, address, sizeof vector);
    return vector;
}

INGOT_INLINE vu32 vu32_load(const void *address) {
    vu32 vector;
    __builtin_memcpy(&vector, address, sizeof vector);
    return vector;
}

INGOT_INLINE void vf32_store(void *address, vf32 vector) {
    __builtin_memcpy(address, &vector, sizeof vector);
}

INGOT_INLINE void vu32_store(void *address, vu32 vector) {
    __builtin_memcpy(address, &vector, sizeof vector);
}

INGOT_INLINE vu32 vf32_bits(vf32 vector) {
    return vu32_load(&vector);
}

INGOT_INLINE vf32 vf32_from_bits(vu32 bits) {
    return vf32_load(&bits);
}

/* From F32, F16 or BF16 elements. */
INGOT_INLINE vf32 vf32_load_as(ingot_type type, const void *elements, size_t index) {
    if (type == INGOT_TYPE_F32) {
        return vf32_load((const float *)elements + index);
    }
    const uint16_t *halves = (const uint16_t *)elements + index;
    return type == INGOT_TYPE_F16 ? vf32_load_f16(halves)
                                  : vf32_from_bits(vu32_load_u16(halves) << 16);
}

/* The compiler may regroup integer sums. In an unrolled block that keeps every product alive, and
 * they spill; it cannot see through this. */
INGOT_INLINE vu32 keep_order(vu32 vector) {
#if defined(__AVX2__)
    __asm__("" : "+v"(vector));
#endif
    return vector;
}

/* These two touch only the first `count` lanes' memory; the other lanes load as zero. */
INGOT_INLINE vf32 vf32_load_upto(const float *address, size_t count) {
    if (count >= LANES) {
        return vf32_load(address);
    }
    float lanes[LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        lanes[i] = address[i];
    }
    return vf32_load(lanes);
}

INGOT_INLINE void vf32_store_upto(float *address, vf32 vector, size_t count) {
    if (count >= LANES) {
        vf32_store(address, vector);
        return;
    }
    float lanes[LANES];
    vf32_store(lanes, vector);
    for (size_t i = 0; i < count; i++) {
        address[i] = lanes[i];
    }
}

/* Long sums are kept as this many partial sums whatever LANES is, so that every instruction set
 * adds in the same order. */
enum {
    SUM_LANES = 16,
    SUM_VECTORS = SUM_LANES / LANES
};

INGOT_INLINE float add_partial_sums(const vf32 partial[SUM_VECTORS]) {
    float sums[SUM_LANES];
    for (size_t i = 0; i < SUM_VECTORS; i++) {
        vf32_store(&sums[i * LANES], partial[i]);
    }
    INGOT_UNROLL
    for (size_t half = SUM_LANES / 2; half > 0; half /= 2) {
        for (size_t i = 0; i < half; i++) {
            sums[i] += sums[i + half];
        }
    }
    return sums[0];
}

#endif
