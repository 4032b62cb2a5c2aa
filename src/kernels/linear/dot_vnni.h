/* AVX-512 VNNI: five instructions for 256 multiply-adds, the scale included. */
#ifndef INGOT_KERNELS_LINEAR_DOT_VNNI_H
#define INGOT_KERNELS_LINEAR_DOT_VNNI_H

INGOT_INLINE vu32 dot_bytes(vu32 total, const run_weights *weights, const int8_t *codes) {
    __m512i sum = (__m512i)total;
    INGOT_UNROLL
    for (size_t i = 0; i < 4; i++) {
        sum = _mm512_dpbusd_epi32(sum, (__m512i)weights->codes[i],
                                  (__m512i)splat_four_codes(codes + 4 * i));
    }
    return (vu32)sum;
}

INGOT_INLINE vu32 dot_prepare_scale(vu32 scale) {
    return scale;
}

/* The scale's high half is zero, which drops the sum's. */
INGOT_INLINE vu32 dot_scaled(vu32 total, const run_weights *weights, const int8_t *codes,
                             uint32_t offset) {
    vu32 sum = dot_bytes(vu32_splat(offset), weights, codes);
    return (vu32)_mm512_dpwssd_epi32((__m512i)total, (__m512i)sum, (__m512i)weights->scale);
}

#endif
