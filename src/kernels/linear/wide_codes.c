/* Prefill of 8-bit codes without VNNI, where the byte multiplier would saturate. Codes and inputs
 * are widened to 16 bits, and Winograd's inner product halves the multiplies:
 *
 *     w0 x0 + w1 x1 = (w0 + x1) (w1 + x0) - w0 w1 - x0 x1
 *
 * The last two terms depend on one operand each, and are summed once, as it is rearranged. */
#include "kernels/linear/int8_slab.h"

#if defined(DOT_IN_HALVES)

typedef struct wide_span {
    uint32_t halves[2][QUADS]; /* a quad's inputs 0 and 2, and its inputs 1 and 3 */
    uint32_t correction;
    float sum; /* a copy, so that the loop reads one stream of inputs */
} wide_span;

typedef struct workspace {
    unpacked_span unpacked[SLAB_SPANS]; /* the slab's weights */
    struct {
        uint32_t halves[QUADS][2][INGOT_PANEL_ROWS];
        uint32_t corrections[INGOT_PANEL_ROWS];
    } weights[SLAB_SPANS];
    wide_span inputs[INGOT_LINEAR_TILE_TOKENS / BLOCK_TOKENS][SLAB_SPANS][BLOCK_TOKENS];
} workspace;

_Static_assert(sizeof(workspace) <= SLAB_BYTES, "it fits the slab's room");

static void widen_input(const ingot_quantized_span *input, wide_span *wide) {
    typedef int16_t halves __attribute__((vector_size(INGOT_SPAN)));
    typedef uint16_t unsigned_halves __attribute__((vector_size(INGOT_SPAN)));
    halves codes;
    __builtin_memcpy(&codes, input->codes, sizeof codes);
    halves even = (halves)((unsigned_halves)codes << 8) >> 8;
    halves odd = codes >> 8;
    halves products = even * odd;
    int32_t sum = 0;
    for (size_t i = 0; i < INGOT_SPAN / 2; i++) {
        sum += products[i];
    }
    __builtin_memcpy(wide->halves[0], &even, sizeof even);
    __builtin_memcpy(wide->halves[1], &odd, sizeof odd);
    wide->correction = (uint32_t)-sum;
    wide->sum = input->sum;
}

static void widen_inputs(const int8_slab *slab, size_t blocks, workspace *work) {
    for (size_t block = 0; block < blocks; block++) {
        const ingot_quantized_span *inputs =
            slab_inputs(slab, slab->tile->tokens.first + block * BLOCK_TOKENS);
        for (size_t span = 0; span < slab->spans; span++) {
            for (size_t token = 0; token < BLOCK_TOKENS; token++) {
                widen_input(fetch_input(slab, inputs, span, token),
                            &work->inputs[block][span][token]);
            }
        }
    }
}

static void widen_weights(workspace *work, size_t span) {
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += LANES) {
        vu32 correction = vu32_splat(0);
        for (size_t quad = 0; quad < QUADS; quad++) {
            vu32 codes = vu32_load(&work->unpacked[span].codes[quad][lane]);
            vu32 even = codes & 0x00FF00FF;
            vu32 odd = (codes >> 8) & 0x00FF00FF;
            vu32_store(&work->weights[span].halves[quad][0][lane], even);
            vu32_store(&work->weights[span].halves[quad][1][lane], odd);
            correction -= multiply_half_pairs(even, odd);
        }
        vu32_store(&work->weights[span].corrections[lane], correction);
    }
}

INGOT_INLINE void add_wide_span(loop_kind loop, const int8_slab *slab, const void *rearranged,
                                size_t span, dot_operands in, group_sums *group) {
    (void)loop;
    const workspace *work = (const workspace *)slab->weights;
    vu32 *totals = group->totals;
    const wide_span *inputs = (const wide_span *)rearranged + span * BLOCK_TOKENS;
    FOR_BLOCK(in.shape, i) {
        totals[i] = row_words(in, work->weights[span].corrections, i) +
                    inputs[token_of(in.shape, i)].correction;
    }
    INGOT_UNROLL
    for (size_t quad = 0; quad < QUADS; quad++) {
        FOR_BLOCK(in.shape, i) {
            const wide_span *input = &inputs[token_of(in.shape, i)];
            vu32 even = row_words(in, work->weights[span].halves[quad][0], i);
            vu32 odd = row_words(in, work->weights[span].halves[quad][1], i);
            vu32 product = multiply_half_pairs(add_halves(even, vu32_splat(input->halves[1][quad])),
                                               add_halves(odd, vu32_splat(input->halves[0][quad])));
            totals[i] = keep_order(totals[i] + product);
        }
    }
    FOR_BLOCK(in.shape, i) {
        add_total(in, 0, inputs[token_of(in.shape, i)].sum, i, group);
    }
}

size_t VARIANT(multiply_wide_codes)(int8_slab *slab) {
    workspace *work = slab->tile->slab;
    size_t blocks = tile_token_count(slab->tile) / BLOCK_TOKENS;
    if (must_rearrange_inputs(slab)) {
        widen_inputs(slab, blocks, work);
    }
    for (size_t span = 0; span < slab->spans; span++) {
        widen_weights(work, span);
    }
    for (size_t block = 0; block < blocks; block++) {
        size_t token = slab->tile->tokens.first + block * BLOCK_TOKENS;
        multiply_block(SPANS_OF_8_BITS, add_wide_span, BLOCK_TOKENS, slab, token,
                       work->inputs[block]);
    }
    return blocks * BLOCK_TOKENS;
}

#endif
