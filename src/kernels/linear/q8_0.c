/* Weights in Q8_0. A block is a span, and its F16 scale ends the integer total there. */
#include "dtype/blocks.h"
#include "kernels/linear/dot.h"
#include "kernels/linear/formats.h"

typedef ingot_q8_0_span packed_span;

static void write_row(ingot_panel *panel, size_t lane, size_t depth, const void *matrix,
                      size_t row) {
    size_t count = depth / INGOT_Q8_0_BLOCK;
    const ingot_q8_0_block *blocks = (const ingot_q8_0_block *)matrix + row * count;
    packed_span *spans = (packed_span *)panel->weights;
    for (size_t block = 0; block < count; block++) {
        spans[block].scales[lane] = ingot_load_u16(blocks[block].scale);
        for (size_t i = 0; i < 8; i++) {
            uint32_t word;
            __builtin_memcpy(&word, blocks[block].codes + 4 * i, sizeof word);
            spans[block].codes[i / 4][i % 4][lane] = word ^ 0x80808080; /* adds the bias */
        }
    }
}

static void read_row(const ingot_panel *panel, size_t lane, size_t depth, float *values) {
    const packed_span *span = (const packed_span *)panel->weights;
    for (size_t k = 0; k < depth; k += INGOT_SPAN, span++) {
        float scale = ingot_f16_to_f32(span->scales[lane]);
        INGOT_UNROLL
        for (size_t i = 0; i < INGOT_SPAN; i++) {
            int biased = (uint8_t)(span->codes[i / 16][i / 4 % 4][lane] >> (i % 4 * 8));
            values[k + i] = (float)(biased - INGOT_BYTE_BIAS) * scale;
        }
    }
}

INGOT_INLINE run_weights unpack_run(const packed_span *span, size_t run, size_t lane,
                                    unsigned plane) {
    (void)plane;
    run_weights weights;
    INGOT_UNROLL
    for (size_t i = 0; i < 4; i++) {
        weights.codes[i] = vu32_load(&span->codes[run][i][lane]);
    }
    weights.scale = vf32_bits(vf32_load_f16(&span->scales[lane]));
    return weights;
}

static void expand(const ingot_panel *panel, ingot_range range, float *values) {
    const packed_span *spans = (const packed_span *)panel->weights;
    for (size_t k = range.first; k < range.end; k += INGOT_RUN) {
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            run_weights weights = unpack_run(&spans[k / INGOT_SPAN], k / INGOT_RUN % 2, lane, 0);
            expand_run(&weights, INGOT_BYTE_BIAS, vf32_from_bits(weights.scale),
                       values + (k - range.first) * INGOT_PANEL_ROWS + lane);
        }
    }
}

const weight_format VARIANT(format_q8_0) = {write_row, read_row, expand};

INGOT_INLINE vu32 add_run(vu32 total, const run_weights *weights, const ingot_quantized_span *input,
                          size_t run) {
    vu32 start = run == 0 ? vu32_splat(input->span_offset) : total;
    return dot_bytes(start, weights, input->codes + run * INGOT_RUN);
}

INGOT_INLINE size_t segment_spans(size_t group) {
    (void)group;
    return 1;
}

INGOT_INLINE vf32 add_segment(vf32 sum, vu32 total, const run_weights *weights,
                              const ingot_quantized_span *input, unsigned plane) {
    (void)plane;
    return vf32_fma(vf32_from_signed(total), vf32_from_bits(weights->scale) * input->scale, sum);
}

#include "kernels/linear/int8_loops.h"

ingot_fault VARIANT(linear_q8_0_a8)(const ingot_kernel_args *any, ingot_tile tile) {
    return multiply_int8(&any->linear, tile);
}
