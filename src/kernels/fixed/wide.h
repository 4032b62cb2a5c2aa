/* Totals of 64 bits, one for each lane of a vu32. They are signed, and wrap around. */
#ifndef INGOT_KERNELS_FIXED_WIDE_H
#define INGOT_KERNELS_FIXED_WIDE_H

#include "kernels/simd/simd.h"

#if defined(HAS_ONE_LANE)

typedef uint64_t wide;

INGOT_INLINE wide wide_of(vu32 low, vu32 high) {
    return (wide)high << 32 | low;
}

INGOT_INLINE wide add_product(wide totals, vu32 a, vu32 b) {
    return totals + (wide)multiply_even_words(a, b);
}

INGOT_INLINE wide add_multiple(wide totals, vu32 a, uint32_t factor) {
    return add_product(totals, a, factor);
}

/* The low 32 bits of the result. */
INGOT_INLINE vu32 shift_down(wide totals, vu32 shifts) {
    return (vu32)((int64_t)totals >> shifts);
}

INGOT_INLINE vu32 shift_and_saturate(wide totals, size_t shift, int32_t limit) {
    int64_t shifted = (int64_t)totals >> shift;
    return (vu32)(shifted > limit ? limit : shifted < -limit ? -limit : shifted);
}

INGOT_INLINE uint64_t sum_lanes(wide totals) {
    return totals;
}

#else

/* The even lanes and the odd ones, as the multiplier yields them. */
typedef struct wide {
    vu64 even;
    vu64 odd;
} wide;

INGOT_INLINE vu32 odd_words(vu32 words) {
    return (vu32)((vu64)words >> 32);
}

INGOT_INLINE vu64 join_words(vu64 low, vu64 high) {
    return (low & UINT32_MAX) | high << 32;
}

INGOT_INLINE wide wide_of(vu32 low, vu32 high) {
    return (wide){join_words((vu64)low, (vu64)high),
                  join_words((vu64)odd_words(low), (vu64)odd_words(high))};
}

INGOT_INLINE wide add_product(wide totals, vu32 a, vu32 b) {
    return (wide){totals.even + (vu64)multiply_even_words(a, b),
                  totals.odd + (vu64)multiply_even_words(odd_words(a), odd_words(b))};
}

INGOT_INLINE wide add_multiple(wide totals, vu32 a, uint32_t factor) {
    return (wide){totals.even + (vu64)multiply_even_words(a, vu32_splat(factor)),
                  totals.odd + (vu64)multiply_even_words(odd_words(a), vu32_splat(factor))};
}

INGOT_INLINE vu32 shift_down(wide totals, vu32 shifts) {
    return (vu32)join_words((vu64)((vi64)totals.even >> (vi64)((vu64)shifts & UINT32_MAX)),
                            (vu64)((vi64)totals.odd >> (vi64)odd_words(shifts)));
}

INGOT_INLINE vu64 saturate_half(vi64 x, int64_t limit) {
    vi64 is_above = x > limit;
    vi64 is_below = x < -limit;
    return (vu64)((x & ~(is_above | is_below)) | (is_above & limit) | (is_below & -limit));
}

INGOT_INLINE vu32 shift_and_saturate(wide totals, size_t shift, int32_t limit) {
    return (vu32)join_words(saturate_half((vi64)totals.even >> (int64_t)shift, limit),
                            saturate_half((vi64)totals.odd >> (int64_t)shift, limit));
}

INGOT_INLINE uint64_t sum_lanes(wide totals) {
    uint64_t sum = 0;
    for (size_t i = 0; i < LANES / 2; i++) {
        sum += totals.even[i] + totals.odd[i];
    }
    return sum;
}

#endif

INGOT_INLINE wide wide_zero(void) {
    return wide_of(vu32_splat(0), vu32_splat(0));
}

#endif
