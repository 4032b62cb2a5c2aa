/* The matmul with int8 activations. A format's file defines these, then includes this one:
 *
 *   packed_span    its span of a panel
 *   unpack_run     (span, run, lane, plane) -> the run_weights of LANES rows
 *   add_run        (total, weights, token's span, run) -> total
 *   segment_spans  (activation group) -> how many spans one integer total may cover
 *   add_segment    (sum, total, last weights, token's last span, plane) -> sum
 *
 * Totals are exact, and every path turns them into floats at the same places in the same order, so
 * decode and prefill agree to the bit. */
#ifndef INGOT_KERNELS_LINEAR_INT8_LOOPS_H
#define INGOT_KERNELS_LINEAR_INT8_LOOPS_H

#include "kernels/linear/tile.h"

enum {
    SLAB_SPANS = 16,
    BLOCK_VECTORS = REGISTERS / 16,
    BLOCK_LANES = BLOCK_VECTORS * LANES,
    BLOCKS_IN_PANEL = INGOT_PANEL_ROWS / BLOCK_LANES,
    /* Up to this many tokens, storing unpacked weights costs more than it saves. */
    MAX_STREAMED_TOKENS = 4,
    SPAN_LINES = sizeof(packed_span) / CACHE_LINE,
    PREFETCH_LINES = (SPAN_LINES + BLOCKS_IN_PANEL - 1) / BLOCKS_IN_PANEL
};

typedef struct unpacked_span {
    run_weights runs[2][BLOCK_VECTORS];
} unpacked_span;

_Static_assert(SLAB_SPANS * sizeof(unpacked_span) <= SLAB_BYTES, "a slab fits");
_Static_assert(SLAB_SPANS *INGOT_SPAN % INGOT_MAX_GROUP == 0, "a slab holds whole groups");

/* BLOCK_LANES rows of a panel, over a stretch of the depth. */
typedef struct slab {
    const packed_span *packed;
    const unpacked_span *unpacked;
    size_t lane;
    size_t span_count;
    size_t segment_spans;
    unsigned plane;
} slab;

INGOT_INLINE run_weights fetch_run(bool streamed, const slab *weights, size_t span, size_t run,
                                   size_t vector) {
    if (streamed) {
        return unpack_run(&weights->packed[span], run, weights->lane + vector * LANES,
                          weights->plane);
    }
    return weights->unpacked[span].runs[run][vector];
}

/* The inner loop: `tokens` by BLOCK_LANES totals stay in registers over a segment. */
INGOT_INLINE void multiply_block(size_t tokens, bool streamed, const slab *weights,
                                 const ingot_quantized_span *inputs, float *sums) {
    for (size_t span = 0; span < weights->span_count;) {
        size_t end = ingot_min(span + weights->segment_spans, weights->span_count);
        vu32 totals[INGOT_TOKEN_BLOCK][BLOCK_VECTORS];
        INGOT_UNROLL
        for (size_t i = 0; i < tokens * BLOCK_VECTORS; i++) {
            totals[i / BLOCK_VECTORS][i % BLOCK_VECTORS] = vu32_splat(0);
        }
        run_weights current[BLOCK_VECTORS];
        do {
            if (streamed) { /* each block of the panel fetches its share of the next slab */
                size_t line = (weights->lane / BLOCK_LANES * SLAB_SPANS + span) * PREFETCH_LINES;
                prefetch_lines(weights->packed, (SLAB_SPANS * SPAN_LINES + line) * CACHE_LINE,
                               PREFETCH_LINES);
            }
            INGOT_UNROLL
            for (size_t run = 0; run < 2; run++) {
                INGOT_UNROLL
                for (size_t v = 0; v < BLOCK_VECTORS; v++) {
                    current[v] = fetch_run(streamed, weights, span, run, v);
                }
                INGOT_UNROLL
                for (size_t i = 0; i < tokens * BLOCK_VECTORS; i++) {
                    size_t t = i / BLOCK_VECTORS;
                    size_t v = i % BLOCK_VECTORS;
                    totals[t][v] = add_run(totals[t][v], &current[v],
                                           &inputs[span * INGOT_TOKEN_BLOCK + t], run);
                }
            }
        } while (++span < end);

        const ingot_quantized_span *last = &inputs[(end - 1) * INGOT_TOKEN_BLOCK];
        INGOT_UNROLL
        for (size_t i = 0; i < tokens * BLOCK_VECTORS; i++) {
            size_t t = i / BLOCK_VECTORS;
            size_t v = i % BLOCK_VECTORS;
            float *sum = sums + t * INGOT_PANEL_ROWS + v * LANES;
            vf32_store(sum, add_segment(vf32_load(sum), totals[t][v], &current[v], &last[t],
                                        weights->plane));
        }
    }
}

