/* One tile of a matmul: its part of the work, its sums in scratch memory, and their write-out. */
#ifndef INGOT_KERNELS_LINEAR_TILE_H
#define INGOT_KERNELS_LINEAR_TILE_H

#include "kernels/linear/formats/format.h"

enum {
    /* A slab is one panel over a stretch of the depth. It is unpacked once into the first-level
     * cache, and serves all of the tile's tokens. */
    SLAB_BYTES = 184 << 10,
    FLOAT_SLAB_DEPTH = 128,
    INT8_SLAB_DEPTH = 256,
    /* Up to this many tokens, memory sets the pace and the weights are read in their own order. */
    MAX_STREAMED_TOKENS = 16
};

typedef struct linear_tile {
    const ingot_linear_args *args;
    const ingot_projection *projection;
    size_t first_column; /* of the output */
    const ingot_panel *panels[INGOT_LINEAR_TILE_PANELS];
    size_t panel_count;

    ingot_rows input;    /* the argument's, or an expert's rows gathered in the scratch */
    ingot_range tokens;  /* rows of `input` */
    const size_t *slots; /* the output's row for each of them; NULL if it is the same */

    void *slab;
    float *sums;         /* [panels, tokens, INGOT_PANEL_ROWS] */
    size_t panel_stride; /* of `sums` */

    /* A pointer, so that a program which never writes the cache is linked without it. */
    ingot_fault (*store_head)(const ingot_paged_cache *cache, bool is_key, size_t token,
                              size_t head, const float *values);
} linear_tile;

static inline size_t tile_token_count(const linear_tile *tile) {
    return tile->tokens.end - tile->tokens.first;
}

static inline float *tile_sums(const linear_tile *tile, size_t panel, size_t token) {
    return tile->sums + panel * tile->panel_stride +
           (token - tile->tokens.first) * INGOT_PANEL_ROWS;
}

/* Adds one slab's products to the sums. Meanwhile it should fetch `upcoming_bytes` at `upcoming`.
 */
typedef struct slab_job {
    size_t panel;
    ingot_range depth;
    uintptr_t upcoming;
    size_t upcoming_bytes;
} slab_job;

/* Each panel's slabs come in order. */
void VARIANT(multiply_float_slab)(const linear_tile *tile, const slab_job *job);
void VARIANT(multiply_int8_slab)(const linear_tile *tile, const slab_job *job);

/* For a tile of one token: all the products of the panel `first` and of a few after it. Returns how
 * many panels it has done, which is none if that one must go slab by slab. */
size_t VARIANT(stream_int8_panels)(const linear_tile *tile, size_t first);

/* Applies the multipliers and the projection's stages, and stores the tile. */
ingot_fault VARIANT(write_tile)(const linear_tile *tile);

#endif
