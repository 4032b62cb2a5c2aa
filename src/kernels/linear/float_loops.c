/* The matmul with float activations, for weights of any type. */
#include "dtype/dtype.h"
#include "kernels/linear/formats/fp8.h"
#include "kernels/linear/tile.h"
#include "kernels/simd/gemm.h"

enum {
    BLOCK_TOKENS = REGISTERS == 32 ? 8 : 4,
    BLOCK_VECTORS = 2,
    /* Fewer tokens need more independent sums to hide the latency of an FMA. */
    WIDE_VECTORS = LANES == 16 ? 2 : 4
};

INGOT_INLINE void multiply_tokens(gemm_shape shape, const gemm_operands *operands, size_t first) {
    for (size_t lane = 0; lane < INGOT_PANEL_ROWS; lane += shape.vectors * LANES) {
        gemm_block(shape, operands, first, lane);
    }
}

/* Decode reads float weights where they lie. */
INGOT_INLINE void stream_floats(ingot_type type, gemm_operands operands, prefetcher *ahead) {
    for (size_t left = operands.depth; left > 0; left -= operands.depth) {
        operands.depth = ingot_min(left, INGOT_RUN);
        prefetch_some(ahead);
        multiply_tokens((gemm_shape){1, WIDE_VECTORS, .b_type = type}, &operands, 0);
        operands.a += operands.depth;
        operands.b = (const uint8_t *)operands.b +
                     ingot_encoded_bytes(type, operands.depth * INGOT_PANEL_ROWS);
    }
}

static void stream_slab(const ingot_panel *panel, const slab_job *job, gemm_operands operands) {
    if (ingot_type_is_fp8(panel->type)) {
        const size_t spans = FLOAT_SLAB_DEPTH / INGOT_SPAN;
        VARIANT(stream_fp8)
        (panel, job->depth, operands.a, operands.c,
         prefetch_over(job->upcoming, job->upcoming_bytes, spans));
        return;
    }
    prefetcher ahead =
        prefetch_over(job->upcoming, job->upcoming_bytes, FLOAT_SLAB_DEPTH / INGOT_RUN);
    operands.b =
        panel->weights + ingot_encoded_bytes(panel->type, job->depth.first * INGOT_PANEL_ROWS);
    if (panel->type == INGOT_TYPE_F32) {
        stream_floats(INGOT_TYPE_F32, operands, &ahead);
    } else if (panel->type == INGOT_TYPE_F16) {
        stream_floats(INGOT_TYPE_F16, operands, &ahead);
    } else {
        stream_floats(INGOT_TYPE_BF16, operands, &ahead);
    }
}

void VARIANT(multiply_float_slab)(const linear_tile *tile, const slab_job *job) {
    const ingot_panel *panel = tile->panels[job->panel];
    size_t count = tile_token_count(tile);
    gemm_operands operands = {
        .a = ingot_row_at(&tile->input, tile->tokens.first) + job->depth.first,
        .a_stride = tile->input.width,
        .b = tile->slab,
        .b_stride = INGOT_PANEL_ROWS,
        .c = tile_sums(tile, job->panel, tile->tokens.first),
        .c_stride = INGOT_PANEL_ROWS,
        .depth = job->depth.end - job->depth.first,
    };
    bool is_float = !VARIANT(format_of)(panel->type);
    if (is_float && count == 1) {
        stream_slab(panel, job, operands);
        return;
    }
    size_t steps = count / BLOCK_TOKENS + (is_float ? 1 : FLOAT_SLAB_DEPTH / INGOT_SPAN + 1);
    prefetcher ahead = prefetch_over(job->upcoming, job->upcoming_bytes, steps);
    VARIANT(expand)(panel, job->depth, tile->slab, &ahead);
    prefetch_some(&ahead);
    size_t token = 0;
    for (; token + BLOCK_TOKENS <= count; token += BLOCK_TOKENS) {
        prefetch_some(&ahead);
        multiply_tokens((gemm_shape){.rows = BLOCK_TOKENS, .vectors = BLOCK_VECTORS}, &operands,
                        token);
    }
    for (; token + 2 <= count; token += 2) {
        multiply_tokens((gemm_shape){.rows = 2, .vectors = WIDE_VECTORS}, &operands, token);
    }
    if (token < count) {
        multiply_tokens((gemm_shape){.rows = 1, .vectors = WIDE_VECTORS}, &operands, token);
    }
}
