/* The arithmetic of one activation group against a block of tokens and rows: two inner loops, which
 * every block format shares.
 *
 * Integer totals are exact, and they become floats at the same places in the same order whatever
 * the block's size, so decode, prefill and every instruction set agree to the bit. */
#ifndef INGOT_KERNELS_LINEAR_GROUP_H
#define INGOT_KERNELS_LINEAR_GROUP_H

#include "kernels/linear/dot/dot.h"

/* With whole scales a group is one integer total. Otherwise each run or span is a total of its own,
 * and adds scale * sum(code * x) + min * sum(x) to a float. */
typedef struct group_sums {
    vu32 totals[MAX_BLOCK];
    vf32 floats[MAX_BLOCK];
} group_sums;

INGOT_INLINE void begin_group(block_shape shape, group_sums *group) {
    FOR_BLOCK(shape, i) {
        group->totals[i] = vu32_splat(0);
        group->floats[i] = vf32_splat(0);
    }
}

/* The block's total `i` is of the whole span or of its run `part`, and so is `input_sum`. */
INGOT_INLINE void add_total(dot_operands in, size_t part, float input_sum, size_t i,
                            group_sums *group) {
    size_t lane = in.lane + lane_of(in.shape, i);
    vf32 scale = vf32_load(&in.weights->scales[part][lane]);
    vf32 min = vf32_load(&in.weights->mins[part][lane]);
    vf32 sum = vf32_fma(vf32_from_signed(group->totals[i]), scale, group->floats[i]);
    group->floats[i] = vf32_fma(vf32_splat(input_sum), min, sum);
}

INGOT_INLINE void add_span(loop_kind loop, dot_operands in, group_sums *group) {
    if (loop == WHOLE_SCALES) {
        dot_scaled(in, group->totals);
        return;
    }
    const size_t parts = scales_by_run(loop) ? 2 : 1;
    INGOT_UNROLL
    for (size_t part = 0; part < parts; part++) {
        dot_quads(in, part * RUN_QUADS, QUADS / parts, code_bits(loop), group->totals);
        FOR_BLOCK(in.shape, i) {
            const ingot_quantized_span *input = &in.inputs[token_of(in.shape, i)];
            add_total(in, part, parts == 2 ? input->run_sums[part] : input->sum, i, group);
        }
    }
}

/* Adds the group, times its activation scales, to sums [tokens, INGOT_PANEL_ROWS]. A later plane
 * is rare, and the branch keeps its factor from taking the multipliers' time. */
INGOT_INLINE void end_group(loop_kind loop, block_shape shape, const group_sums *group,
                            const ingot_quantized_span *inputs, uint32_t plane, float *sums) {
    vf32 values[MAX_BLOCK];
    FOR_BLOCK(shape, i) {
        values[i] = loop == WHOLE_SCALES ? vf32_from_signed(group->totals[i]) : group->floats[i];
    }
    if (loop == WHOLE_SCALES && plane > 0) {
        FOR_BLOCK(shape, i) {
            values[i] *= (float)(1U << (plane * PLANE_BITS));
        }
    }
    FOR_BLOCK(shape, i) {
        vf32 scale = vf32_splat(inputs[token_of(shape, i)].scale);
        float *sum = sums + token_of(shape, i) * INGOT_PANEL_ROWS + lane_of(shape, i);
        vf32_store(sum, vf32_fma(values[i], scale, vf32_load(sum)));
    }
}

/* Readies LANES rows of an unpacked span for the dot products. Whole scales give their bits
 * [plane * PLANE_BITS, + PLANE_BITS); later planes find the codes ready. */
INGOT_INLINE void prepare_rows(loop_kind loop, uint32_t plane, unpacked_span *span, size_t lane) {
    if (plane == 0) {
        dot_prepare_codes(loop, span, lane);
    }
    if (loop == WHOLE_SCALES) {
        vu32 scales[2];
        INGOT_UNROLL
        for (size_t run = 0; run < 2; run++) {
            vu32 whole = vu32_load(&span->whole_scales[run][lane]);
            scales[run] = (whole >> (plane * PLANE_BITS)) & ((1U << PLANE_BITS) - 1);
        }
        dot_prepare_scales(scales, span, lane);
    }
}

#endif
