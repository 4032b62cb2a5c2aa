/* The narrow floats from their definitions, in double arithmetic and without bit tricks. */
#ifndef INGOT_TESTS_DTYPE_GRID_H
#define INGOT_TESTS_DTYPE_GRID_H

#include <math.h>

typedef struct float_grid {
    int mantissa_bits;
    int bias;
} float_grid;

static const float_grid f16_grid = {10, 15};
static const float_grid bf16_grid = {7, 127};
static const float_grid e4m3_grid = {3, 7};
static const float_grid e2m1_grid = {1, 1};

/* Of a code without its sign. The grid goes on through the codes of infinity and NaN. */
static inline double grid_value(float_grid grid, unsigned code) {
    unsigned steps = 1U << grid.mantissa_bits;
    int exponent = (int)(code / steps);
    double fraction = (double)(code % steps) / steps;
    return exponent == 0 ? ldexp(fraction, 1 - grid.bias)
                         : ldexp(1 + fraction, exponent - grid.bias);
}

/* The code, up to `last`, nearest to `magnitude`; ties go to the even one. */
static inline unsigned grid_nearest(float_grid grid, unsigned last, double magnitude) {
    unsigned best = 0;
    for (unsigned code = 1; code <= last; code++) {
        double midpoint = (grid_value(grid, code - 1) + grid_value(grid, code)) / 2;
        if (magnitude > midpoint || (magnitude == midpoint && code % 2 == 0)) {
            best = code;
        }
    }
    return best;
}

#endif
