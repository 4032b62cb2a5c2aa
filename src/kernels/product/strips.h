/* The inner loop of the products: rows of 32-bit words by a few strips. */
#ifndef INGOT_KERNELS_PRODUCT_STRIPS_H
#define INGOT_KERNELS_PRODUCT_STRIPS_H

#include "kernels/prefetch.h"
#include "kernels/product/writer.h"

enum {
    BLOCK_VECTORS = REGISTERS == 32 ? 4 : 2,
    /* How many columns one call takes at most. */
    GROUP_COLUMNS = LANES == 16 ? 64 : INGOT_STRIP_COLUMNS,
    GROUP_STRIPS = GROUP_COLUMNS / INGOT_STRIP_COLUMNS
};

/* sums = initial + inputs * strips. Strides count words. Each sum adds its products in the order of
 * the depth, so the way that the work is cut changes no bit. */
typedef struct strip_product {
    bool of_codes;      /* in the form of quads.h; otherwise of floats */
    const void *inputs; /* [rows, depth] */
    size_t input_stride;
    const void *strips; /* each [depth, INGOT_STRIP_COLUMNS] */
    size_t strip_stride;
    size_t rows;
    size_t columns;
    size_t depth;
    const void *initial; /* NULL for zeros */
    size_t initial_stride;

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
