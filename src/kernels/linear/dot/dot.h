/* Exact integer dot products of a block: a few tokens by a few vectors of rows, which stays
 * in registers. scalar.h defines them; each of the other files is a way to reach the same words. */
#ifndef INGOT_KERNELS_LINEAR_DOT_DOT_H
#define INGOT_KERNELS_LINEAR_DOT_DOT_H

#include "kernels/linear/formats/format.h"

enum {
    BLOCK_TOKENS = 4,
    BLOCK_VECTORS = 2,
    MAX_BLOCK = BLOCK_TOKENS * BLOCK_VECTORS
};

/* A block's vectors are [tokens, vectors], and at most MAX_BLOCK. Constant at each call. */
typedef struct block_shape {
    size_t tokens;
    size_t vectors;
} block_shape;

INGOT_INLINE size_t vectors_in(block_shape shape) {
    return shape.tokens * shape.vectors;
}

#define FOR_BLOCK(shape, i)                                                                        \
    INGOT_UNROLL                                                                                   \
    for (size_t i = 0; i < vectors_in(shape); i++) /* NOLINT(bugprone-macro-parentheses) */

INGOT_INLINE size_t token_of(block_shape shape, size_t i) {
    return i / shape.vectors;
}

INGOT_INLINE size_t lane_of(block_shape shape, size_t i) {
    return i % shape.vectors * LANES;
}

/* One span of the block. */
typedef struct dot_operands {
    block_shape shape;
    const unpacked_span *weights;
    size_t lane;
    const ingot_quantized_span *inputs; /* [tokens] */
} dot_operands;

/* These give the operands of the block's vector `i`. */

INGOT_INLINE vu32 row_words(dot_operands in, const uint32_t *words, size_t i) {
    return vu32_load(words + in.lane + lane_of(in.shape, i));
}

INGOT_INLINE vu32 weight_quad(dot_operands in, size_t quad, size_t i) {
    return row_words(in, in.weights->codes[quad], i);
}

INGOT_INLINE vu32 input_quad(dot_operands in, size_t quad, size_t i) {
    uint32_t word;
    __builtin_memcpy(&word, in.inputs[token_of(in.shape, i)].codes + 4 * quad, sizeof word);
    return vu32_splat(word);
}

INGOT_INLINE vu32 run_offset(dot_operands in, size_t run, size_t i) {
    return vu32_splat(in.inputs[token_of(in.shape, i)].run_offsets[run]);
}

INGOT_INLINE void store_plane_scales(vu32 first, vu32 second, unpacked_span *span, size_t lane) {
    vu32_store(&span->plane_scales[0][lane], first);
    vu32_store(&span->plane_scales[1][lane], second);
}

#if defined(INGOT_USE_VNNI)
#include "kernels/linear/dot/vnni.h"
#elif defined(INGOT_USE_AVX512) || defined(INGOT_USE_AVX2)
#include "kernels/linear/dot/madd.h"
#elif defined(INGOT_USE_NEON)
#include "kernels/linear/dot/neon.h"
#else
#include "kernels/linear/dot/scalar.h"
#endif

#endif
