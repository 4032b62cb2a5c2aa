/* Weights in NVFP4.
 *
 * Twice an element is a whole number, and so is a row's every scale once the row's smallest power
 * of two is moved into its multiplier. A group of 128 inputs is then summed exactly in integers,
 * scales included, and becomes a float once.
 *
 * The totals have room for 13 bits of scale, which covers a row whose scales span 10 binades. A
 * panel with a wider row takes a second pass, or plane, for the bits above. */
#include "dtype/blocks.h"
#include "kernels/linear/dot.h"
#include "kernels/linear/formats.h"

typedef ingot_nvfp4_span packed_span;

enum {
    PLANE_BITS = 13,
    BIAS = INGOT_SMALL_BIAS
};

_Static_assert((1LL << PLANE_BITS) * INGOT_MAX_GROUP * 12 * 127 <= INT32_MAX, "totals fit");

/* ingot_e4m3_units(code) is a mantissa below 16, shifted left by this. */
static unsigned shift_of_scale(uint8_t code) {
    unsigned exponent = (code >> 3) & 15;
    return exponent == 0 ? 0 : exponent - 1;
}

static unsigned least_shift(const ingot_nvfp4_block *blocks, size_t count) {
    unsigned least = shift_of_scale(INGOT_E4M3_MAX_CODE);
    for (size_t i = 0; i < count * INGOT_NVFP4_RUNS; i++) {
        uint8_t code = blocks[i / INGOT_NVFP4_RUNS].scales[i % INGOT_NVFP4_RUNS];
        if (shift_of_scale(code) < least && ingot_e4m3_units(code) != 0) {
            least = shift_of_scale(code);
        }
    }
    return least;
}

static void write_row(ingot_panel *panel, size_t lane, size_t depth, const void *matrix,
                      size_t row) {
    size_t block_count = depth / INGOT_NVFP4_BLOCK;
    const ingot_nvfp4_block *blocks = (const ingot_nvfp4_block *)matrix + row * block_count;
    unsigned row_shift = least_shift(blocks, block_count);
    panel->multipliers[lane] *= 0.5F * INGOT_E4M3_UNIT * (float)(1U << row_shift);

    packed_span *spans = (packed_span *)panel->weights;
    for (size_t run = 0; run < depth / INGOT_RUN; run++) {
        const ingot_nvfp4_block *block = &blocks[run / INGOT_NVFP4_RUNS];
        const uint8_t *codes = block->codes[run % INGOT_NVFP4_RUNS];
        packed_span *span = &spans[run / 2];
        __builtin_memcpy(&span->codes[run % 2][0][lane], codes, 4);
        __builtin_memcpy(&span->codes[run % 2][1][lane], codes + 4, 4);

        uint8_t code = block->scales[run % INGOT_NVFP4_RUNS];
        uint32_t units = ingot_e4m3_units(code);
        if (units != 0) {
            unsigned shift = shift_of_scale(code);
            span->scales[run % 2][lane] = (uint8_t)((shift - row_shift) << 4 | units >> shift);
        }
        if (units >> row_shift >> PLANE_BITS != 0) {
            panel->planes = 2;
        }
    }
}

static void read_row(const ingot_panel *panel, size_t lane, size_t depth, float *values) {
    const packed_span *spans = (const packed_span *)panel->weights;
    for (size_t k = 0; k < depth; k++) {
        const packed_span *span = &spans[k / INGOT_SPAN];
        size_t run = k / INGOT_RUN % 2;
        uint32_t code = span->codes[run][k / 4 % 2][lane] >> (k % 4 * 8 + k / 8 % 2 * 4);
        uint8_t scale = span->scales[run][lane];
        values[k] = (float)ingot_e2m1_doubled(code) * (float)((scale & 15) << (scale >> 4));
    }
}

INGOT_INLINE vu32 whole_scales(const packed_span *span, size_t run, size_t lane) {
    vu32 bytes = vu32_load_u8(&span->scales[run][lane]);
    return (bytes & 15) << (bytes >> 4);
}

INGOT_INLINE run_weights unpack_run(const packed_span *span, size_t run, size_t lane,
                                    unsigned plane) {
    static const uint8_t biased[16] = {
        BIAS, BIAS + 1, BIAS + 2, BIAS + 3, BIAS + 4, BIAS + 6, BIAS + 8, BIAS + 12,
        BIAS, BIAS - 1, BIAS - 2, BIAS - 3, BIAS - 4, BIAS - 6, BIAS - 8, BIAS - 12,
    };
    run_weights weights;
    INGOT_UNROLL
    for (size_t half = 0; half < 2; half++) {
        vu32 nibbles = vu32_load(&span->codes[run][half][lane]);
        weights.codes[half] = vu32_lookup_bytes(biased, nibbles & 0x0F0F0F0F);
        weights.codes[2 + half] = vu32_lookup_bytes(biased, (nibbles >> 4) & 0x0F0F0F0F);
    }
    vu32 scales = whole_scales(span, run, lane) >> vu32_splat(plane * PLANE_BITS);
    weights.scale = dot_prepare_scale(scales & ((1U << PLANE_BITS) - 1));
    return weights;
}

static void expand(const ingot_panel *panel, ingot_range range, float *values) {
    const packed_span *spans = (const packed_span *)panel->weights;
    for (size_t k = range.first; k < range.end; k += INGOT_RUN) {
        const packed_span *span = &spans[k / INGOT_SPAN];
        size_t run = k / INGOT_RUN % 2;
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            run_weights weights = unpack_run(span, run, lane, 0);
            vf32 scales = vf32_from_signed(whole_scales(span, run, lane));
            expand_run(&weights, BIAS, scales,
                       values + (k - range.first) * INGOT_PANEL_ROWS + lane);
        }
    }
}

const weight_format VARIANT(format_nvfp4) = {write_row, read_row, expand};

INGOT_INLINE vu32 add_run(vu32 total, const run_weights *weights, const ingot_quantized_span *input,
                          size_t run) {
    return dot_scaled(total, weights, input->codes + run * INGOT_RUN, input->run_offsets[run]);
}

INGOT_INLINE size_t segment_spans(size_t group) {
    return group / INGOT_SPAN;
}

INGOT_INLINE vf32 add_segment(vf32 sum, vu32 total, const run_weights *weights,
                              const ingot_quantized_span *input, unsigned plane) {
    (void)weights;
    float scale = plane == 0 ? input->scale : input->scale * (1 << PLANE_BITS);
    return vf32_fma(vf32_from_signed(total), vf32_splat(scale), sum);
}

#include "kernels/linear/int8_loops.h"

ingot_fault VARIANT(linear_nvfp4_a8)(const ingot_kernel_args *any, ingot_tile tile) {
    return multiply_int8(&any->linear, tile);
}
