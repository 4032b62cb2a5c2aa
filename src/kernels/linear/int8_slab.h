/* An unpacked slab, as the integer loops take it. */
#ifndef INGOT_KERNELS_LINEAR_INT8_SLAB_H
#define INGOT_KERNELS_LINEAR_INT8_SLAB_H

#include "kernels/linear/tile.h"

enum {
    SLAB_SPANS = 8
};

_Static_assert(SLAB_SPANS *INGOT_SPAN % INGOT_MAX_GROUP == 0, "a slab holds whole groups");

typedef struct int8_slab {
    const linear_tile *tile;
    size_t panel;
    unpacked_span *weights; /* [spans], at the start of the tile's slab */
    size_t first_span;
    size_t spans;
    size_t group_spans;
    float plane_unit; /* see end_group */
    prefetcher ahead;
} int8_slab;

static inline const ingot_quantized_span *slab_inputs(const int8_slab *slab, size_t token) {
    return ingot_span_at(&slab->tile->input, token, slab->first_span);
}

/* Of the next block of as many tokens. */
INGOT_INLINE void fetch_next_sums(const float *sums, size_t tokens) {
    size_t bytes = tokens * INGOT_PANEL_ROWS * sizeof *sums;
    prefetch_near((uintptr_t)sums + bytes, bytes);
}

/* Some instruction sets have a faster way for many tokens, with the operands in a form of its own.
 * Each returns how many of the tile's leading tokens it has done. */
size_t VARIANT(multiply_on_tiles)(int8_slab *slab);
size_t VARIANT(multiply_paired_runs)(int8_slab *slab);
size_t VARIANT(multiply_wide_codes)(int8_slab *slab);

/* For rearranging, which is too quick to hide memory's latency: it also asks for the span of a
 * token that is two token blocks on. */
static inline const ingot_quantized_span *
fetch_input(const int8_slab *slab, const ingot_quantized_span *inputs, size_t span, size_t token) {
    const ingot_quantized_span *input = &inputs[span * INGOT_TOKEN_BLOCK + token];
    prefetch_near((uintptr_t)input + ingot_rows_bytes(INGOT_TYPE_I8, 2 * INGOT_TOKEN_BLOCK,
                                                      slab->tile->input.width),
                  1);
    return input;
}

/* If not, the inputs are still as the panel before rearranged them. */
static inline bool must_rearrange_inputs(const int8_slab *slab) {
    const linear_tile *tile = slab->tile;
    return slab->panel == 0 || tile_token_count(tile) <= MAX_STREAMED_TOKENS ||
           tile->panels[slab->panel - 1]->type != tile->panels[slab->panel]->type;
}

#endif
