/* The product of two activations, as in attention. Two codes of 16 bits leave no room in 32, so
 * every product is summed in 64. */
#include "kernels/fixed/rounding.h"

enum {
    ROWS = LANES == 1 ? 2 : REGISTERS / 4,
    STRETCH = LANES == 1 ? 32 : 256
};

typedef struct row_steps {
    uint32_t steps[ROWS][STRETCH];
    size_t first; /* in the depth; SIZE_MAX before any is loaded */
} row_steps;

/* The rows past the last repeat it. */
static void load_rows(const ingot_fixed_matmul_args *args, ingot_range rows, ingot_range stretch,
                      row_steps *loaded) {
    const ingot_fixed_operand left = args->operands[0];
    for (size_t row = 0; row < ROWS; row++) {
        size_t start = ingot_min(rows.first + row, rows.end - 1) * args->depth;
        for (size_t k = stretch.first; k < stretch.end; k += LANES) {
            vu32_store(&loaded->steps[row][k - stretch.first],
                       load_steps_of(left.codes, left.data, start + k, stretch.end - k));
        }
    }
    loaded->first = stretch.first;
}

/* `count` columns, which is constant at the call where it is a whole vector. */
INGOT_INLINE void multiply_rows(const ingot_fixed_matmul_args *args, size_t matrix,
                                ingot_range rows, size_t column, size_t count, row_steps *loaded) {
    const ingot_fixed_operand right = args->operands[1];
    const size_t start = matrix * args->depth * args->columns + column;
    wide totals[ROWS];
    INGOT_UNROLL
    for (size_t row = 0; row < ROWS; row++) {
        totals[row] = wide_zero();
    }
    for (size_t first = 0; first < args->depth; first += STRETCH) {
        ingot_range stretch = {first, ingot_min(first + STRETCH, args->depth)};
        if (loaded->first != first) {
            load_rows(args, rows, stretch, loaded);
        }
        for (size_t k = first; k < stretch.end; k++) {
            vu32 factors = load_steps_of(right.codes, right.data, start + k * args->columns, count);
            INGOT_UNROLL
            for (size_t row = 0; row < ROWS; row++) {
                totals[row] = add_multiple(totals[row], factors, loaded->steps[row][k - first]);
            }
        }
    }
    vu32 narrowed[ROWS];
    INGOT_UNROLL
    for (size_t row = 0; row < ROWS; row++) {
        narrowed[row] = narrow(args->narrowing, totals[row]);
    }
    scaling by = scaling_of_all(&args->scaling);
    for (size_t row = rows.first; row < rows.end; row++) {
        store_codes(args->output, row * args->columns + column,
                    rescale(by, narrowed[row - rows.first]), count);
    }
}

ingot_fault VARIANT(fixed_matmul)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_matmul_args *args = &any->fixed_matmul;
    ingot_range all = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    size_t above = tile.y * args->rows;
    row_steps loaded;
    for (size_t first = all.first; first < all.end; first += ROWS) {
        ingot_range rows = {above + first, above + ingot_min(first + ROWS, all.end)};
        loaded.first = SIZE_MAX;
        size_t column = 0;
        for (; column + LANES <= args->columns; column += LANES) {
            multiply_rows(args, tile.y, rows, column, LANES, &loaded);
        }
        if (LANES > 1 && column < args->columns) {
            multiply_rows(args, tile.y, rows, column, args->columns - column, &loaded);
        }
    }
    return INGOT_FAULT_NONE;
}
