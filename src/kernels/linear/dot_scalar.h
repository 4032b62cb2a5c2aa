#ifndef INGOT_KERNELS_LINEAR_DOT_SCALAR_H
#define INGOT_KERNELS_LINEAR_DOT_SCALAR_H

/* total + the dot product, for weights of any size. */
static inline vu32 dot_bytes(vu32 total, const run_weights *weights, const int8_t *codes) {
    const uint8_t *bytes = (const uint8_t *)weights->codes;
    int32_t sum = 0;
    for (size_t i = 0; i < INGOT_RUN; i++) {
        sum += bytes[i] * codes[i];
    }
    return total + (uint32_t)sum;
}

/* Puts a scale below 2^15 in the form that dot_scaled takes. */
INGOT_INLINE vu32 dot_prepare_scale(vu32 scale) {
    return scale;
}

/* total + (the dot product + offset) * scale, for weights of at most 2 * INGOT_SMALL_BIAS. Without
 * the bias a run's sum is at most 16 * 12 * 127, so it is whole in its low 16 bits. */
INGOT_INLINE vu32 dot_scaled(vu32 total, const run_weights *weights, const int8_t *codes,
                             uint32_t offset) {
    int16_t sum = (int16_t)dot_bytes(offset, weights, codes);
    return total + (uint32_t)sum * weights->scale;
}

#endif
