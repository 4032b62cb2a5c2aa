/* The inner loops of a block, for block_codes.c and block_floats.c. */
#ifndef INGOT_KERNELS_PRODUCT_BLOCK_LOOPS_H
#define INGOT_KERNELS_PRODUCT_BLOCK_LOOPS_H

#include "kernels/product/block.h"

enum {
    MOST_VECTORS = LANES == 1 || REGISTERS == 32 ? 4 : 2,
    ODD_HALVES = BLOCK_CODES / 4 /* where a row of bytes has the words of its inputs 1 and 3 */
};

typedef enum block_kind {
    OF_FLOATS,
    OF_QUADS,
    OF_HALVES,
} block_kind;

static inline size_t count_words(const row_block *block, size_t per_word) {
    return ingot_ceil_div(block->stretch.end - block->stretch.first, per_word);
}

INGOT_INLINE vu32 add_products(block_kind kind, vu32 sums, vu32 inputs, vu32 weights) {
    if (kind == OF_FLOATS) {
        return vf32_bits(
            vf32_fma(vf32_from_bits(inputs), vf32_from_bits(weights), vf32_from_bits(sums)));
    }
    return kind == OF_QUADS ? add_products_of_quads(sums, inputs, weights, NULL)
                            : add_products_of_halves(sums, inputs, weights);
}

/* One word of each row, by one row of the strips. */
INGOT_INLINE void add_word(block_kind kind, size_t vectors, unsigned odd, const uint32_t *inputs,
                           const uint8_t *weights, size_t strip_bytes,
                           vu32 sums[BLOCK_HEIGHT][MOST_VECTORS]) {
    vu32 factors[MOST_VECTORS];
    INGOT_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        factors[v] = vu32_load(weights + v * LANES / INGOT_STRIP_COLUMNS * strip_bytes +
                               v * LANES % INGOT_STRIP_COLUMNS * sizeof(uint32_t));
        factors[v] = kind == OF_HALVES ? weight_halves(factors[v], odd) : factors[v];
    }
    INGOT_UNROLL
    for (size_t row = 0; row < BLOCK_HEIGHT; row++) {
        vu32 input = vu32_splat(inputs[row * BLOCK_ROW_WORDS]);
        INGOT_UNROLL
        for (size_t v = 0; v < vectors; v++) {
            sums[row][v] = add_products(kind, sums[row][v], input, factors[v]);
        }
    }
}

/* The rows that the block lacks are computed too, from whatever lies there. */
INGOT_INLINE void multiply_vectors(block_kind kind, size_t vectors, const row_block *block,
                                   const block_columns *columns, size_t column) {
    const size_t strip_bytes = columns->strip_bytes;
    const size_t stride = columns->stride;
    const bool is_wide = kind == OF_HALVES && block->in.element_bytes == 2;
    const uint8_t *weights = (const uint8_t *)header_of(columns, column) +
                             ingot_strip_bytes(kind != OF_FLOATS, block->stretch.first) +
                             column % INGOT_STRIP_COLUMNS * sizeof(uint32_t);
    uint32_t *results = columns->sums + column;
    vu32 sums[BLOCK_HEIGHT][MOST_VECTORS];
    INGOT_UNROLL
    for (size_t i = 0; i < BLOCK_HEIGHT * vectors; i++) {
        sums[i / vectors][i % vectors] =
            columns->adds ? vu32_load(results + i / vectors * stride + i % vectors * LANES)
                          : vu32_splat(0);
    }
    const uint32_t *even = block->words[0];
    const uint32_t *odd = even + (is_wide ? 1 : ODD_HALVES);
    for (size_t left = count_words(block, kind == OF_FLOATS ? 1 : 4); left > 0; left--) {
        add_word(kind, vectors, 0, even, weights, strip_bytes, sums);
        if (kind == OF_HALVES) {
            add_word(kind, vectors, 1, odd, weights, strip_bytes, sums);
        }
        even += 1 + is_wide;
        odd += 1 + is_wide;
        weights += INGOT_STRIP_ROW_BYTES;
    }
    INGOT_UNROLL
    for (size_t i = 0; i < BLOCK_HEIGHT * vectors; i++) {
        vu32_store(results + i / vectors * stride + i % vectors * LANES,
                   sums[i / vectors][i % vectors]);
    }
}

INGOT_INLINE void multiply_columns(block_kind kind, const row_block *block,
                                   const block_columns *columns) {
    for (size_t column = 0; column < columns->count;) {
        /* Narrower vectors stay within a strip. */
        size_t vectors = LANES < 16 ? MOST_VECTORS : ingot_ceil_div(columns->count - column, LANES);
        if (vectors >= MOST_VECTORS) {
            multiply_vectors(kind, MOST_VECTORS, block, columns, column);
            column += MOST_VECTORS * LANES;
        } else if (vectors >= 2) {
            multiply_vectors(kind, 2, block, columns, column);
            column += 2 * LANES;
        } else {
            multiply_vectors(kind, 1, block, columns, column);
            column += LANES;
        }
    }
}

#endif
