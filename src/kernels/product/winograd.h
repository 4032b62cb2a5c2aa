/* Winograd's minimal filtering F(2, 3) and F(4, 3), along one axis. A patch of n outputs takes
 * n + 2 products in place of 3n. The polynomials are evaluated at 0, 1, -1, for n = 4 also at 2 and
 * -2, and at infinity. */
#ifndef INGOT_KERNELS_PRODUCT_WINOGRAD_H
#define INGOT_KERNELS_PRODUCT_WINOGRAD_H

#include "kernels/simd/simd.h"

enum {
    MAX_PATCH = 4,
    MAX_SIDE = MAX_PATCH + 2
};

INGOT_INLINE vf32 add_multiple(vf32 a, float factor, vf32 b) {
    return vf32_fma(b, vf32_splat(factor), a);
}

INGOT_INLINE void transform_weights(size_t patch, vf32 a, vf32 b, vf32 c, vf32 *points) {
    points[0] = patch == 2 ? a : a / 4;
    points[1] = (a + c + b) / (patch == 2 ? 2.0F : -6.0F);
    points[2] = (a + c - b) / (patch == 2 ? 2.0F : -6.0F);
    points[patch + 1] = c;
    if (patch == 4) {
        points[3] = add_multiple(add_multiple(a, 4, c), 2, b) / 24;
        points[4] = add_multiple(add_multiple(a, 4, c), -2, b) / 24;
    }
}

INGOT_INLINE void transform_inputs(size_t patch, const vf32 *in, vf32 *points) {
    if (patch == 2) {
        points[0] = in[0] - in[2];
        points[1] = in[1] + in[2];
        points[2] = in[2] - in[1];
        points[3] = in[3] - in[1];
        return;
    }
    vf32 even_1 = add_multiple(in[4], -4, in[2]);
    vf32 odd_1 = add_multiple(in[3], -4, in[1]);
    vf32 even_2 = in[4] - in[2];
    vf32 odd_2 = in[3] - in[1];
    points[0] = add_multiple(even_2, 4, in[0] - in[2]);
    points[1] = even_1 + odd_1;
    points[2] = even_1 - odd_1;
    points[3] = add_multiple(even_2, 2, odd_2);
    points[4] = add_multiple(even_2, -2, odd_2);
    points[5] = add_multiple(in[5] - in[3], -4, odd_2);
}

INGOT_INLINE void transform_sums(size_t patch, const vf32 *points, vf32 *out) {
    vf32 even_1 = points[1] + points[2];
    vf32 odd_1 = points[1] - points[2];
    if (patch == 2) {
        out[0] = points[0] + even_1;
        out[1] = odd_1 + points[3];
        return;
    }
    vf32 even_2 = points[3] + points[4];
    vf32 odd_2 = points[3] - points[4];
    out[0] = points[0] + even_1 + even_2;
    out[1] = add_multiple(odd_1, 2, odd_2);
    out[2] = add_multiple(even_1, 4, even_2);
    out[3] = add_multiple(odd_1, 8, odd_2) + points[5];
}

#endif
