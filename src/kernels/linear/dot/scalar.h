/* The dot products in plain C. */
#ifndef INGOT_KERNELS_LINEAR_DOT_SCALAR_H
#define INGOT_KERNELS_LINEAR_DOT_SCALAR_H

/* May put LANES rows of the codes in a form of the instruction set's own. */
INGOT_INLINE void dot_prepare_codes(loop_kind loop, unpacked_span *span, size_t lane) {
    (void)loop;
    (void)span;
    (void)lane;
}

static inline uint32_t dot_bytes(dot_operands in, size_t first_quad, size_t quads, size_t i) {
    const int8_t *inputs = in.inputs[token_of(in.shape, i)].codes;
    int32_t sum = 0;
    for (size_t quad = first_quad; quad < first_quad + quads; quad++) {
        uint32_t codes = weight_quad(in, quad, i);
        INGOT_UNROLL
        for (size_t byte = 0; byte < 4; byte++) {
            sum += (uint8_t)(codes >> (8 * byte)) * inputs[4 * quad + byte];
        }
    }
    return (uint32_t)sum;
}

/* Sets the totals to the products over some quads, whose codes have at most `bits` bits. */
INGOT_INLINE void dot_quads(dot_operands in, size_t first_quad, size_t quads, size_t bits,
                            vu32 *totals) {
    (void)bits;
    FOR_BLOCK(in.shape, i) {
        totals[i] = dot_bytes(in, first_quad, quads, i);
    }
}

/* Stores the two runs' scales, each below 2^15, as the span's plane_scales. */
INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    store_plane_scales(scales[0], scales[1], span, lane);
}

/* Adds each run's (product + offset) * scale to the totals. Without its bias a run's product is at
 * most 16 * 12 * 127, so it is whole in its low 16 bits. */
INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    FOR_BLOCK(in.shape, i) {
        for (size_t run = 0; run < 2; run++) {
            int16_t product =
                (int16_t)(dot_bytes(in, run * RUN_QUADS, RUN_QUADS, i) + run_offset(in, run, i));
            totals[i] += (uint32_t)product * row_words(in, in.weights->plane_scales[run], i);
        }
    }
}

#endif