/* For any count below a whole block. */
INGOT_INLINE void multiply_few(size_t tokens, bool streamed, const slab *weights,
                               const ingot_quantized_span *inputs, float *sums) {
    size_t done = 0;
    if (tokens & 4) {
        multiply_block(4, streamed, weights, inputs, sums);
        done += 4;
    }
    if (tokens & 2) {
        multiply_block(2, streamed, weights, inputs + done, sums + done * INGOT_PANEL_ROWS);
        done += 2;
    }
    if (tokens & 1) {
        multiply_block(1, streamed, weights, inputs + done, sums + done * INGOT_PANEL_ROWS);
    }
}

static slab slab_at(const linear_tile *tile, size_t panel, unsigned plane, size_t first_span) {
    const ingot_rows *input = &tile->args->input;
    return (slab){
        .packed = (const packed_span *)tile_panel(tile, panel)->weights + first_span,
        .unpacked = tile->slab,
        .span_count = ingot_min(SLAB_SPANS, input->width / INGOT_SPAN - first_span),
        .segment_spans = segment_spans(input->group),
        .plane = plane,
    };
}

/* Decode: the weights pass from memory through registers once, in the order they are stored. */
static void stream_panel(const linear_tile *tile, size_t panel, unsigned plane) {
    const ingot_rows *input = &tile->args->input;
    float *sums = tile_sums(tile, panel, tile->tokens.first);
    for (size_t span = 0; span < input->width / INGOT_SPAN; span += SLAB_SPANS) {
        slab weights = slab_at(tile, panel, plane, span);
        const ingot_quantized_span *inputs = ingot_span_at(input, tile->tokens.first, span);
        for (; weights.lane < INGOT_PANEL_ROWS; weights.lane += BLOCK_LANES) {
            multiply_few(tile->tokens.end - tile->tokens.first, true, &weights, inputs,
                         sums + weights.lane);
        }
    }
}

static void unpack_slab(const slab *weights, unpacked_span *unpacked) {
    for (size_t span = 0; span < weights->span_count; span++) {
        INGOT_UNROLL
        for (size_t i = 0; i < 2 * BLOCK_VECTORS; i++) {
            size_t run = i / BLOCK_VECTORS;
            size_t v = i % BLOCK_VECTORS;
            unpacked[span].runs[run][v] = fetch_run(true, weights, span, run, v);
        }
    }
}

/* Prefill: a slab is unpacked once into the first-level cache and serves all of the tile's tokens.
 * Meanwhile `upcoming`, the next slab, is fetched a little at a time. */
static void multiply_slab(const linear_tile *tile, size_t panel, unsigned plane, size_t span,
                          const void *upcoming) {
    const ingot_rows *input = &tile->args->input;
    slab weights = slab_at(tile, panel, plane, span);
    size_t fetched = 0;
    for (; weights.lane < INGOT_PANEL_ROWS; weights.lane += BLOCK_LANES) {
        unpack_slab(&weights, tile->slab);
        for (size_t token = tile->tokens.first; token < tile->tokens.end;
             token += INGOT_TOKEN_BLOCK) {
            if (fetched < SLAB_SPANS) {
                prefetch_lines(upcoming, fetched++ * sizeof(packed_span), SPAN_LINES);
            }
            const ingot_quantized_span *inputs = ingot_span_at(input, token, span);
            float *sums = tile_sums(tile, panel, token) + weights.lane;
            if (tile->tokens.end - token >= INGOT_TOKEN_BLOCK) {
                multiply_block(INGOT_TOKEN_BLOCK, false, &weights, inputs, sums);
            } else {
                multiply_few(tile->tokens.end - token, false, &weights, inputs, sums);
            }
        }
    }
}

static void multiply_plane(const linear_tile *tile, unsigned plane) {
    ingot_range panels = tile->panels;
    size_t spans = tile->args->input.width / INGOT_SPAN;
    for (size_t span = 0; span < spans; span += SLAB_SPANS) {
        for (size_t panel = panels.first; panel < panels.end; panel++) {
            slab next = panel + 1 < panels.end ? slab_at(tile, panel + 1, plane, span)
                                               : slab_at(tile, panels.first, plane,
                                                         ingot_min(span + SLAB_SPANS, spans));
            if (plane < tile_panel(tile, panel)->planes) {
                multiply_slab(tile, panel, plane, span, next.packed);
            }
        }
    }
}

static ingot_fault multiply_int8(const ingot_linear_args *args, ingot_tile where) {
    linear_tile tile = VARIANT(begin_tile)(args, where);
    if (tile.tokens.end - tile.tokens.first <= MAX_STREAMED_TOKENS) {
        for (size_t panel = tile.panels.first; panel < tile.panels.end; panel++) {
            for (unsigned plane = 0; plane < tile_panel(&tile, panel)->planes; plane++) {
                stream_panel(&tile, panel, plane);
            }
        }
    } else {
        multiply_plane(&tile, 0);
        multiply_plane(&tile, 1);
    }
    VARIANT(write_tile)(&tile);
    return INGOT_FAULT_NONE;
}

#endif
