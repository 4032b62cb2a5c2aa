/* Arm: i8mm, dotprod or plain NEON. Both operands of its products are signed, so the codes lose
 * their bias where they have a large one. */
#ifndef INGOT_KERNELS_LINEAR_DOT_NEON_H
#define INGOT_KERNELS_LINEAR_DOT_NEON_H

INGOT_INLINE void dot_prepare_codes(loop_kind loop, unpacked_span *span, size_t lane) {
    uint8_t bias = loop == WHOLE_SCALES ? INGOT_FP4_BIAS : code_bits(loop) == 8 ? 128 : 0;
    INGOT_UNROLL
    for (size_t quad = 0; quad < QUADS; quad += 2) {
        vu32 first = (vu32)((uint8x16_t)vu32_load(&span->codes[quad][lane]) - bias);
        vu32 second = (vu32)((uint8x16_t)vu32_load(&span->codes[quad + 1][lane]) - bias);
#if defined(INGOT_USE_I8MM) /* eight inputs of rows 0 and 1, then the same of rows 2 and 3 */
        vu32_store(&span->codes[quad][lane], vzip1q_u32(first, second));
        vu32_store(&span->codes[quad + 1][lane], vzip2q_u32(first, second));
#else
        vu32_store(&span->codes[quad][lane], first);
        vu32_store(&span->codes[quad + 1][lane], second);
#endif
    }
}

INGOT_INLINE int8x16_t signed_quad(dot_operands in, size_t quad, size_t i) {
    return (int8x16_t)weight_quad(in, quad, i);
}

INGOT_INLINE int8x16_t input_run(dot_operands in, size_t quad, size_t token) {
    return vld1q_s8(in.inputs[token].codes + quad / RUN_QUADS * INGOT_RUN);
}

#if defined(INGOT_USE_I8MM)

/* One instruction takes two rows by two tokens. A lone token pairs with itself. */
INGOT_INLINE void signed_products(dot_operands in, size_t first_quad, size_t quads, vu32 *totals) {
    INGOT_UNROLL
    for (size_t pair = 0; pair < (in.shape.tokens + 1) / 2 * in.shape.vectors; pair++) {
        size_t token = pair / in.shape.vectors * 2;
        size_t partner = in.shape.tokens == 1 ? token : token + 1;
        size_t vector = pair % in.shape.vectors;
        int32x4_t low_rows = vdupq_n_s32(0);
        int32x4_t high_rows = vdupq_n_s32(0);
        INGOT_UNROLL
        for (size_t quad = first_quad; quad < first_quad + quads; quad += 2) {
            int64x2_t own = (int64x2_t)input_run(in, quad, token);
            int64x2_t other = (int64x2_t)input_run(in, quad, partner);
            int8x16_t both = (int8x16_t)(quad % RUN_QUADS == 0 ? vzip1q_s64(own, other)
                                                               : vzip2q_s64(own, other));
            low_rows = vmmlaq_s32(low_rows, signed_quad(in, quad, vector), both);
            high_rows = vmmlaq_s32(high_rows, signed_quad(in, quad + 1, vector), both);
        }
        totals[partner * in.shape.vectors + vector] = (vu32)vuzp2q_s32(low_rows, high_rows);
        totals[token * in.shape.vectors + vector] = (vu32)vuzp1q_s32(low_rows, high_rows);
    }
}

#else

INGOT_INLINE int32x4_t add_run(int32x4_t sum, dot_operands in, size_t quad, size_t i) {
#if defined(INGOT_USE_DOTPROD)
    int8x16_t inputs = input_run(in, quad, token_of(in.shape, i));
    sum = vdotq_laneq_s32(sum, signed_quad(in, quad, i), inputs, 0);
    sum = vdotq_laneq_s32(sum, signed_quad(in, quad + 1, i), inputs, 1);
    sum = vdotq_laneq_s32(sum, signed_quad(in, quad + 2, i), inputs, 2);
    return vdotq_laneq_s32(sum, signed_quad(in, quad + 3, i), inputs, 3);
#else
    /* Two products of at most 128 * 127 fit a half. */
    int32x4_t pairs[2] = {vdupq_n_s32(0), vdupq_n_s32(0)};
    INGOT_UNROLL
    for (size_t q = quad; q < quad + RUN_QUADS; q += 2) {
        int8x16_t weights[2] = {signed_quad(in, q, i), signed_quad(in, q + 1, i)};
        int8x16_t inputs[2] = {(int8x16_t)input_quad(in, q, i),
                               (int8x16_t)input_quad(in, q + 1, i)};
        int16x8_t low = vmull_s8(vget_low_s8(weights[0]), vget_low_s8(inputs[0]));
        int16x8_t high = vmull_high_s8(weights[0], inputs[0]);
        pairs[0] =
            vpadalq_s16(pairs[0], vmlal_s8(low, vget_low_s8(weights[1]), vget_low_s8(inputs[1])));
        pairs[1] = vpadalq_s16(pairs[1], vmlal_high_s8(high, weights[1], inputs[1]));
    }
    return sum + vpaddq_s32(pairs[0], pairs[1]);
#endif
}

INGOT_INLINE void signed_products(dot_operands in, size_t first_quad, size_t quads, vu32 *totals) {
    FOR_BLOCK(in.shape, i) {
        int32x4_t sum = vdupq_n_s32(0);
        INGOT_UNROLL
        for (size_t quad = first_quad; quad < first_quad + quads; quad += RUN_QUADS) {
            sum = add_run(sum, in, quad, i);
        }
        totals[i] = (vu32)sum;
    }
}

#endif

/* Codes of eight bits come only by whole spans. */
INGOT_INLINE void dot_quads(dot_operands in, size_t first_quad, size_t quads, size_t bits,
                            vu32 *totals) {
    signed_products(in, first_quad, quads, totals);
    if (bits == 8) {
        FOR_BLOCK(in.shape, i) {
            totals[i] += (vu32)vcvtq_n_s32_f32(vf32_splat(in.inputs[token_of(in.shape, i)].sum), 7);
        }
    }
}

INGOT_INLINE void dot_prepare_scales(const vu32 scales[2], unpacked_span *span, size_t lane) {
    store_plane_scales(scales[0], scales[1], span, lane);
}

INGOT_INLINE void dot_scaled(dot_operands in, vu32 *totals) {
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 products[MAX_BLOCK];
        signed_products(in, run * RUN_QUADS, RUN_QUADS, products);
        FOR_BLOCK(in.shape, i) {
            totals[i] += products[i] * row_words(in, in.weights->plane_scales[run], i);
        }
    }
}

#endif
