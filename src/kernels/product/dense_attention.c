/* Attention over keys and values that are plain tensors. A tile packs a page of them, takes a few
 * queries at a time through it, and keeps a running softmax, so no matrix of scores ever exists. */
#include "kernels/product/strips.h"

#include <float.h>

enum {
    PAGE_KEYS = 256,
    BAND_QUERIES = 4 * INGOT_BLOCK_ROWS,
    SCORES_STRIDE = PAGE_KEYS + INGOT_STRIP_COLUMNS,
    STRIP = INGOT_STRIP_COLUMNS
};

typedef struct scratch {
    float keys[PAGE_KEYS * INGOT_DENSE_MAX_HEAD];   /* strips of keys, times the scale */
    float values[PAGE_KEYS * INGOT_DENSE_MAX_HEAD]; /* strips of the values' columns */
    float mixed[INGOT_DENSE_TILE_QUERIES * INGOT_DENSE_MAX_HEAD];
    float scores[BAND_QUERIES * SCORES_STRIDE];
    float largest[INGOT_DENSE_TILE_QUERIES];
    float totals[INGOT_DENSE_TILE_QUERIES];
} scratch;

_Static_assert(sizeof(scratch) <= INGOT_DENSE_SCRATCH_BYTES, "the plan sets this much aside");

typedef struct head_tile {
    const ingot_dense_attention_args *args;
    scratch *room;
    size_t head;
    ingot_range queries;
    ingot_range keys;
    size_t mixed_stride;
} head_tile;

static float *row_of(const head_tile *tile, const ingot_heads *tensor, size_t row) {
    return tensor->data + tile->head / tile->args->heads * tensor->strides[0] +
           tile->head % tile->args->heads * tensor->strides[1] + row * tensor->strides[2];
}

static void pack_page(const head_tile *tile) {
    const ingot_dense_attention_args *args = tile->args;
    const size_t count = tile->keys.end - tile->keys.first;
    const size_t step = args->keys.strides[2];
    const float scale = args->scale;
    for (size_t key = 0; key < ingot_round_up(count, STRIP); key++) {
        size_t real_key = tile->keys.first + ingot_min(key, count - 1);
        const float *source = row_of(tile, &args->keys, 0) + real_key * args->keys.strides[3];
        float *target = tile->room->keys + key / STRIP * args->key_size * STRIP + key % STRIP;
        for (size_t i = 0; i < args->key_size; i++) {
            target[i * STRIP] = source[i * step] * scale;
        }
    }
    for (size_t key = 0; key < count; key++) {
        const float *source = row_of(tile, &args->values, tile->keys.first + key);
        for (size_t i = 0; i < tile->mixed_stride; i += LANES) {
            vf32_store(
                tile->room->values + (i / STRIP * count + key) * STRIP + i % STRIP,
                vf32_load_upto(source + i, args->value_size - ingot_min(i, args->value_size)));
        }
    }
}

/* Runs `product` over all of its columns. Its strips lie end to end. */
static void multiply(strip_product product, size_t columns, bool accumulates) {
    const float *strips = product.strips;
    float *sums = product.sums;
    size_t panel = panel_columns(product.depth);
    product.strip_stride = product.depth * STRIP;
    product.initial_stride = product.sums_stride;
    for (size_t column = 0; column < columns; column += panel) {
        product.strips = strips + column * product.depth;
        product.sums = sums + column;
        product.initial = accumulates ? product.sums : NULL;
        product.columns = ingot_min(panel, columns - column);
        VARIANT(multiply_strips)(&product);
    }
}

static void add_mask(const head_tile *tile, size_t query, float *scores) {
    const ingot_heads *mask = &tile->args->mask;
    const float *row = row_of(tile, mask, query) + tile->keys.first * mask->strides[3];
    size_t count = tile->keys.end - tile->keys.first;
    for (size_t i = 0; i < count; i += LANES) {
        vf32 addend = mask->strides[3] ? vf32_load_upto(row + i, count - i) : vf32_splat(*row);
        vf32_store(scores + i, vf32_load(scores + i) + addend);
    }
}

/* Turns scores into weights, and shrinks what the earlier pages gave if these are larger. */
static void weigh(const head_tile *tile, size_t query, float *scores) {
    scratch *room = tile->room;
    size_t own = query - tile->queries.first;
    size_t count = tile->keys.end - tile->keys.first;
    if (tile->args->mask.data) {
        add_mask(tile, query, scores);
    }
    float before = tile->keys.first > 0 ? room->largest[own] : -FLT_MAX;
    float largest = VARIANT(largest_of)(scores, count);
    room->largest[own] = largest = largest > before ? largest : before;
    float total = VARIANT(exponentiate)(scores, largest, scores, count);
    if (tile->keys.first > 0) {
        float *mixed = room->mixed + own * tile->mixed_stride;
        float shrink = vf32_largest(vf32_decay(vf32_splat(before - largest)));
        VARIANT(scale_row)(mixed, shrink, mixed, tile->mixed_stride);
        total += room->totals[own] * shrink;
    }
    room->totals[own] = total;
}

static void attend_band(const head_tile *tile, ingot_range band) {
    const ingot_dense_attention_args *args = tile->args;
    scratch *room = tile->room;
    size_t count = tile->keys.end - tile->keys.first;
    strip_product scores = {
        .inputs = row_of(tile, &args->queries, band.first),
        .input_stride = args->queries.strides[2],
        .strips = room->keys,
        .rows = band.end - band.first,
        .depth = args->key_size,
        .sums = room->scores,
        .sums_stride = SCORES_STRIDE,
    };
    multiply(scores, count, false);
    for (size_t query = band.first; query < band.end; query++) {
        weigh(tile, query, room->scores + (query - band.first) * SCORES_STRIDE);
    }
    strip_product mixture = {
        .inputs = room->scores,
        .input_stride = SCORES_STRIDE,
        .strips = room->values,
        .rows = scores.rows,
        .depth = count,
        .sums = room->mixed + (band.first - tile->queries.first) * tile->mixed_stride,
        .sums_stride = tile->mixed_stride,
    };
    multiply(mixture, tile->mixed_stride, tile->keys.first > 0);
}

ingot_fault VARIANT(dense_attention)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_dense_attention_args *args = &any->dense_attention;
    size_t parts = ingot_ceil_div(args->query_count, INGOT_DENSE_TILE_QUERIES);
    head_tile tile = {
        .args = args,
        .room = where.scratch,
        .head = where.y,
        .queries = ingot_even_part(where.x, parts, INGOT_BLOCK_ROWS, args->query_count),
        .mixed_stride = ingot_round_up(args->value_size, STRIP),
    };
    for (size_t page = 0; page * PAGE_KEYS < args->key_count; page++) {
        tile.keys = ingot_tile_range(page, PAGE_KEYS, args->key_count);
        pack_page(&tile);
        for (size_t first = tile.queries.first; first < tile.queries.end; first += BAND_QUERIES) {
            attend_band(&tile,
                        (ingot_range){first, ingot_min(first + BAND_QUERIES, tile.queries.end)});
        }
    }
    for (size_t own = 0; own < tile.queries.end - tile.queries.first; own++) {
        float *output = row_of(&tile, &args->output, tile.queries.first + own);
        if (args->key_count == 0 || (args->zero_if_masked && !(tile.room->totals[own] > 0))) {
            for (size_t i = 0; i < args->value_size; i++) {
                output[i] = 0;
            }
        } else {
            VARIANT(scale_row)
            (tile.room->mixed + own * tile.mixed_stride, 1 / tile.room->totals[own], output,
             args->value_size);
        }
    }
    return INGOT_FAULT_NONE;
}
