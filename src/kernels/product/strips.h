/* The inner loop of the products: rows of 32-bit words by a few strips. */
#ifndef INGOT_KERNELS_PRODUCT_STRIPS_H
#define INGOT_KERNELS_PRODUCT_STRIPS_H

#include "kernels/prefetch.h"
#include "kernels/product/writer.h"

enum {
    BLOCK_VECTORS = REGISTERS == 32 ? 4 : 2,
    /* The columns of a block in registers, in whole strips. */
    GROUP_COLUMNS = LANES == 16 ? 64 : INGOT_STRIP_COLUMNS,
    GROUP_STRIPS = GROUP_COLUMNS / INGOT_STRIP_COLUMNS,
    /* How much of the strips stays in the first-level cache while the rows go by. */
    PANEL_WORDS = 5120
};

/* How many columns one call should take. */
static inline size_t panel_columns(size_t depth) {
    size_t groups = PANEL_WORDS / GROUP_COLUMNS / ingot_max(depth, 1);
    return ingot_min(ingot_max(groups, 1) * GROUP_COLUMNS, INGOT_GEMM_TILE_COLUMNS);
}

typedef enum word_kind {
    WORDS_OF_FLOATS,
    WORDS_OF_QUADS, /* see quads.h */
    WORDS_OF_HALVES,
    WORDS_OF_SMALL_QUADS, /* an even number, of which two at a time cannot saturate */
} word_kind;

/* A quad of inputs that could saturate. It is zero among the others, and is added by itself. */
typedef struct outlier {
    uint16_t row;
    uint16_t word;
    uint32_t halves[2]; /* its inputs 0 and 2, and 1 and 3 */
} outlier;

/* sums = initial + inputs * strips. Strides count words. Each sum adds its products in the order of
 * the depth, so the way that the work is cut changes no bit. */
typedef struct strip_product {
    word_kind kind;
    const void *inputs; /* [rows, depth] */
    size_t input_stride;
    const void *strips; /* each [depth, INGOT_STRIP_COLUMNS] */
    size_t strip_stride;
    size_t rows;
    size_t columns;
    size_t depth;
    const void *initial; /* NULL for zeros */
    size_t initial_stride;
    const outlier *outliers; /* by row */
    size_t outlier_count;

    /* The results go to the writer's output at (row, column), or without one to `sums`. */
    const writer *writer;
    size_t row;
    size_t column;
    void *sums;
    size_t sums_stride;

    /* What the next call reads, to be fetched meanwhile: this much of each strip. */
    uintptr_t upcoming;
    size_t upcoming_stride;
    size_t upcoming_bytes;
} strip_product;

void VARIANT(multiply_strips)(const strip_product *product);

#endif
