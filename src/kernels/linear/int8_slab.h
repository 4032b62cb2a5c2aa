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

/* Some instruction sets have a faster way for whole scales and many tokens, with the operands in a
 * form of their own. It returns how many of the tile's leading tokens it has done. */
size_t VARIANT(multiply_rearranged)(int8_slab *slab);

/* Otherwise the inputs are still as an earlier panel of this type rearranged them. */
static inline bool is_first_to_read_inputs(const int8_slab *slab) {
    const linear_tile *tile = slab->tile;
    size_t first = 0;
    while (tile->panels[first]->type != tile->panels[slab->panel]->type) {
        first++;
    }
    return first == slab->panel || tile_token_count(tile) <= MAX_STREAMED_TOKENS;
}

#endif
