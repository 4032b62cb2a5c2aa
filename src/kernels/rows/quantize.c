/* Quantizing activations to int8, inside a producer or as a step of its own. */
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

/* Compared as integers, so that a NaN wins and reaches the results through the scale. */
static float largest_magnitude(const float *values, size_t count) {
    vu32 largest = vu32_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        largest = vu32_max(largest, vu32_load(values + i) & 0x7FFFFFFF);
    }
    return ingot_f32_from_bits(vu32_largest(largest));
}

/* Returns the sum of the run's codes. */
INGOT_INLINE uint32_t quantize_run(const float *values, float inverse_scale, int8_t *codes) {
    vu32 sums = vu32_splat(0);
    for (size_t i = 0; i < INGOT_RUN; i += LANES) {
        vf32 shifted = vf32_load(values + i) * inverse_scale + ROUNDING_SHIFTER;
        vu32 words = vf32_bits(shifted) - ingot_f32_bits(ROUNDING_SHIFTER);
        vu32_store_i8(codes + i, words);
        sums += words;
    }
    return vu32_sum(sums);
}

static void quantize_group(const float *values, size_t count, ingot_quantized_span *span) {
    float peak = largest_magnitude(values, count);
    float inverse_scale = peak > 0x1p-100F ? 127.0F / peak : 0.0F;
    for (size_t i = 0; i < count; i += INGOT_SPAN, span += INGOT_TOKEN_BLOCK) {
        uint32_t first = quantize_run(values + i, inverse_scale, span->codes);
        uint32_t second =
            quantize_run(values + i + INGOT_RUN, inverse_scale, span->codes + INGOT_RUN);
        span->run_offsets[0] = -(first * INGOT_SMALL_BIAS) & 0xFFFF;
        span->run_offsets[1] = -(second * INGOT_SMALL_BIAS) & 0xFFFF;
        span->span_offset = -((first + second) * INGOT_BYTE_BIAS);
        span->scale = peak / 127.0F;
    }
}

void VARIANT(store_row)(const ingot_rows *rows, size_t token, size_t column, const float *values,
                        size_t count) {
    if (rows->group == 0) {
        float *row = (float *)rows->data + token * rows->width + column;
        for (size_t i = 0; i < count; i += LANES) {
            vf32_store_upto(row + i, vf32_load_upto(values + i, count - i), count - i);
        }
        return;
    }
    for (size_t i = 0; i < count; i += rows->group) {
        quantize_group(values + i, ingot_min(rows->group, count - i),
                       ingot_span_at(rows, token, (column + i) / INGOT_SPAN));
    }
}

ingot_fault VARIANT(quantize)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_quantize_args *args = &any->quantize;
    size_t width = args->output.width;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        VARIANT(store_row)(&args->output, row, 0, args->input + row * width, width);
    }
    return INGOT_FAULT_NONE;
}
