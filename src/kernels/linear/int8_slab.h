/* An unpacked slab, and the walk over it that the integer loops share. */
#ifndef INGOT_KERNELS_LINEAR_INT8_SLAB_H
#define INGOT_KERNELS_LINEAR_INT8_SLAB_H

#include "kernels/linear/group.h"
#include "kernels/linear/tile.h"

enum {
    SLAB_DEPTH = INT8_SLAB_DEPTH,
    SLAB_SPANS = SLAB_DEPTH / INGOT_SPAN
};

_Static_assert(SLAB_DEPTH % INGOT_MAX_GROUP == 0, "a slab holds whole groups");

typedef struct int8_slab {
    const linear_tile *tile;
    size_t panel;
    unpacked_span *weights; /* [spans], at the start of the tile's slab */
    size_t first_span;
    size_t spans;
    size_t group_spans;
    uint32_t plane;
    prefetcher ahead;
} int8_slab;

static inline const ingot_quantized_span *slab_inputs(const int8_slab *slab, size_t token) {
    return ingot_span_at(&slab->tile->input, token, slab->first_span);
}

/* Adds span `span` of the slab to the group. `rearranged` is the block's inputs in a form of the
 * adder's own, if it has one. */
typedef void (*span_adder)(loop_kind loop, const int8_slab *slab, const void *rearranged,
                           size_t span, dot_operands in, group_sums *group);

/* `tokens`, which lie in one token block, against the whole slab. The first three arguments
 * are constant at the call. */
INGOT_INLINE void multiply_block(loop_kind loop, span_adder add, size_t tokens, int8_slab *slab,
                                 size_t token, const void *rearranged) {
    const block_shape shape = {tokens, BLOCK_VECTORS};
    const ingot_quantized_span *inputs = slab_inputs(slab, token);
    float *sums = tile_sums(slab->tile, slab->panel, token);
    if (tokens == BLOCK_TOKENS) {
        size_t bytes = tokens * INGOT_PANEL_ROWS * sizeof *sums;
        prefetch_near((uintptr_t)sums + bytes, bytes); /* the next block's */
    }
    for (size_t first = 0; first < slab->spans; first += slab->group_spans) {
        size_t end = ingot_min(first + slab->group_spans, slab->spans);
        const ingot_quantized_span *scales = &inputs[first * INGOT_TOKEN_BLOCK];
        prefetch_some(&slab->ahead);
        prefetch_near((uintptr_t)scales, tokens * sizeof *scales);
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += shape.vectors * LANES) {
            group_sums group;
            begin_group(shape, &group);
            for (size_t span = first; span < end; span++) {
                dot_operands in = {shape, &slab->weights[span], lane,
                                   &inputs[span * INGOT_TOKEN_BLOCK]};
                add(loop, slab, rearranged, span, in, &group);
            }
            end_group(loop, shape, &group, scales, slab->plane, sums + lane);
        }
    }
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
    size_t width = slab->tile->input.width;
    size_t distance = ingot_rows_bytes(INGOT_TYPE_I8, 2 * INGOT_TOKEN_BLOCK, width);
    prefetch_near((uintptr_t)input + distance, 1);
    return input;
}

/* If not, the inputs are still as the panel before rearranged them. */
static inline bool must_rearrange_inputs(const int8_slab *slab) {
    const linear_tile *tile = slab->tile;
    return slab->panel == 0 || tile_token_count(tile) <= MAX_STREAMED_TOKENS ||
           tile->panels[slab->panel - 1]->type != tile->panels[slab->panel]->type;
}

#endif
