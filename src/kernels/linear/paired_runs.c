/* NVFP4 prefill without VNNI. The byte multiplier keeps the two halves of a word apart. With run 0
 * of a span in the low halves and run 1 in the high ones, one offset and one multiply finish both
 * runs, which saves a tenth of the instructions. That repays rearranging both operands. */
#include "kernels/linear/int8_slab.h"

#if defined(DOT_IN_HALVES)

/* Word j has inputs 2j and 2j + 1 of each run. */
typedef struct paired_span {
    uint32_t codes[QUADS];
    uint32_t offsets;
} paired_span;

typedef struct workspace {
    unpacked_span unpacked[SLAB_SPANS]; /* the slab's weights */
    paired_span inputs[INGOT_LINEAR_TILE_TOKENS / BLOCK_TOKENS][SLAB_SPANS][BLOCK_TOKENS];
} workspace;

_Static_assert(sizeof(workspace) <= SLAB_BYTES, "it fits the slab's room");

static void pair_inputs(const int8_slab *slab, size_t tokens, workspace *work) {
    typedef uint16_t halves __attribute__((vector_size(INGOT_SPAN)));
    for (size_t block = 0; block < tokens / BLOCK_TOKENS; block++) {
        const ingot_quantized_span *inputs =
            slab_inputs(slab, slab->tile->tokens.first + block * BLOCK_TOKENS);
        for (size_t i = 0; i < slab->spans * BLOCK_TOKENS; i++) {
            const ingot_quantized_span *input =
                fetch_input(slab, inputs, i / BLOCK_TOKENS, i % BLOCK_TOKENS);
            paired_span *paired = &work->inputs[block][i / BLOCK_TOKENS][i % BLOCK_TOKENS];
            halves codes;
            __builtin_memcpy(&codes, input->codes, sizeof codes);
            codes = __builtin_shufflevector(codes, codes, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6,
                                            14, 7, 15);
            __builtin_memcpy(paired->codes, &codes, sizeof codes);
            paired->offsets = input->run_offsets[0] | input->run_offsets[1] << 16;
        }
    }
}

/* Into the spare codes, so that the tokens left over still find the others. */
static void pair_weights(unpacked_span *span) {
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
        INGOT_UNROLL
        for (size_t quad = 0; quad < RUN_QUADS; quad++) {
            vu32 first = vu32_load(&span->codes[quad][lane]);
            vu32 second = vu32_load(&span->codes[RUN_QUADS + quad][lane]);
            vu32_store(&span->codes[QUADS + 2 * quad][lane], (first & 0xFFFF) | second << 16);
            vu32_store(&span->codes[QUADS + 2 * quad + 1][lane],
                       first >> 16 | (second & 0xFFFF0000));
        }
        vu32 first = vu32_load(&span->whole_scales[0][lane]);
        vu32 second = vu32_load(&span->whole_scales[1][lane]);
        vu32_store(&span->plane_scales[0][lane], first | second << 16);
    }
}

/* A half may wrap on the way; with its offset, its run's product fits. */
INGOT_INLINE void add_paired_span(loop_kind loop, const int8_slab *slab, const void *rearranged,
                                  size_t span, dot_operands in, group_sums *group) {
    (void)loop;
    (void)slab;
    const paired_span *inputs = (const paired_span *)rearranged + span * BLOCK_TOKENS;
    vu32 halves[MAX_BLOCK];
    FOR_BLOCK(in.shape, i) {
        halves[i] = vu32_splat(inputs[token_of(in.shape, i)].offsets);
    }
    INGOT_UNROLL
    for (size_t word = 0; word < QUADS; word++) {
        FOR_BLOCK(in.shape, i) {
            vu32 pairs = multiply_byte_pairs(weight_quad(in, QUADS + word, i),
                                             vu32_splat(inputs[token_of(in.shape, i)].codes[word]));
            halves[i] = keep_order(add_halves(halves[i], pairs));
        }
    }
    FOR_BLOCK(in.shape, i) {
        vu32 scales = row_words(in, in.weights->plane_scales[0], i);
        group->totals[i] += multiply_half_pairs(halves[i], scales);
    }
}

size_t VARIANT(multiply_paired_runs)(int8_slab *slab) {
    workspace *work = slab->tile->slab;
    size_t blocks = tile_token_count(slab->tile) / BLOCK_TOKENS;
    if (must_rearrange_inputs(slab)) {
        pair_inputs(slab, blocks * BLOCK_TOKENS, work);
    }
    if (slab->tile->panels[slab->panel]->planes > 1) {
        return 0;
    }
    for (size_t span = 0; span < slab->spans; span++) {
        pair_weights(&work->unpacked[span]);
    }
    for (size_t block = 0; block < blocks; block++) {
        size_t token = slab->tile->tokens.first + block * BLOCK_TOKENS;
        multiply_block(WHOLE_SCALES, add_paired_span, BLOCK_TOKENS, slab, token,
                       work->inputs[block]);
    }
    return blocks * BLOCK_TOKENS;
}

#endif
