/* AVX-512 VNNI and AVX-VNNI: one instruction for a quad. */
#ifndef INGOT_KERNELS_LINEAR_DOT_VNNI_H
#define INGOT_KERNELS_LINEAR_DOT_VNNI_H

INGOT_INLINE void dot_prepare_codes(loop_kind loop, unpacked_span *span, size_t lane) {
    (void)loop;
    (void)span;
    (void)lane;
}

INGOT_INLINE void add_quads(dot_operands in, size_t first_quad, size_t quads, vu32 *sums) {
    INGOT_UNROLL
    for (size_t quad = first_quad; quad < first_quad + quads; quad++) {
        FOR_BLOCK(in.shape, i) {
            sums[i] = add_byte_products(sums[i], weight_quad(in, quad, i), input_quad(in, quad, i));
        }
    }
}

INGOT_INLINE void dot_quads(dot_operands in, size_t first_quad, size_t quads, size_t bits,
                            vu32 *totals) {
    (void)bits;
    FOR_BLOCK(in.shape, i) {
        totals[i] = vu32_splat(0);
    }
    add_quads(in, first_quad, quads, totals);
}

/* In dot_scaled, a run's product is in the low half of each word. */
#if defined(INGOT_USE_AVX512)

/* There are registers enough to join both runs' products, and scale them with one multiply. */
INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    vu32_store(&span->plane_scales[0][lane], scales[0] | scales[1] << 16);
}

INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    vu32 products[2][MAX_BLOCK];
    FOR_BLOCK(in.shape, i) {
        products[0][i] = run_offset(in, 0, i);
        products[1][i] = run_offset(in, 1, i);
    }
    INGOT_UNROLL
    for (size_t quad = 0; quad < RUN_QUADS; quad++) { /* in turns, for more independent sums */
        add_quads(in, quad, 1, products[0]);
        add_quads(in, RUN_QUADS + quad, 1, products[1]);
    }
    FOR_BLOCK(in.shape, i) {
        totals[i] = add_half_products(totals[i], join_low_halves(products[0][i], products[1][i]),
                                      row_words(in, in.weights->plane_scales[0], i));
    }
}

#else

/* A scale's high half is zero, which drops the product's. */
INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    store_plane_scales(scales[0], scales[1], span, lane);
}

INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 products[MAX_BLOCK];
        FOR_BLOCK(in.shape, i) {
            products[i] = run_offset(in, run, i);
        }
        add_quads(in, run * RUN_QUADS, RUN_QUADS, products);
        FOR_BLOCK(in.shape, i) {
            totals[i] = add_half_products(totals[i], products[i],
                                          row_words(in, in.weights->plane_scales[run], i));
        }
    }
}

#endif

#endif
