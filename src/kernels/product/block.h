/* The product in little code and little memory: a few rows, a short stretch of their depth, and the
 * strips of product/args.h. The fixed-point kernels and the tile array's programs are built on it,
 * where gemm.c would not fit. */
#ifndef INGOT_KERNELS_PRODUCT_BLOCK_H
#define INGOT_KERNELS_PRODUCT_BLOCK_H

#include "kernels/product/quads.h"
#include "kernels/product/windows.h"

enum {
    BLOCK_HEIGHT = LANES == 1 ? 1 : INGOT_BLOCK_ROWS,
    BLOCK_ROW_BYTES = 512,
    BLOCK_CODES = BLOCK_ROW_BYTES / 2, /* in a stretch of either width */
    BLOCK_FLOATS = BLOCK_ROW_BYTES / sizeof(float),
    BLOCK_ROW_WORDS = BLOCK_FLOATS + LANES, /* with room for a vector's overshoot */

    /* What the multiplier wants taken off an unsigned code. */
    BYTE_CENTRE = QUADS_ARE_SIGNED ? 0x80 : 0
};

_Static_assert((int64_t)BLOCK_CODES *INGOT_HALF_CENTRE *UINT8_MAX <= INT32_MAX,
               "no stretch's sum overflows, whatever the codes and the weights' zero points are");

typedef struct row_block {
    _Alignas(sizeof(vu32)) uint32_t words[BLOCK_HEIGHT][BLOCK_ROW_WORDS];
    window_start starts[BLOCK_HEIGHT];
    uint32_t row_sums[BLOCK_HEIGHT];
    window_rows in;
    ingot_range stretch;
    uint32_t flip;         /* makes a code unsigned */
    bool has_weight_zeros; /* some strip's zero points may be other than zero */
} row_block;

/* The columns of one call, and where their sums go. */
typedef struct block_columns {
    const uint8_t *strips;
    size_t strip_bytes;
    size_t count;
    uint32_t *sums; /* [BLOCK_HEIGHT, stride], and written in whole strips */
    size_t stride;
    bool adds; /* to the sums that are there */
} block_columns;

/* Moves the block, whose `in` describes the matrix, to at most BLOCK_HEIGHT other rows. */
static inline void place_block(row_block *block, size_t first_row, size_t rows) {
    block->in.first_row = first_row;
    block->in.rows = ingot_min(rows, BLOCK_HEIGHT);
    block->in.starts = block->starts;
    if (!block->in.is_pointwise) {
        VARIANT(find_windows)(&block->in);
    }
}

/* Floats are then ready to be multiplied. */
static inline void load_block(row_block *block, ingot_range stretch) {
    block->stretch = stretch;
    VARIANT(gather_windows)(&block->in, stretch, block->words[0], BLOCK_ROW_WORDS);
}

/* The same for codes. `stretch` starts at a multiple of 4. */
void VARIANT(load_code_block)(row_block *block, ingot_range stretch);

/* The stretch's sums of ((code ^ flip) - centre) * (weight - its zero point), exactly. */
void VARIANT(multiply_code_block)(const row_block *block, block_columns columns);

/* Each sum adds its products in the order of the depth. */
void VARIANT(multiply_float_block)(const row_block *block, block_columns columns);

static inline const ingot_strip_header *header_of(const block_columns *columns, size_t column) {
    return (const void *)(columns->strips + column / INGOT_STRIP_COLUMNS * columns->strip_bytes);
}

#endif
