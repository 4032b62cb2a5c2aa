#include "kernels/variant.h"

static float sum_of_squares(const float *values, size_t count) {
    vf32 partial[SUM_VECTORS] = {0};
    for (size_t i = 0; i < count; i += SUM_LANES) {
        INGOT_UNROLL
        for (size_t v = 0; v < SUM_VECTORS; v++) {
            size_t at = ingot_min(i + v * LANES, count);
            vf32 x = vf32_load_upto(values + at, count - at);
            partial[v] = vf32_fma(x, x, partial[v]);
        }
    }
    return add_partial_sums(partial);
}

ingot_fault VARIANT(rms_norm)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_rms_norm_args *args = &any->rms_norm;
    size_t width = args->output.width;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        const float *input = args->input + row * width;
        float mean_square = sum_of_squares(input, width) / (float)width;
        float factor = 1.0F / __builtin_sqrtf(mean_square + args->epsilon);

        for (size_t column = 0; column < width; column += INGOT_MAX_GROUP) {
            _Alignas(64) float normalized[INGOT_MAX_GROUP];
            size_t count = ingot_min(INGOT_MAX_GROUP, width - column);
            for (size_t i = 0; i < count; i += LANES) {
                vf32 x = vf32_load_upto(input + column + i, count - i);
                vf32 weight = vf32_load_upto(args->weight + column + i, count - i);
                vf32_store(normalized + i, x * factor * weight);
            }
            VARIANT(store_row)(&args->output, row, column, normalized, count);
        }
    }
    return INGOT_FAULT_NONE;
}
