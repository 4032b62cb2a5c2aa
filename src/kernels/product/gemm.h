/* A tile of a convolution or a matmul, as its two files share it. */
#ifndef INGOT_KERNELS_PRODUCT_GEMM_H
#define INGOT_KERNELS_PRODUCT_GEMM_H

#include "kernels/product/quads.h"
#include "kernels/product/strips.h"
#include "kernels/product/windows.h"

enum {
    STRETCH_WORDS = 256,
    /* Where quads may saturate, each may have to become two words of halves. */
    STRETCH_QUADS = STRETCH_WORDS / (QUADS_MAY_SATURATE ? 2 : 1),
    ROW_WORDS = STRETCH_WORDS + INGOT_STRIP_COLUMNS, /* with room for a vector's overshoot */
    SUMS_STRIDE = INGOT_GEMM_TILE_COLUMNS + INGOT_STRIP_COLUMNS,
    /* With fewer quads for each outlier than this, it is cheaper to split them all. */
    QUADS_PER_OUTLIER = 16
};

typedef struct gemm_scratch {
    uint32_t inputs[INGOT_GEMM_TILE_ROWS * ROW_WORDS];
    uint32_t gathered[INGOT_GEMM_TILE_ROWS * ROW_WORDS]; /* codes, as the input has them */
    uint32_t sums[INGOT_GEMM_TILE_ROWS * SUMS_STRIDE];
    uint32_t halves[STRETCH_WORDS * GROUP_COLUMNS + PANEL_WORDS]; /* of a panel's weights */
    uint32_t offsets[INGOT_GEMM_TILE_COLUMNS];
    uint32_t row_sums[INGOT_GEMM_TILE_ROWS];
    window_start starts[INGOT_GEMM_TILE_ROWS];
    outlier outliers[INGOT_GEMM_TILE_ROWS * STRETCH_QUADS / QUADS_PER_OUTLIER + STRETCH_QUADS];
} gemm_scratch;

_Static_assert(sizeof(gemm_scratch) <= INGOT_GEMM_SCRATCH_BYTES, "the plan sets this much aside");

typedef struct gemm_tile {
    const ingot_gemm_args *args;
    gemm_scratch *room;
    window_rows in;
    size_t depth;
    bool of_codes;
    code_form form;
} gemm_tile;

/* codes.c. Sets the product's kind, inputs, depth and outliers. */
void VARIANT(prepare_codes)(const gemm_tile *tile, ingot_range stretch, strip_product *product);

/* Sets the initial sums of a panel, and brings its weights
 * into the form of the inputs. `headers` is the first of its strips. */
void VARIANT(prepare_panel)(const gemm_tile *tile, const uint8_t *headers, strip_product *product);

static inline size_t stride_for(size_t words) {
    return ingot_round_up(words, INGOT_STRIP_COLUMNS) + INGOT_STRIP_COLUMNS;
}

#endif
