/* With n elements of sum S, an element's deviation is taken as n x - S and the variance as
 * n sum(x^2) - S^2. Both are whole numbers, and the factors of n cancel. */
#include "kernels/fixed/rounding.h"

static uint32_t square_root(uint64_t number) {
    uint32_t root = 0;
    for (uint32_t bit = 1U << 30; bit != 0; bit >>= 1) {
        uint64_t trial = root | bit;
        root = trial * trial <= number ? (uint32_t)trial : root;
    }
    return root;
}

/* Multiplying a deviation by this standardizes it. */
typedef struct inverse {
    uint32_t multiplier;
    uint32_t shift;
} inverse;

static inverse invert_deviation(const ingot_fixed_layer_norm_args *args, uint64_t variance) {
    const uint32_t top = 60;
    uint64_t epsilon = (uint64_t)(uint32_t)args->epsilon.high << 32 | (uint32_t)args->epsilon.low;
    uint64_t square = ((variance > 0 ? variance : 1) << args->fraction) + epsilon;
    uint32_t shift = top - INGOT_DEVIATION_BITS - (uint32_t)args->fraction / 2;
    for (; square >> top == 0; square <<= 2) {
        shift--;
    }
    return (inverse){(uint32_t)((UINT64_C(1) << top) / square_root(square)), shift};
}

ingot_fault VARIANT(fixed_layer_norm)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_layer_norm_args args = any->fixed_layer_norm;
    const size_t width = args.width;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args.rows);
    for (size_t start = rows.first * width; start < rows.end * width; start += width) {
        vu32 sums = vu32_splat(0);
        wide squares = wide_zero();
        for (size_t i = 0; i < width; i += LANES) {
            vu32 steps = load_steps_of(args.input.codes, args.input.data, start + i, width - i);
            steps = keep_first(width - i, steps);
            sums += steps;
            squares = add_product(squares, steps, steps);
        }
        int64_t sum = (int32_t)vu32_sum(sums);
        inverse factor =
            invert_deviation(&args, sum_lanes(squares) * width - (uint64_t)(sum * sum));
        for (size_t i = 0; i < width; i += LANES) {
            vu32 steps = load_steps_of(args.input.codes, args.input.data, start + i, width - i);
            wide deviations = add_multiple(wide_zero(), steps * (uint32_t)width - (uint32_t)sum,
                                           factor.multiplier);
            vu32 codes = rescale(scaling_of_columns(args.scalings, i),
                                 shift_down(deviations, vu32_splat(factor.shift)));
            store_codes(args.output, start + i, codes, width - i);
        }
    }
    return INGOT_FAULT_NONE;
}
