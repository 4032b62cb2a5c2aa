#include "kernels/product/strips.h"

#include "kernels/product/quads.h"

/* The part that stays in registers. All of it is constant at the call. */
typedef struct block_shape {
    word_kind kind;
    size_t rows;
    size_t vectors;
} block_shape;

typedef struct block_place {
    size_t row;
    size_t column;
    uint32_t *results;
    size_t results_stride;
    uintptr_t upcoming; /* a line is fetched every `STEPS_PER_FETCH` steps, up to `upcoming_end` */
    uintptr_t upcoming_end;
} block_place;

enum {
    STEPS_PER_FETCH = 4
};

INGOT_INLINE vu32 add_products(word_kind kind, vu32 sums, vu32 inputs, vu32 weights,
                               const vu32 **ones) {
    if (kind == WORDS_OF_FLOATS) {
        return vf32_bits(
            vf32_fma(vf32_from_bits(inputs), vf32_from_bits(weights), vf32_from_bits(sums)));
    }
    return kind == WORDS_OF_QUADS ? add_products_of_quads(sums, inputs, weights, ones)
                                  : add_products_of_halves(sums, inputs, weights);
}

INGOT_INLINE size_t words_per_step(word_kind kind) {
    return kind == WORDS_OF_SMALL_QUADS ? 2 : 1;
}

INGOT_INLINE void multiply_step(block_shape shape, const uint32_t *const *inputs,
                                const uint32_t *const *strips, size_t k, const vu32 **ones,
                                vu32 sums[INGOT_BLOCK_ROWS][BLOCK_VECTORS]) {
    const size_t words = words_per_step(shape.kind);
    vu32 weights[2][BLOCK_VECTORS];
    INGOT_UNROLL
    for (size_t i = 0; i < words * shape.vectors; i++) {
        size_t v = i % shape.vectors;
        weights[i / shape.vectors][v] =
            keep_order(vu32_load(strips[v] + (k + i / shape.vectors) * INGOT_STRIP_COLUMNS));
    }
    INGOT_UNROLL
    for (size_t r = 0; r < shape.rows; r++) {
        vu32 input[2];
        INGOT_UNROLL
        for (size_t i = 0; i < words; i++) {
            uint32_t word;
            __builtin_memcpy(&word, inputs[r] + k + i, sizeof word);
            input[i] = vu32_splat(word);
        }
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            sums[r][v] = words == 2
                             ? add_products_of_two_quads(sums[r][v], input, weights[0][v],
                                                         weights[1][v], ones)
                             : add_products(shape.kind, sums[r][v], input[0], weights[0][v], ones);
        }
    }
}

INGOT_INLINE void multiply_block(block_shape shape, const strip_product *product,
                                 const block_place *place) {
    const uint32_t *inputs[INGOT_BLOCK_ROWS];
    const uint32_t *strips[BLOCK_VECTORS];
    vu32 sums[INGOT_BLOCK_ROWS][BLOCK_VECTORS];
    const uint32_t *first = (const uint32_t *)product->strips +
                            place->column % INGOT_STRIP_COLUMNS +
                            place->column / INGOT_STRIP_COLUMNS * product->strip_stride;
    INGOT_UNROLL
    for (size_t v = 0; v < shape.vectors; v++) {
        strips[v] =
            first + v * ((size_t)LANES == INGOT_STRIP_COLUMNS ? product->strip_stride : LANES);
    }
    INGOT_UNROLL
    for (size_t r = 0; r < shape.rows; r++) {
        size_t row = place->row + r;
        inputs[r] = (const uint32_t *)product->inputs + row * product->input_stride;
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            sums[r][v] = product->initial
                             ? vu32_load((const uint32_t *)product->initial +
                                         row * product->initial_stride + place->column + v * LANES)
                             : vu32_splat(0);
        }
    }
    size_t depth = product->depth;
    const vu32 half_ones = vu32_splat(0x00010001);
    const vu32 *ones = &half_ones;
    const size_t ahead = place->column / INGOT_STRIP_COLUMNS * product->upcoming_stride;
    size_t k = 0;
    for (uintptr_t next = place->upcoming; k + STEPS_PER_FETCH <= depth; next += CACHE_LINE) {
        if (next < place->upcoming_end) {
            INGOT_UNROLL
            for (size_t strip = 0; strip < GROUP_STRIPS; strip++) {
                prefetch_far(next + ahead + strip * product->upcoming_stride);
            }
        }
        INGOT_UNROLL
        for (size_t step = 0; step < STEPS_PER_FETCH; step += words_per_step(shape.kind)) {
            multiply_step(shape, inputs, strips, k + step, &ones, sums);
        }
        k += STEPS_PER_FETCH;
    }
    for (; k < depth; k += words_per_step(shape.kind)) {
        multiply_step(shape, inputs, strips, k, &ones, sums);
    }
    uint32_t *results = place->results + place->column;
    size_t stride = place->results_stride;
    INGOT_UNROLL
    for (size_t r = 0; r < shape.rows; r++) {
        INGOT_UNROLL
        for (size_t v = 0; v < shape.vectors; v++) {
            vu32_store(results + r * stride + v * LANES, sums[r][v]);
        }
    }
}

