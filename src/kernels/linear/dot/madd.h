/* AVX2, and AVX-512 without VNNI. Products are summed in the two 16-bit halves of a word for as
 * long as they cannot overflow, and one multiply then both scales the halves and joins them. */
#ifndef INGOT_KERNELS_LINEAR_DOT_MADD_H
#define INGOT_KERNELS_LINEAR_DOT_MADD_H

/* Of the bits `mask << shift` of each code. With `adding`, the halves are not cleared first. */
INGOT_INLINE void sum_in_halves(dot_operands in, size_t first_quad, size_t quads, uint32_t shift,
                                uint32_t mask, bool adding, vu32 *halves) {
    INGOT_UNROLL
    for (size_t quad = first_quad; quad < first_quad + quads; quad++) {
        FOR_BLOCK(in.tokens, i) {
            vu32 pairs = multiply_byte_pairs((weight_quad(in, quad, i) >> shift) & mask,
                                             input_quad(in, quad, i));
            halves[i] =
                keep_order(adding || quad > first_quad ? add_halves(halves[i], pairs) : pairs);
        }
    }
}

INGOT_INLINE void dot_quads(dot_operands in, size_t first_quad, size_t quads, size_t bits,
                            vu32 *totals) {
    /* Whole bytes would saturate even one multiply, so their nibbles go separately. */
    const bool by_nibble = bits == 8;
    const size_t chain = by_nibble ? quads : ingot_min(quads, 128 >> bits);
    const size_t passes = by_nibble ? 2 : quads / chain;
    INGOT_UNROLL
    for (size_t pass = 0; pass < passes; pass++) {
        vu32 halves[MAX_BLOCK];
        uint32_t shift = by_nibble ? 4 * pass : 0;
        sum_in_halves(in, first_quad + (by_nibble ? 0 : pass * chain), chain, shift,
                      by_nibble ? 0x0F0F0F0F : 0xFFFFFFFF, false, halves);
        FOR_BLOCK(in.tokens, i) {
            vu32 sum = multiply_half_pairs(halves[i], vu32_splat(0x00010001U << shift));
            totals[i] = pass == 0 ? sum : totals[i] + sum;
        }
    }
}

INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    vu32_store(&span->plane_scales[0][lane], scales[0] | scales[0] << 16);
    vu32_store(&span->plane_scales[1][lane], scales[1] | scales[1] << 16);
}

INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 halves[MAX_BLOCK];
        FOR_BLOCK(in.tokens, i) {
            halves[i] = run_offset(in, run, i);
        }
        sum_in_halves(in, run * RUN_QUADS, RUN_QUADS, 0, 0xFFFFFFFF, true, halves);
        FOR_BLOCK(in.tokens, i) {
            totals[i] = keep_order(
                totals[i] +
                multiply_half_pairs(halves[i], row_words(in, in.weights->plane_scales[run], i)));
        }
    }
}

#endif
