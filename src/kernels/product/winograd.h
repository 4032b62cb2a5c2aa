/* Winograd's minimal filtering F(2, 3) and F(4, 3), along one axis. A patch of n outputs takes
 * n + 2 products in place of 3n. The polynomials are evaluated at 0, 1, -1, for n = 4 also at 2 and
 * -2, and at infinity.
 *
 * With codes, the weights' points are scaled to whole numbers of 16 bits and all sums wrap around
 * at
 * 32. A result is then exactly 4 or 576 times the true one, in as many bits as that leaves. */
#ifndef INGOT_KERNELS_PRODUCT_WINOGRAD_H
#define INGOT_KERNELS_PRODUCT_WINOGRAD_H

#include "kernels/simd/simd.h"

enum {
    MAX_PATCH = 4,
    MAX_SIDE = MAX_PATCH + 2
};

/* Constant at the call. */
typedef struct winograd_form {
    size_t patch;
    bool of_codes; /* the words are integers, or else floats */
} winograd_form;

INGOT_INLINE vf32 add_multiple(vf32 a, float factor, vf32 b) {
    return vf32_fma(b, vf32_splat(factor), a);
}

/* a + factor * b */
INGOT_INLINE vu32 combine(winograd_form form, vu32 a, int factor, vu32 b) {
    if (form.of_codes) {
        return factor < 0 ? a - b * (uint32_t)-factor : a + b * (uint32_t)factor;
    }
    vf32 x = vf32_from_bits(a);
    vf32 y = vf32_from_bits(b);
    return vf32_bits(factor == 1    ? x + y
                     : factor == -1 ? x - y
                                    : add_multiple(x, (float)factor, y));
}

/* Of one axis. The last point would outgrow 16 bits at 24, so transform_sums doubles it. */
static inline float integer_scale(size_t patch, size_t point) {
    return patch == 2 ? 2.0F : point == 5 ? 12.0F : 24.0F;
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

INGOT_INLINE void transform_inputs(winograd_form form, const vu32 *in, vu32 *points) {
    if (form.patch == 2) {
        points[0] = combine(form, in[0], -1, in[2]);
        points[1] = combine(form, in[1], 1, in[2]);
        points[2] = combine(form, in[2], -1, in[1]);
        points[3] = combine(form, in[3], -1, in[1]);
        return;
    }
    vu32 even_1 = combine(form, in[4], -4, in[2]);
    vu32 odd_1 = combine(form, in[3], -4, in[1]);
    vu32 even_2 = combine(form, in[4], -1, in[2]);
    vu32 odd_2 = combine(form, in[3], -1, in[1]);
    points[0] = combine(form, even_2, 4, combine(form, in[0], -1, in[2]));
    points[1] = combine(form, even_1, 1, odd_1);
    points[2] = combine(form, even_1, -1, odd_1);
    points[3] = combine(form, even_2, 2, odd_2);
    points[4] = combine(form, even_2, -2, odd_2);
    points[5] = combine(form, combine(form, in[5], -1, in[3]), -4, odd_2);
}

INGOT_INLINE void transform_sums(winograd_form form, const vu32 *points, vu32 *out) {
    vu32 even_1 = combine(form, points[1], 1, points[2]);
    vu32 odd_1 = combine(form, points[1], -1, points[2]);
    out[0] = combine(form, points[0], 1, even_1);
    if (form.patch == 2) {
        out[1] = combine(form, odd_1, 1, points[3]);
        return;
    }
    vu32 even_2 = combine(form, points[3], 1, points[4]);
    vu32 odd_2 = combine(form, points[3], -1, points[4]);
    out[0] = combine(form, out[0], 1, even_2);
    out[1] = combine(form, odd_1, 2, odd_2);
    out[2] = combine(form, even_1, 4, even_2);
    out[3] = combine(form, combine(form, odd_1, 8, odd_2), form.of_codes ? 2 : 1, points[5]);
}

/* Divides a result by 4, or by 576, which is 9 * 64. */
INGOT_INLINE vu32 remove_integer_scale(size_t patch, vu32 scaled) {
    typedef int32_t vi32 __attribute__((vector_size(sizeof(vu32))));
    const uint32_t inverse_of_9 = 0x38E38E39;
    return patch == 2 ? (vu32)((vi32)scaled >> 2) : (vu32)((vi32)(scaled * inverse_of_9) >> 6);
}

#endif
