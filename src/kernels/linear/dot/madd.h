/* AVX2, and AVX-512 without VNNI. Products are summed in the two 16-bit halves of a word for as
 * long as they cannot overflow, and one multiply then both scales the halves and joins them. */
#ifndef INGOT_KERNELS_LINEAR_DOT_MADD_H
#define INGOT_KERNELS_LINEAR_DOT_MADD_H

#define DOT_IN_HALVES

/* Whole bytes would saturate even one multiply, so their nibbles go separately. */
INGOT_INLINE void dot_prepare_codes(loop_kind loop, unpacked_span *span, size_t lane) {
    if (code_bits(loop) == 8) {
        INGOT_UNROLL
        for (size_t quad = 0; quad < QUADS; quad++) {
            vu32 codes = vu32_load(&span->codes[quad][lane]);
            vu32_store(&span->codes[quad][lane], codes & 0x0F0F0F0F);
            vu32_store(&span->codes[QUADS + quad][lane], (codes >> 4) & 0x0F0F0F0F);
        }
    }
}

/* With `adding`, the halves are not cleared first. Quads from QUADS on are high nibbles. */
INGOT_INLINE void sum_in_halves(dot_operands in, size_t first_quad, size_t quads, bool adding,
                                vu32 *halves) {
    INGOT_UNROLL
    for (size_t quad = first_quad; quad < first_quad + quads; quad++) {
        FOR_BLOCK(in.shape, i) {
            vu32 pairs =
                multiply_byte_pairs(weight_quad(in, quad, i), input_quad(in, quad % QUADS, i));
            halves[i] =
                keep_order(adding || quad > first_quad ? add_halves(halves[i], pairs) : pairs);
        }
    }
}

INGOT_INLINE void dot_quads(dot_operands in, size_t first_quad, size_t quads, size_t bits,
                            vu32 *totals) {
    const size_t chain = bits == 8 ? QUADS : ingot_min(quads, 128 >> bits);
    const size_t passes = bits == 8 ? 2 : quads / chain;
    INGOT_UNROLL
    for (size_t pass = 0; pass < passes; pass++) {
        vu32 halves[MAX_BLOCK];
        sum_in_halves(in, first_quad + pass * chain, chain, false, halves);
        FOR_BLOCK(in.shape, i) {
            vu32 worth = vu32_splat(bits == 8 && pass == 1 ? 0x00100010 : 0x00010001);
            vu32 sum = multiply_half_pairs(halves[i], worth);
            totals[i] = pass == 0 ? sum : totals[i] + sum;
        }
        __asm__("" : "+r"(in.inputs)); /* loading the inputs again is cheaper than keeping them */
    }
}

INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    store_plane_scales(scales[0] | scales[0] << 16, scales[1] | scales[1] << 16, span, lane);
}

INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 halves[MAX_BLOCK];
        FOR_BLOCK(in.shape, i) {
            halves[i] = run_offset(in, run, i);
        }
        sum_in_halves(in, run * RUN_QUADS, RUN_QUADS, true, halves);
        FOR_BLOCK(in.shape, i) {
            totals[i] = keep_order(
                totals[i] +
                multiply_half_pairs(halves[i], row_words(in, in.weights->plane_scales[run], i)));
        }
    }
}

#endif
