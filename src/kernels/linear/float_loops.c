/* The matmul with float activations, for weights of any format: a slab of a panel is decoded once
 * and serves all of the tile's tokens. */
#include "kernels/linear/formats.h"
#include "kernels/linear/tile.h"
#include "kernels/simd/gemm.h"

enum {
    SLAB_DEPTH = 128,
    BLOCK_TOKENS = REGISTERS / 4,
    BLOCK_VECTORS = 2,
    /* One token alone needs more independent sums to hide the latency of an FMA. */
    LONE_VECTORS = LANES == 16 ? 2 : 4
};

INGOT_INLINE void multiply_tokens(size_t tokens, size_t vectors, const gemm_operands *operands,
                                  size_t first) {
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += vectors * LANES) {
        gemm_block((gemm_shape){.rows = tokens, .vectors = vectors}, operands, first, lane);
    }
}

static void multiply_slab(const linear_tile *tile, size_t panel, ingot_range depth) {
    const ingot_rows *input = &tile->args->input;
    gemm_operands operands = {
        .a = (const float *)input->data + tile->tokens.first * input->width + depth.first,
        .a_stride = input->width,
        .b = tile->slab,
        .b_stride = INGOT_PANEL_ROWS,
        .c = tile_sums(tile, panel, tile->tokens.first),
        .c_stride = INGOT_PANEL_ROWS,
        .depth = depth.end - depth.first,
    };
    size_t count = tile->tokens.end - tile->tokens.first;
    size_t token = 0;
    for (; token + BLOCK_TOKENS <= count; token += BLOCK_TOKENS) {
        multiply_tokens(BLOCK_TOKENS, BLOCK_VECTORS, &operands, token);
    }
    for (; token + 2 <= count; token += 2) {
        multiply_tokens(2, LONE_VECTORS, &operands, token);
    }
    if (token < count) {
        multiply_tokens(1, LONE_VECTORS, &operands, token);
    }
}

ingot_fault VARIANT(linear_f32)(const ingot_kernel_args *any, ingot_tile where) {
    const ingot_linear_args *args = &any->linear;
    const weight_format *format = VARIANT(format_of)(args->type);
    linear_tile tile = VARIANT(begin_tile)(args, where);
    size_t slabs = ingot_ceil_div(args->input.width, SLAB_DEPTH);
    size_t panels = tile.panels.end - tile.panels.first;

    /* Many tokens reuse a slab's activations across the panels; few stream the weights in order. */
    bool streaming = tile.tokens.end - tile.tokens.first <= BLOCK_TOKENS;
    for (size_t step = 0; step < slabs * panels; step++) {
        size_t panel = tile.panels.first + (streaming ? step / slabs : step % panels);
        size_t slab = streaming ? step % slabs : step / panels;
        ingot_range depth = ingot_tile_range(slab, SLAB_DEPTH, args->input.width);
        format->expand(tile_panel(&tile, panel), depth, tile.slab);
        multiply_slab(&tile, panel, depth);
    }
    VARIANT(write_tile)(&tile);
    return INGOT_FAULT_NONE;
}
