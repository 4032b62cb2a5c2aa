/* The kernels: their list, their arguments and the tiles they work in.
 *
 * A kernel computes one tile of a two-dimensional grid. It uses no libc, allocates nothing and
 * keeps no state. Every source here but dispatch.c is compiled once for each instruction set, over
 * the vectors of simd/simd.h. With vectors of one lane it is the plain C twin, and every
 * instruction set gives the twin's result to the bit.
 *
 * An output element's arithmetic never depends on its tile or on the other rows of the batch. */
#ifndef INGOT_KERNELS_KERNELS_H
#define INGOT_KERNELS_KERNELS_H

#include "base/cpu.h"
#include "kernels/activations.h"

/* One row a kernel, for dispatch, tests and benchmarks. */
/* clang-format off */
#define INGOT_KERNELS(ROW) \
    ROW(copy) \
    ROW(add) \
    ROW(mul) \
    ROW(silu) \
    ROW(quantize) \
    ROW(rms_norm) \
    ROW(gather) \
    ROW(rotary_angles) \
    ROW(rope) \
    ROW(cache_write) \
    ROW(attention) \
    ROW(pack) \
    ROW(linear_f32) \
    ROW(linear_q8_0_a8) \
    ROW(linear_nvfp4_a8)
/* clang-format on */

#define INGOT_KERNEL_ID(name) INGOT_KERNEL_##name,
typedef enum ingot_kernel_id {
    INGOT_KERNELS(INGOT_KERNEL_ID) INGOT_KERNEL_COUNT
} ingot_kernel_id;

/* Indices come from the caller at run time, so the kernel that follows them checks them. */
typedef enum ingot_fault {
    INGOT_FAULT_NONE,
    INGOT_FAULT_ROW,
    INGOT_FAULT_SEQUENCE,
    INGOT_FAULT_POSITION,
    INGOT_FAULT_PAGE,
} ingot_fault;

typedef struct ingot_tile {
    size_t x;
    size_t y;
    void *scratch; /* aligned to 64 bytes; for the kernels that state a need */
} ingot_tile;

/* Unless a kernel says otherwise, x counts blocks of this many rows and y is zero. */
enum {
    INGOT_TILE_ROWS = 16
};

/* The part of [0, total) that the tile at `index` covers. */
typedef struct ingot_range {
    size_t first;
    size_t end;
} ingot_range;

static inline ingot_range ingot_tile_range(size_t index, size_t size, size_t total) {
    return (ingot_range){index * size, ingot_min((index + 1) * size, total)};
}

/* The elementwise kernels see flat arrays; x counts blocks of this many elements. */
enum {
    INGOT_TILE_ELEMENTS = 32768
};

typedef struct ingot_copy_args {
    const uint8_t *input;
    uint8_t *output;
    size_t count;
} ingot_copy_args;

typedef struct ingot_unary_args {
    const float *input;
    float *output;
    size_t count;
} ingot_unary_args;

typedef struct ingot_binary_args {
    const float *left;
    const float *right; /* [period], repeated */
    float *output;
    size_t count;
    size_t period;
} ingot_binary_args;

typedef struct ingot_quantize_args {
    const float *input;
    ingot_rows output;
    size_t rows;
} ingot_quantize_args;

typedef struct ingot_rms_norm_args {
    const float *input;
    const float *weight; /* [width] */
    ingot_rows output;
    size_t rows;
    float epsilon;
} ingot_rms_norm_args;

typedef struct ingot_gather_args {
    const void *table;      /* [table_rows, width] */
    const int32_t *indices; /* [rows] */
    float *output;          /* [rows, width] */
    size_t rows;
    size_t width;
    size_t table_rows;
    ingot_type type;
    bool packed; /* in the panels of linear/panel.h, shared with a matmul */
} ingot_gather_args;

typedef struct ingot_rotary_angles_args {
    const int32_t *positions; /* [rows] */
    const float *frequencies; /* [pairs], in radians a position */
    float *output;            /* [rows, 2, pairs]: cosines, then sines */
    size_t rows;
    size_t pairs;
} ingot_rotary_angles_args;

typedef struct ingot_rope_args {
    const float *input;  /* [rows, heads, head_size] */
    const float *angles; /* [rows, 2, pairs] */
    float *output;
    size_t rows;
    size_t heads;
    size_t head_size; /* elements past 2 * pairs pass through */
    size_t pairs;
    bool adjacent; /* pair i is (2i, 2i + 1); otherwise (i, i + pairs) */
} ingot_rope_args;

enum {
    INGOT_PAGE_SLOTS = 64
};

/* A paged F16 cache and each token's place in it. Keys are transposed within a page, so both of
 * attention's products run along contiguous vectors. */
typedef struct ingot_paged_cache {
    uint16_t *keys;            /* [pages, kv_heads, head_size, INGOT_PAGE_SLOTS] */
    uint16_t *values;          /* [pages, kv_heads, INGOT_PAGE_SLOTS, head_size] */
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
} ingot_attention_args;

static inline size_t ingot_attention_scratch_bytes(size_t queries_per_kv, size_t head_size) {
    size_t floats_per_query = 2 * head_size + 32; /* its copy, its sums and the softmax's state */
    return INGOT_TILE_ROWS * queries_per_kv * floats_per_query * sizeof(float);
}

/* One matrix as a file stores it. weight = element * scales[row * scale_stride] */
typedef struct ingot_pack_source {
    const void *data; /* [rows, depth] */
    const float *scales;
    size_t scale_stride;
} ingot_pack_source;

/* x is a panel of linear/panel.h. Two sources are a gate and an up projection. */
typedef struct ingot_pack_args {
    ingot_pack_source sources[2];
    uint8_t *panels;
    size_t rows; /* of each source */
    size_t depth;
    ingot_type type;
    bool gated;
} ingot_pack_args;

/* x counts blocks of panels, y blocks of tokens. */
enum {
    INGOT_LINEAR_TILE_PANELS = 8,
    INGOT_LINEAR_TILE_TOKENS = 256,
    INGOT_LINEAR_SCRATCH_BYTES = 324 << 10
};

/* output = input * weights^T, or if `gated`, silu(input * gate^T) * (input * up^T). */
typedef struct ingot_linear_args {
    ingot_rows input; /* floats for linear_f32, quantized for the others */
    const uint8_t *panels;
    ingot_rows output;
    size_t tokens;
    ingot_type type; /* of the weights */
    bool gated;
} ingot_linear_args;

typedef union ingot_kernel_args {
    ingot_copy_args copy;
    ingot_unary_args unary;
    ingot_binary_args binary;
    ingot_quantize_args quantize;
    ingot_rms_norm_args rms_norm;
    ingot_gather_args gather;
    ingot_rotary_angles_args rotary_angles;
    ingot_rope_args rope;
    ingot_cache_write_args cache_write;
    ingot_attention_args attention;
    ingot_pack_args pack;
    ingot_linear_args linear;
} ingot_kernel_args;

typedef ingot_fault (*ingot_kernel)(const ingot_kernel_args *args, ingot_tile tile);

/* [INGOT_KERNEL_COUNT]. The caller has checked that this processor runs `isa`. */
const ingot_kernel *ingot_kernels_for(ingot_isa isa);

const char *ingot_kernel_name(ingot_kernel_id kernel);

#endif
