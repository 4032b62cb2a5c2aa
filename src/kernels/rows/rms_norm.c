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

float VARIANT(inverse_rms)(const float *values, size_t count, float epsilon) {
    return 1.0F / __builtin_sqrtf(sum_of_squares(values, count) / (float)count + epsilon);
}

void VARIANT(normalize)(const float *input, float factor, const float *weight, float *output,
                        size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32 x = vf32_load_upto(input + i, count - i) * factor;
        vf32_store_upto(output + i, x * vf32_load_upto(weight + i, count - i), count - i);
    }
}

static void normalize_row(const ingot_rms_norm_args *args, size_t row) {
    const ingot_rows *output = &args->output;
    const float *input = args->input + row * output->width;
    float factor = VARIANT(inverse_rms)(input, output->width, args->epsilon);
    if (output->type != INGOT_TYPE_I8) {
        VARIANT(normalize)(input, factor, args->weight, ingot_row_at(output, row), output->width);
        if (output->type != INGOT_TYPE_F32) {
            VARIANT(store_whole_row)(output, row, ingot_row_at(output, row));
        }
        return;
    }
    for (size_t column = 0; column < output->width; column += INGOT_MAX_GROUP) {
        _Alignas(64) float normalized[INGOT_MAX_GROUP];
        size_t count = ingot_min(INGOT_MAX_GROUP, output->width - column);
        VARIANT(normalize)(input + column, factor, args->weight + column, normalized, count);
        VARIANT(store_row)(output, row, column, normalized, count);
    }
}

ingot_fault VARIANT(rms_norm)(const ingot_kernel_args *any, ingot_tile tile) {
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, any->rms_norm.rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        normalize_row(&any->rms_norm, row);
    }
    return INGOT_FAULT_NONE;
}
