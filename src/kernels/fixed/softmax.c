#include "kernels/fixed/rounding.h"

enum {
    KEPT = LANES == 1 ? 64 : 1024, /* elements of a row that are not computed anew in each pass */
    /* 2^16 times the mean slope of 2^-x between 0 and 1 / INGOT_POWERS */
    SLOPE = 45365
};

typedef struct softmax_row {
    const ingot_fixed_softmax_args *args;
    size_t width;
    size_t starts[2];
    uint32_t largest;
} softmax_row;

/* Raised to be positive. All that a mask hides is equal, as floats are after adding -FLT_MAX. */
INGOT_INLINE vu32 exponents_at(const softmax_row *row, size_t i) {
    const ingot_fixed_softmax_args *args = row->args;
    vu32 sum = vu32_splat(2U * INGOT_MASK_LIMIT);
    for (size_t side = 0; side < 2 && args->operands[side].data; side++) {
        vu32 steps = load_run(args->operands[side], row->starts[side],
                              args->walk.strides[side][args->walk.rank - 1], i, row->width - i);
        wide term = add_multiple(wide_zero(), steps, (uint32_t)args->multipliers[side]);
        sum += shift_and_saturate(term, args->shifts[side], INGOT_MASK_LIMIT);
    }
    return vu32_max(sum, vu32_splat(INGOT_MASK_LIMIT + INGOT_SCORE_LIMIT));
}

/* 2^(exponent - largest): a shift, the table for the fraction's first 8 bits, and a straight line
 * for the next 16. That is right to one part in a million. */
INGOT_INLINE vu32 powers_at(const softmax_row *row, size_t i, vu32 exponents) {
    const uint32_t bits = (uint32_t)row->args->fraction;
    vu32 below = keep_first(row->width - i, row->largest - exponents);
    vu32 fraction = below << (32 - bits);
    vu32 power = look_up(row->args->powers, fraction >> 24);
    power -= (power >> 15) * ((fraction >> 8 & 0xFFFF) * SLOPE >> 16) >> 9;
    return keep_first(row->width - i,
                      power >> vu32_clamp(below >> bits, vu32_splat(0), vu32_splat(31)));
}

static void write_row(softmax_row *row, size_t first) {
    uint32_t kept[KEPT];
    vu32 largest = vu32_splat(0);
    for (size_t i = 0; i < row->width; i += LANES) {
        vu32 exponents = exponents_at(row, i);
        largest = vu32_max(largest, keep_first(row->width - i, exponents));
        if (i < KEPT) {
            vu32_store(kept + i, exponents);
        }
    }
    row->largest = vu32_largest(largest);
    wide sums = wide_zero();
    for (size_t i = 0; i < row->width; i += LANES) {
        vu32 powers = powers_at(row, i, i < KEPT ? vu32_load(kept + i) : exponents_at(row, i));
        sums = add_multiple(sums, powers, 1);
        if (i < KEPT) {
            vu32_store(kept + i, powers);
        }
    }
    uint64_t one = UINT64_C(1) << INGOT_PROBABILITY_BITS;
    uint64_t sum = sum_lanes(sums);
    uint32_t inverse = (uint32_t)(one * one / (sum < one ? one : sum)); /* an empty row has none */
    scaling by = scaling_of_all(&row->args->scaling);
    for (size_t i = 0; i < row->width; i += LANES) {
        vu32 powers = i < KEPT ? vu32_load(kept + i) : powers_at(row, i, exponents_at(row, i));
        vu32 shares = shift_down(add_multiple(wide_zero(), powers, inverse),
                                 vu32_splat(INGOT_PROBABILITY_BITS));
        store_codes(row->args->output, first + i, rescale(by, shares), row->width - i);
    }
}

ingot_fault VARIANT(fixed_softmax)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_fixed_softmax_args *args = &any->fixed_softmax;
    const ingot_walk *walk = &args->walk;
    size_t total = 1;
    for (size_t axis = 0; axis + 1 < walk->rank; axis++) {
        total *= walk->shape[axis];
    }
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, total);
    for (size_t index = rows.first; index < rows.end; index++) {
        softmax_row row = {args, .width = walk->shape[walk->rank - 1]};
        for (size_t axis = walk->rank - 1, rest = index; axis-- > 0; rest /= walk->shape[axis]) {
            row.starts[0] += rest % walk->shape[axis] * walk->strides[0][axis];
            row.starts[1] += rest % walk->shape[axis] * walk->strides[1][axis];
        }
        write_row(&row, index * row.width);
    }
    return INGOT_FAULT_NONE;
}