INGOT_INLINE void multiply_columns(word_kind kind, size_t rows, const strip_product *given,
                                   const block_place *start) {
    /* The copies tell the compiler that no store changes them. */
    const strip_product product = *given;
    block_place place = *start;
    for (place.column = 0; place.column < product.columns;) {
        size_t left = ingot_ceil_div(product.columns - place.column, LANES);
        if (left >= BLOCK_VECTORS || LANES < 8) {
            multiply_block((block_shape){kind, rows, BLOCK_VECTORS}, &product, &place);
            place.column += BLOCK_VECTORS * LANES;
        } else if (left >= 2) {
            multiply_block((block_shape){kind, rows, 2}, &product, &place);
            place.column += 2 * LANES;
        } else {
            multiply_block((block_shape){kind, rows, 1}, &product, &place);
            place.column += LANES;
        }
    }
}

typedef void (*row_multiplier)(const strip_product *product, const block_place *place);

#define ROW_COUNTS(ROW) ROW(1) ROW(2) ROW(4) ROW(6)
#define DEFINE_MULTIPLIER(kind, rows)                                                              \
    static void multiply_##kind##_##rows(const strip_product *product, const block_place *place) { \
        multiply_columns(WORDS_OF_##kind, rows, product, place);                                   \
    }
#define DEFINE_MULTIPLIERS(rows)                                                                   \
    DEFINE_MULTIPLIER(FLOATS, rows) DEFINE_MULTIPLIER(QUADS, rows) DEFINE_MULTIPLIER(HALVES, rows)
ROW_COUNTS(DEFINE_MULTIPLIERS)

/* Their weights take twice the registers, which leaves room for four rows. */
#if QUADS_MAY_SATURATE
DEFINE_MULTIPLIER(SMALL_QUADS, 1)
DEFINE_MULTIPLIER(SMALL_QUADS, 2)
DEFINE_MULTIPLIER(SMALL_QUADS, 4)
#endif

static void add_outlier(const strip_product *product, const outlier *quad, uint32_t *sums) {
    const vu32 even = vu32_splat(quad->halves[0]);
    const vu32 odd = vu32_splat(quad->halves[1]);
    const size_t stride = product->strip_stride;
    const uint32_t *end = sums + product->columns;
    const uint32_t *weights =
        (const uint32_t *)product->strips + (size_t)quad->word * INGOT_STRIP_COLUMNS;
    for (; sums < end; sums += INGOT_STRIP_COLUMNS, weights += stride) {
        INGOT_UNROLL
        for (size_t i = 0; i < INGOT_STRIP_COLUMNS; i += LANES) {
            vu32 codes = vu32_load(weights + i);
            vu32 total = add_products_of_halves(vu32_load(sums + i), even, weight_halves(codes, 0));
            vu32_store(sums + i, add_products_of_halves(total, odd, weight_halves(codes, 1)));
        }
    }
}

/* A block of one or two rows has too few sums to keep the multipliers busy, so the last rows are
 * shared out where that helps. */
static size_t rows_of_next_block(word_kind kind, size_t left) {
    if (left == 8 || left == 5 || (left > 4 && kind == WORDS_OF_SMALL_QUADS)) {
        return 4;
    }
    return left == 3 ? 2 : ingot_min(left, INGOT_BLOCK_ROWS);
}

static row_multiplier multiplier_for(word_kind kind, size_t rows) {
#if QUADS_MAY_SATURATE
    if (kind == WORDS_OF_SMALL_QUADS) {
        return rows == 4   ? multiply_SMALL_QUADS_4
               : rows == 2 ? multiply_SMALL_QUADS_2
                           : multiply_SMALL_QUADS_1;
    }
#endif
#define MULTIPLIERS(rows)                                                                          \
    [rows] = {multiply_FLOATS_##rows, multiply_QUADS_##rows, multiply_HALVES_##rows},
    static const row_multiplier multipliers[][3] = {ROW_COUNTS(MULTIPLIERS)};
    return multipliers[rows][kind];
}

void VARIANT(multiply_strips)(const strip_product *product) {
    _Alignas(64) uint32_t finished[INGOT_BLOCK_ROWS * INGOT_GEMM_TILE_COLUMNS];
    block_place place = {
        .results = finished,
        .results_stride = product->writer ? ingot_round_up(product->columns, INGOT_STRIP_COLUMNS)
                                          : product->sums_stride,
        .upcoming = product->upcoming,
        .upcoming_end = product->upcoming + product->upcoming_bytes,
    };
    size_t outliers_done = 0;
    while (place.row < product->rows) {
        size_t rows = rows_of_next_block(product->kind, product->rows - place.row);
        result_block block = {finished, place.results_stride, product->row + place.row,
                              rows,     product->column,      product->columns};
        if (product->writer) {
            fetch_block(product->writer, &block);
        } else {
            place.results = (uint32_t *)product->sums + place.row * product->sums_stride;
        }
        multiplier_for(product->kind, rows)(product, &place);
        while (QUADS_MAY_SATURATE && outliers_done < product->outlier_count &&
               product->outliers[outliers_done].row < place.row + rows) {
            const outlier *quad = &product->outliers[outliers_done++];
            add_outlier(product, quad,
                        place.results + (quad->row - place.row) * place.results_stride);
        }
        if (product->writer) {
            product->writer->write(product->writer, &block);
        }
        place.row += rows;
        place.upcoming += product->depth / STEPS_PER_FETCH * CACHE_LINE;
    }
}
