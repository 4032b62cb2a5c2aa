/* The arguments of RoPE, the cache write and attention. */
#ifndef INGOT_KERNELS_ATTENTION_ARGS_H
#define INGOT_KERNELS_ATTENTION_ARGS_H

#include "kernels/activations.h"
#include "kernels/attention/page.h"
#include "kernels/tile.h"

typedef struct ingot_rotary_angles_args {
    const int32_t *positions; /* [rows] */
    const float *frequencies; /* [pairs], in radians a position */
    float *output;            /* [rows, 2, pairs]: cosines, then sines */
    size_t rows;
    size_t pairs;
} ingot_rotary_angles_args;

/* How RoPE turns a head. Elements past 2 * pairs pass through. */
typedef struct ingot_rotation {
    const float *angles; /* [rows, 2, pairs] */
    size_t pairs;
    bool adjacent; /* pair i is (2i, 2i + 1); otherwise (i, i + pairs) */
} ingot_rotation;

typedef struct ingot_rope_args {
    const float *input; /* [rows, heads, head_size] */
    float *output;
    ingot_rotation rotation;
    size_t rows;
    size_t heads;
    size_t head_size;
} ingot_rope_args;

/* A paged cache and each token's place in it. page.h has the layout of a page. */
typedef struct ingot_paged_cache {
    ingot_cache_half keys;
    ingot_cache_half values;
    const int32_t *positions;  /* [tokens] */
    const int32_t *sequences;  /* [tokens]: rows of the page table */
    const int32_t *page_table; /* [table_rows, table_width] */
    size_t tokens;
    size_t pages;
    size_t kv_heads;
    size_t head_size;
    size_t table_rows;
    size_t table_width;
} ingot_paged_cache;

/* x counts blocks of INGOT_PAGE_SLOTS tokens. */
typedef struct ingot_cache_write_args {
    ingot_paged_cache cache;
    const float *keys; /* both [tokens, kv_heads, head_size] */
    const float *values;
} ingot_cache_write_args;

/* x counts blocks of INGOT_TILE_ROWS tokens; y is a KV head. A quantized output's groups may not
 * straddle KV heads. */
typedef struct ingot_attention_args {
    ingot_paged_cache cache;
    const float *queries; /* [tokens, kv_heads * queries_per_kv, head_size] */
    ingot_rows output;
    size_t queries_per_kv;
    float scale;
    size_t window; /* how many positions a query sees, counting its own; zero for all */

    /* Zeros, unless the cache cannot be at hand all at once. A tile of one sequence is then called
     * with the same scratch for each stretch of positions in turn. A stretch is whole pages, which
     * the page table lists from its first column on. */
    ingot_range stretch;

    const float *sinks; /* by head: a score with no value. It may be NULL. */
} ingot_attention_args;

static inline size_t ingot_attention_scratch_bytes(size_t queries_per_kv, size_t head_size) {
    /* A query has its copy, its sums, a page's scores and the softmax's state. */
    size_t floats_per_query = 2 * head_size + INGOT_PAGE_SLOTS + 32;
    size_t decoded_page = INGOT_PAGE_SLOTS * head_size;
    return (INGOT_TILE_ROWS * queries_per_kv * floats_per_query + decoded_page) * sizeof(float);
}

#endif
