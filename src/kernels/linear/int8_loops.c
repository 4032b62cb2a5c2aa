/* The matmul with int8 activations. */
#include "kernels/linear/int8_slab.h"

INGOT_INLINE void add_plain_span(loop_kind loop, const int8_slab *slab, const void *rearranged,
                                 size_t span, dot_operands in, group_sums *group) {
    (void)rearranged;
    (void)span;
    /* The next block of tokens lies too far away for the processor to foresee. Narrower vectors
     * take long enough over a block to hide that. */
    if (in.shape.tokens == BLOCK_TOKENS && LANES == 16) {
        size_t distance =
            ingot_rows_bytes(INGOT_TYPE_I8, INGOT_TOKEN_BLOCK, slab->tile->input.width);
        prefetch_near((uintptr_t)in.inputs + distance, BLOCK_TOKENS * sizeof *in.inputs);
    }
    add_span(loop, in, group);
}

INGOT_INLINE void multiply_plane(loop_kind loop, int8_slab *slab, ingot_range tokens) {
    for (size_t span = 0; span < slab->spans; span++) {
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            prepare_rows(loop, slab->plane, &slab->weights[span], lane);
        }
    }
    size_t token = tokens.first;
    for (; token + BLOCK_TOKENS <= tokens.end; token += BLOCK_TOKENS) {
        multiply_block(loop, add_plain_span, BLOCK_TOKENS, slab, token, NULL);
    }
    for (; token + 2 <= tokens.end; token += 2) {
        multiply_block(loop, add_plain_span, 2, slab, token, NULL);
    }
    if (token < tokens.end) {
        multiply_block(loop, add_plain_span, 1, slab, token, NULL);
    }
}

#define DEFINE_LOOP(name, loop)                                                                    \
    static void name(int8_slab *slab, ingot_range tokens) {                                        \
        multiply_plane(loop, slab, tokens);                                                        \
    }

DEFINE_LOOP(whole_scales, WHOLE_SCALES)
DEFINE_LOOP(spans_of_4_bits, SPANS_OF_4_BITS)
DEFINE_LOOP(spans_of_5_bits, SPANS_OF_5_BITS)
DEFINE_LOOP(spans_of_8_bits, SPANS_OF_8_BITS)
DEFINE_LOOP(runs_of_5_bits, RUNS_OF_5_BITS)
DEFINE_LOOP(runs_of_6_bits, RUNS_OF_6_BITS)
DEFINE_LOOP(runs_of_7_bits, RUNS_OF_7_BITS)

static size_t multiply_rearranged(loop_kind loop, int8_slab *slab) {
#if defined(INGOT_USE_AMX)
    return loop == WHOLE_SCALES ? VARIANT(multiply_on_tiles)(slab) : 0;
#elif defined(DOT_IN_HALVES)
    if (tile_token_count(slab->tile) <= MAX_STREAMED_TOKENS) {
        return 0;
    }
    if (loop == WHOLE_SCALES) {
        return VARIANT(multiply_paired_runs)(slab);
    }
    return loop == SPANS_OF_8_BITS ? VARIANT(multiply_wide_codes)(slab) : 0;
#else
    (void)loop;
    (void)slab;
    return 0;
#endif
}

void VARIANT(multiply_int8_slab)(const linear_tile *tile, const slab_job *job) {
    static void (*const loops[])(int8_slab *, ingot_range) = {
        [WHOLE_SCALES] = whole_scales,       [SPANS_OF_4_BITS] = spans_of_4_bits,
        [SPANS_OF_5_BITS] = spans_of_5_bits, [SPANS_OF_8_BITS] = spans_of_8_bits,
        [RUNS_OF_5_BITS] = runs_of_5_bits,   [RUNS_OF_6_BITS] = runs_of_6_bits,
        [RUNS_OF_7_BITS] = runs_of_7_bits,
    };
    const ingot_panel *panel = tile->panels[job->panel];
    const weight_format *format = VARIANT(format_of)(panel->type);
    ingot_range spans = {job->depth.first / INGOT_SPAN, job->depth.end / INGOT_SPAN};
    size_t blocks = tile_token_count(tile) / BLOCK_TOKENS;
    size_t steps = SLAB_SPANS + blocks * (SLAB_DEPTH / INGOT_MAX_GROUP);
    int8_slab slab = {
        .tile = tile,
        .panel = job->panel,
        .weights = tile->slab,
        .first_span = spans.first,
        .spans = spans.end - spans.first,
        .group_spans = tile->input.group / INGOT_SPAN,
        .ahead = prefetch_over(job->upcoming, job->upcoming_bytes, steps),
    };
    format->unpack(panel, spans, slab.weights, &slab.ahead);

    ingot_range tokens = tile->tokens;
    tokens.first += multiply_rearranged(format->loop, &slab);
    for (; slab.plane < panel->planes && tokens.first < tokens.end; slab.plane++) {
        loops[format->loop](&slab, tokens);
    }
}

size_t VARIANT(stream_int8_panels)(const linear_tile *tile, size_t first) {
    const ingot_panel *const *panels = &tile->panels[first];
    const weight_format *format = VARIANT(format_of)(panels[0]->type);
    size_t most = format->stream ? ingot_min(MAX_STREAMS, tile->panel_count - first) : 0;
    size_t count = 0;
    while (count < most && panels[count]->type == panels[0]->type && panels[count]->planes == 1) {
        count++;
    }
    if (count > 0) {
        format->stream(&(stream_job){
            .panels = panels,
            .panel_count = count,
            .spans = tile->input.width / INGOT_SPAN,
            .group_spans = tile->input.group / INGOT_SPAN,
            .inputs = ingot_span_at(&tile->input, tile->tokens.first, 0),
            .sums = tile_sums(tile, first, tile->tokens.first),
            .sums_stride = tile->panel_stride,
        });
    }
    return count;
}
