/* The matmul with int8 activations: two inner loops, which every block format shares.
 *
 * Integer totals are exact, and they become floats at the same places in the same order whatever
 * the block's size, so decode, prefill and every instruction set agree to the bit. */
#include "kernels/linear/dot/dot.h"
#include "kernels/linear/int8_slab.h"

/* Adds a group's sums, times its activation scale, to the tile's. */
INGOT_INLINE void add_group(size_t tokens, const vf32 *group, const ingot_quantized_span *inputs,
                            float factor, float *sums) {
    FOR_BLOCK(tokens, i) {
        float *sum = sums + i / BLOCK_VECTORS * INGOT_PANEL_ROWS + i % BLOCK_VECTORS * LANES;
        vf32_store(sum, vf32_fma(group[i], vf32_splat(inputs[i / BLOCK_VECTORS].scale * factor),
                                 vf32_load(sum)));
    }
}

/* A whole group is one integer total. */
INGOT_INLINE void sum_whole_scales(dot_operands in, size_t spans, vf32 *group) {
    vu32 totals[MAX_BLOCK];
    FOR_BLOCK(in.tokens, i) {
        totals[i] = vu32_splat(0);
    }
    for (; spans > 0; spans--, in.weights++, in.inputs += INGOT_TOKEN_BLOCK) {
        dot_scaled(in, totals);
    }
    FOR_BLOCK(in.tokens, i) {
        group[i] = vf32_from_signed(totals[i]);
    }
}

/* Each run or span is a total of its own: scale * sum(code * x) + min * sum(x). */
INGOT_INLINE void sum_float_scales(loop_kind loop, dot_operands in, size_t spans, vf32 *group) {
    const size_t parts = scales_by_run(loop) ? 2 : 1;
    FOR_BLOCK(in.tokens, i) {
        group[i] = vf32_splat(0);
    }
    for (; spans > 0; spans--, in.weights++, in.inputs += INGOT_TOKEN_BLOCK) {
        INGOT_UNROLL
        for (size_t part = 0; part < parts; part++) {
            vu32 totals[MAX_BLOCK];
            dot_quads(in, part * RUN_QUADS, QUADS / parts, code_bits(loop), totals);
            FOR_BLOCK(in.tokens, i) {
                const ingot_quantized_span *input = &in.inputs[i / BLOCK_VECTORS];
                size_t lane = in.lane + i % BLOCK_VECTORS * LANES;
                group[i] = vf32_fma(vf32_from_signed(totals[i]),
                                    vf32_load(&in.weights->scales[part][lane]), group[i]);
                group[i] = vf32_fma(vf32_splat(parts == 2 ? input->run_sums[part] : input->sum),
                                    vf32_load(&in.weights->mins[part][lane]), group[i]);
            }
        }
    }
}

/* `tokens`, which lie in one token block, against the whole slab. */
INGOT_INLINE void multiply_block(loop_kind loop, size_t tokens, int8_slab *slab, size_t token) {
    const ingot_quantized_span *inputs = ingot_span_at(&slab->tile->input, token, slab->first_span);
    float *sums = tile_sums(slab->tile, slab->panel, token);
    for (size_t first = 0; first < slab->spans; first += slab->group_spans) {
        size_t spans = ingot_min(slab->group_spans, slab->spans - first);
        prefetch_some(&slab->ahead);
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += BLOCK_VECTORS * LANES) {
            dot_operands in = {tokens, slab->weights + first, lane,
                               inputs + first * INGOT_TOKEN_BLOCK};
            vf32 group[MAX_BLOCK];
            if (loop == WHOLE_SCALES) {
                sum_whole_scales(in, spans, group);
            } else {
                sum_float_scales(loop, in, spans, group);
            }
            add_group(tokens, group, in.inputs, loop == WHOLE_SCALES ? slab->plane_factor : 1.0F,
                      sums + lane);
        }
    }
}

INGOT_INLINE void multiply_tokens(loop_kind loop, int8_slab *slab, ingot_range tokens) {
    size_t token = tokens.first;
    for (; token + BLOCK_TOKENS <= tokens.end; token += BLOCK_TOKENS) {
        multiply_block(loop, BLOCK_TOKENS, slab, token);
    }
    for (; BLOCK_TOKENS > 2 && token + 2 <= tokens.end; token += 2) {
        multiply_block(loop, 2, slab, token);
    }
    if (token < tokens.end) {
        multiply_block(loop, 1, slab, token);
    }
}

#define DEFINE_LOOP(name, loop)                                                                    \
    static void name(int8_slab *slab, ingot_range tokens) {                                        \
        multiply_tokens(loop, slab, tokens);                                                       \
    }

DEFINE_LOOP(whole_scales, WHOLE_SCALES)
DEFINE_LOOP(spans_of_4_bits, SPANS_OF_4_BITS)
DEFINE_LOOP(spans_of_5_bits, SPANS_OF_5_BITS)
DEFINE_LOOP(spans_of_8_bits, SPANS_OF_8_BITS)
DEFINE_LOOP(runs_of_5_bits, RUNS_OF_5_BITS)
DEFINE_LOOP(runs_of_6_bits, RUNS_OF_6_BITS)

static void select_plane(int8_slab *slab, uint32_t plane) {
    slab->plane_factor = (float)(1U << (plane * PLANE_BITS));
    for (unpacked_span *span = slab->weights; span < slab->weights + slab->spans; span++) {
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
            vu32 scales[2];
            INGOT_UNROLL
            for (size_t run = 0; run < 2; run++) {
                scales[run] = (vu32_load(&span->whole_scales[run][lane]) >> (plane * PLANE_BITS)) &
                              ((1U << PLANE_BITS) - 1);
            }
            dot_prepare_scales(scales, span, lane);
        }
    }
}

static void multiply_slab(const linear_tile *tile, const slab_job *job) {
    static void (*const loops[])(int8_slab *, ingot_range) = {
        [WHOLE_SCALES] = whole_scales,       [SPANS_OF_4_BITS] = spans_of_4_bits,
        [SPANS_OF_5_BITS] = spans_of_5_bits, [SPANS_OF_8_BITS] = spans_of_8_bits,
        [RUNS_OF_5_BITS] = runs_of_5_bits,   [RUNS_OF_6_BITS] = runs_of_6_bits,
    };
    const ingot_panel *panel = tile->panels[job->panel];
    const weight_format *format = VARIANT(format_of)(panel->type);
    ingot_range spans = {job->depth.first / INGOT_SPAN, job->depth.end / INGOT_SPAN};
    size_t steps = SLAB_SPANS + tile_token_count(tile) / BLOCK_TOKENS *
                                    (SLAB_SPANS * INGOT_SPAN / INGOT_MAX_GROUP);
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
#if defined(DOT_PREPARES_CODES)
    for (size_t span = 0; span < slab.spans; span++) {
        dot_prepare_codes(format->loop, &slab.weights[span]);
    }
#endif

    ingot_range tokens = tile->tokens;
#if defined(INGOT_USE_AMX)
    if (format->loop == WHOLE_SCALES) {
        tokens.first += VARIANT(multiply_on_tiles)(&slab);
    }
#endif
    for (uint32_t plane = 0; plane < panel->planes && tokens.first < tokens.end; plane++) {
        if (format->loop == WHOLE_SCALES) {
            select_plane(&slab, plane);
        }
        loops[format->loop](&slab, tokens);
    }
}

ingot_fault VARIANT(linear_a8)(const ingot_kernel_args *any, ingot_tile tile) {
    return VARIANT(multiply_tile)(&any->linear, tile, SLAB_SPANS * INGOT_SPAN, multiply_slab);
}
