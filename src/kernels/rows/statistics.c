/* The kernels that need a sum or an extreme of a whole row. */
#include "kernels/simd/functions.h"
#include "kernels/variant.h"

/* Runs the statement for each vector of a row. `i` is its first column, and `v` its place among
 * the partial sums. */
#define FOR_PARTS(count, v, i)                                                                     \
    for (size_t start_ = 0; start_ < (count); start_ += SUM_LANES)                                 \
        INGOT_UNROLL                                                                               \
    for (size_t v = 0, i = start_; v < SUM_VECTORS; v++, i += LANES) /* NOLINT */                  \
        if (i < (count))                                             /* NOLINT */

INGOT_INLINE vf32 within(size_t left, vf32 values, float filler) {
    return left >= LANES ? values : vf32_first_lanes((int)left, values, vf32_splat(filler));
}

INGOT_INLINE void splat_parts(vf32 parts[SUM_VECTORS], float value) {
    INGOT_UNROLL
    for (size_t v = 0; v < SUM_VECTORS; v++) {
        parts[v] = vf32_splat(value);
    }
}

/* The largest of sign * x. */
INGOT_INLINE float signed_largest(float sign, const float *row, size_t count) {
    vf32 parts[SUM_VECTORS];
    splat_parts(parts, -__builtin_inff());
    FOR_PARTS(count, v, i) {
        vf32 x = vf32_load_upto(row + i, count - i) * sign;
        parts[v] = vf32_max(within(count - i, x, -__builtin_inff()), parts[v]);
    }
    INGOT_UNROLL
    for (size_t v = 1; v < SUM_VECTORS; v++) {
        parts[0] = vf32_max(parts[0], parts[v]);
    }
    return vf32_largest(parts[0]) + 0.0F; /* of two zeros, the lanes' order would choose */
}

float VARIANT(largest_of)(const float *row, size_t count) {
    return signed_largest(1, row, count);
}

static float sum_of(const float *row, size_t count) {
    vf32 parts[SUM_VECTORS];
    splat_parts(parts, 0);
    FOR_PARTS(count, v, i) {
        parts[v] += vf32_load_upto(row + i, count - i);
    }
    return add_partial_sums(parts);
}

float VARIANT(exponentiate)(const float *row, float largest, float *output, size_t count) {
    vf32 parts[SUM_VECTORS];
    splat_parts(parts, 0);
    FOR_PARTS(count, v, i) {
        vf32 powers = vf32_decay(vf32_load_upto(row + i, count - i) - largest);
        vf32_store_upto(output + i, powers, count - i);
        parts[v] += within(count - i, powers, 0);
    }
    return add_partial_sums(parts);
}

void VARIANT(scale_row)(const float *row, float factor, float *output, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32_store_upto(output + i, vf32_load_upto(row + i, count - i) * factor, count - i);
    }
}

ingot_fault VARIANT(softmax)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_norm_args *args = &any->norm;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        const float *input = args->input + row * args->width;
        float *output = args->output + row * args->width;
        float largest = VARIANT(largest_of)(input, args->width);
        float total = VARIANT(exponentiate)(input, largest, output, args->width);
        VARIANT(scale_row)(output, 1 / total, output, args->width);
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(layer_norm)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_norm_args args = any->norm;
    size_t width = args.width;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args.rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        const float *input = args.input + row * width;
        float *output = args.output + row * width;
        float mean = sum_of(input, width) / (float)width;
        for (size_t i = 0; i < width; i += LANES) {
            vf32_store_upto(output + i, vf32_load_upto(input + i, width - i) - mean, width - i);
        }
        float factor = VARIANT(inverse_rms)(output, width, args.epsilon);
        for (size_t i = 0; i < width; i += LANES) {
            vf32 result = vf32_fma(vf32_load_upto(output + i, width - i) * factor,
                                   vf32_load_upto(args.weight + i, width - i),
                                   vf32_load_upto(args.bias + i, width - i));
            vf32_store_upto(output + i, result, width - i);
        }
    }
    return INGOT_FAULT_NONE;
}

static float reduce_row(ingot_reduction reduction, const float *row, size_t count) {
    if (reduction == INGOT_REDUCTION_MAX) {
        return VARIANT(largest_of)(row, count);
    }
    if (reduction == INGOT_REDUCTION_MIN) {
        return 0 - signed_largest(-1, row, count);
    }
    return sum_of(row, count) / (reduction == INGOT_REDUCTION_MEAN ? (float)count : 1);
}

static vf32 reduce_columns(const ingot_reduce_args *args, const float *input, size_t count) {
    bool wants_largest = args->reduction == INGOT_REDUCTION_MAX;
    bool adds = args->reduction <= INGOT_REDUCTION_MEAN;
    vf32 total = vf32_splat(adds ? 0 : wants_largest ? -__builtin_inff() : __builtin_inff());
    for (size_t i = 0; i < args->length; i++) {
        vf32 x = vf32_load_upto(input + i * args->inner, count);
        total = adds ? total + x : wants_largest ? vf32_max(x, total) : vf32_min(x, total);
    }
    return args->reduction == INGOT_REDUCTION_MEAN ? total / (float)args->length : total;
}

ingot_fault VARIANT(reduce)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_reduce_args *args = &any->reduce;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->outer);
    ingot_range columns = ingot_tile_range(tile.y, INGOT_REDUCE_TILE_COLUMNS, args->inner);
    for (size_t row = rows.first; row < rows.end; row++) {
        const float *input = args->input + row * args->length * args->inner;
        if (args->inner == 1) {
            args->output[row] = reduce_row(args->reduction, input, args->length);
            continue;
        }
        for (size_t i = columns.first; i < columns.end; i += LANES) {
            vf32_store_upto(args->output + row * args->inner + i,
                            reduce_columns(args, input + i, columns.end - i), columns.end - i);
        }
    }
    return INGOT_FAULT_NONE;
}
