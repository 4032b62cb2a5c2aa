/* The float product that attention and the float matmul share. */
#ifndef INGOT_KERNELS_SIMD_GEMM_H
#define INGOT_KERNELS_SIMD_GEMM_H

#include "kernels/simd/simd.h"

enum {
    GEMM_MAX_ROWS = 8,
    GEMM_MAX_VECTORS = 4
};

/* c[rows, columns] += a[rows, depth] * b[depth, columns]; strides count elements. */
typedef struct gemm_operands {
    const float *a;
    const void *b;
    float *c;
    size_t a_stride;
    size_t b_stride;
    size_t c_stride;
    size_t depth;
} gemm_operands;

/* The block that stays in registers. All of it must be constant at the call. */
typedef struct gemm_shape {
    size_t rows;
    size_t vectors;
    ingot_type b_type; /* F32, F16 or BF16 */
    bool overwrite;    /* start from zero and not from c */
} gemm_shape;

/* Computes the block at (row, column). Each element adds its products in the order of the depth,
 * so the shape changes no bit. */
INGOT_INLINE void gemm_block(gemm_shape shape, const gemm_operands *in, size_t row, size_t column) {
    const float *a = in->a + row * in->a_stride;
    float *c = in->c + row * in->c_stride + column;
    vf32 sums[GEMM_MAX_ROWS][GEMM_MAX_VECTORS];
    INGOT_UNROLL
    for (size_t r = 0; r < shape.rows; r++) {
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            sums[r][v] =
                shape.overwrite ? vf32_splat(0) : vf32_load(c + r * in->c_stride + v * LANES);
        }
    }
    for (size_t k = 0; k < in->depth; k++) {
        vf32 b[GEMM_MAX_VECTORS];
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            b[v] = vf32_load_as(shape.b_type, in->b, k * in->b_stride + column + v * LANES);
        }
        INGOT_UNROLL
        for (size_t r = 0; r < shape.rows; r++) {
            vf32 factor = vf32_splat(a[r * in->a_stride + k]);
            INGOT_UNROLL
            for (size_t v = 0; v < shape.vectors; v++) {
                sums[r][v] = vf32_fma(factor, b[v], sums[r][v]);
            }
        }
    }
    INGOT_UNROLL
    for (size_t r = 0; r < shape.rows; r++) {
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            vf32_store(c + r * in->c_stride + v * LANES, sums[r][v]);
        }
    }
}

#endif
