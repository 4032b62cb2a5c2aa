/* A tile of a convolution or a matmul, as its three files share it. */
#ifndef INGOT_KERNELS_PRODUCT_GEMM_H
#define INGOT_KERNELS_PRODUCT_GEMM_H

#include "kernels/product/quads.h"
#include "kernels/product/strips.h"

enum {
    STRETCH_WORDS = 256,
    /* Where quads may saturate, each may have to become two words of halves. */
    STRETCH_QUADS = STRETCH_WORDS / (QUADS_MAY_SATURATE ? 2 : 1),
    ROW_WORDS = STRETCH_WORDS + INGOT_STRIP_COLUMNS, /* with room for a vector's overshoot */
    SUMS_STRIDE = INGOT_GEMM_TILE_COLUMNS + INGOT_STRIP_COLUMNS,
    /* With fewer quads for each outlier than this, it is cheaper to split them all. */
    QUADS_PER_OUTLIER = 16
};

/* Where a row's window starts. The coordinates wrap around in the padding. */
typedef struct window_start {
    size_t pixel;
    size_t at[3];
    bool is_inside; /* the window has no padding, and a vector may overshoot it */
} window_start;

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
    const uint8_t *input; /* at the matrix's first channel */
    size_t element_bytes;
    size_t first_row; /* of the output */
    size_t rows;
    size_t depth;
    bool of_codes;
    code_form form;
} gemm_tile;

/* gather.c. Once for a tile that is not pointwise, before the next. */
void VARIANT(find_windows)(const gemm_tile *tile);

/* Copies a stretch of every row's inputs. Each row of `target` has room for a vector more. */
void VARIANT(gather_windows)(const gemm_tile *tile, ingot_range stretch, uint32_t *target,
                             size_t target_stride);

/* codes.c. Sets the product's kind, inputs, depth and outliers. */
void VARIANT(prepare_codes)(const gemm_tile *tile, ingot_range stretch, strip_product *product);

/* Sets the initial sums of a panel, and brings its weights
 * into the form of the inputs. `headers` is the first of its strips. */
void VARIANT(prepare_panel)(const gemm_tile *tile, const uint8_t *headers, strip_product *product);

static inline size_t stride_for(size_t words) {
    return ingot_round_up(words, INGOT_STRIP_COLUMNS) + INGOT_STRIP_COLUMNS;
}

#endif
