/* A language model's matmul, with the arithmetic of linear/. A step brings a stretch of the depth:
 * of the tokens' rows, and of a few panels, each under its header. A step that sends brings the
 * headers alone, and writes one block of tokens out. */
#include "kernels/array/program.h"
#include "kernels/linear/int8_slab.h"
#include "kernels/simd/gemm.h"

enum {
    UNPACKED_SPANS = INGOT_MAX_GROUP / INGOT_SPAN
};

_Static_assert(UNPACKED_SPANS * sizeof(unpacked_span) <= INGOT_ARRAY_LINEAR_SCRATCH,
               "the compiler sets this much aside");
_Static_assert((size_t)INGOT_ARRAY_LINEAR_DEPTH == SLAB_DEPTH,
               "planes are added in the CPU's order");

static linear_tile begin_tile(const array_step *step) {
    const ingot_linear_args *args = &step->args->linear;
    linear_tile tile = {args,
                        args->projections,
                        .input = args->input,
                        .tokens = {0, step->rows},
                        .slab = step->scratch,
                        .sums = step->sums,
                        .panel_stride = step->parameters->sums_stride};
    if (step->sends) {
        tile.sums += step->slice * INGOT_TOKEN_BLOCK * INGOT_PANEL_ROWS;
    } else {
        tile.sums += step->counts[INGOT_ARRAY_FIRST_PANEL] * tile.panel_stride;
    }
    tile.panel_count = step->counts[INGOT_ARRAY_PANELS];
    for (size_t i = 0; i < tile.panel_count; i++) {
        size_t stride = step->sends ? sizeof(ingot_panel) : args->projections->panel_bytes[0];
        tile.panels[i] = (const ingot_panel *)(args->projections->panels + i * stride);
    }
    return tile;
}

/* Leaves the sums ready for the next job, as the control code has left them for the first. */
static void write_out(const linear_tile *tile) {
    VARIANT(write_tile)(tile);
    for (size_t panel = 0; panel < tile->panel_count; panel++) {
        for (size_t i = 0; i < tile_token_count(tile) * INGOT_PANEL_ROWS; i += LANES) {
            vf32_store(tile_sums(tile, panel, 0) + i, vf32_splat(0));
        }
    }
}

INGOT_INLINE void add_plain_span(loop_kind loop, const int8_slab *slab, const void *rearranged,
                                 size_t span, dot_operands in, group_sums *group) {
    (void)slab;
    (void)rearranged;
    (void)span;
    add_span(loop, in, group);
}

INGOT_INLINE void multiply_unpacked(loop_kind loop, int8_slab *slab) {
    for (size_t i = 0; i < slab->spans * INGOT_PANEL_ROWS; i += LANES) {
        prepare_rows(loop, 0, &slab->weights[i / INGOT_PANEL_ROWS], i % INGOT_PANEL_ROWS);
        if (loop == WHOLE_SCALES && slab->plane > 0) {
            prepare_rows(loop, slab->plane, &slab->weights[i / INGOT_PANEL_ROWS],
                         i % INGOT_PANEL_ROWS);
        }
    }
    size_t token = 0;
    for (; token + BLOCK_TOKENS <= slab->tile->tokens.end; token += BLOCK_TOKENS) {
        multiply_block(loop, add_plain_span, BLOCK_TOKENS, slab, token, NULL);
    }
    for (; token < slab->tile->tokens.end; token++) {
        multiply_block(loop, add_plain_span, 1, slab, token, NULL);
    }
}

typedef void (*unpacking)(const ingot_panel *, ingot_range, unpacked_span *, prefetcher *);

/* There is room for only one group unpacked, so a second plane unpacks again. */
INGOT_INLINE void work_on_blocks(loop_kind loop, unpacking unpack, const array_step *step) {
    const linear_tile tile = begin_tile(step);
    const size_t spans = tile.input.width / INGOT_SPAN;
    if (step->sends) {
        write_out(&tile);
        return;
    }
    int8_slab slab = {&tile, .weights = tile.slab, .group_spans = tile.input.group / INGOT_SPAN};
    for (; slab.panel < tile.panel_count; slab.panel++) {
        for (slab.plane = 0; slab.plane < tile.panels[slab.panel]->planes; slab.plane++) {
            for (slab.first_span = 0; slab.first_span < spans; slab.first_span += slab.spans) {
                slab.spans = ingot_min(UNPACKED_SPANS, spans - slab.first_span);
                unpack(tile.panels[slab.panel],
                       (ingot_range){slab.first_span, slab.first_span + slab.spans}, slab.weights,
                       &slab.ahead);
                multiply_unpacked(loop, &slab);
            }
        }
    }
}

#define DEFINE_LINEAR(name, type, loop)                                                            \
    static void work_on_##name(const array_step *step) {                                           \
        work_on_blocks(loop, VARIANT(unpack_##name), step);                                        \
    }                                                                                              \
    DEFINE_ARRAY_PROGRAM(name, work_on_##name)
INGOT_ARRAY_FORMATS(DEFINE_LINEAR)

_Static_assert(INGOT_ARRAY_FLOAT_DEPTH *INGOT_PANEL_ROWS * sizeof(float) <=
                   INGOT_ARRAY_LINEAR_SCRATCH,
               "a panel's stretch fits as floats");

static void work_on_floats(const array_step *step) {
    const linear_tile tile = begin_tile(step);
    const size_t depth = tile.input.width;
    if (step->sends) {
        write_out(&tile);
        return;
    }
    for (size_t panel = 0; panel < tile.panel_count; panel++) {
        for (size_t i = 0; i < depth * INGOT_PANEL_ROWS; i += LANES) {
            vf32_store((float *)tile.slab + i,
                       vf32_load_as(tile.panels[panel]->type, tile.panels[panel]->weights, i));
        }
        const gemm_operands operands = {
            tile.input.data,  tile.slab, tile_sums(&tile, panel, 0), depth, INGOT_PANEL_ROWS,
            INGOT_PANEL_ROWS, depth};
        for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += BLOCK_VECTORS * LANES) {
            size_t token = 0;
            for (; token + BLOCK_TOKENS <= step->rows; token += BLOCK_TOKENS) {
                gemm_block((gemm_shape){BLOCK_TOKENS, .vectors = BLOCK_VECTORS}, &operands, token,
                           lane);
            }
            for (; token < step->rows; token++) {
                gemm_block((gemm_shape){1, .vectors = BLOCK_VECTORS}, &operands, token, lane);
            }
        }
    }
}

DEFINE_ARRAY_PROGRAM(linear_floats, work_on_floats)
