/* The block formats: GGUF's, and FP8. Inline and free of libc, so kernels can use them.
 *
 * A new format is a struct ingot_NAME_block and its ingot_NAME_decode_block in blocks/, a row here,
 * and, if its codes are integers, an unpacker in kernels/linear/formats/. */
#ifndef INGOT_DTYPE_BLOCKS_H
#define INGOT_DTYPE_BLOCKS_H

#include "dtype/blocks/codebook.h"
#include "dtype/blocks/fp4.h"
#include "dtype/blocks/fp8.h"
#include "dtype/blocks/iq4.h"
#include "dtype/blocks/k_quants.h"
#include "dtype/blocks/uniform.h"
#include "ingot/core.h"

/* The name, the type and the weights in a block. */
/* clang-format off */
#define INGOT_INTEGER_BLOCK_TYPES(ROW) \
    ROW(q8_0, INGOT_TYPE_Q8_0, 32) \
    ROW(nvfp4, INGOT_TYPE_NVFP4, 64) \
    ROW(q4_0, INGOT_TYPE_Q4_0, 32) \
    ROW(q4_1, INGOT_TYPE_Q4_1, 32) \
    ROW(q5_0, INGOT_TYPE_Q5_0, 32) \
    ROW(q5_1, INGOT_TYPE_Q5_1, 32) \
    ROW(q2_k, INGOT_TYPE_Q2_K, 256) \
    ROW(q3_k, INGOT_TYPE_Q3_K, 256) \
    ROW(q4_k, INGOT_TYPE_Q4_K, 256) \
    ROW(q5_k, INGOT_TYPE_Q5_K, 256) \
    ROW(q6_k, INGOT_TYPE_Q6_K, 256) \
    ROW(iq4_nl, INGOT_TYPE_IQ4_NL, 32) \
    ROW(iq4_xs, INGOT_TYPE_IQ4_XS, 256) \
    ROW(mxfp4, INGOT_TYPE_MXFP4, 32) \
    ROW(iq2_xxs, INGOT_TYPE_IQ2_XXS, 256) \
    ROW(iq2_xs, INGOT_TYPE_IQ2_XS, 256) \
    ROW(iq2_s, INGOT_TYPE_IQ2_S, 256) \
    ROW(iq3_xxs, INGOT_TYPE_IQ3_XXS, 256) \
    ROW(iq3_s, INGOT_TYPE_IQ3_S, 256)

#define INGOT_BLOCK_TYPES(ROW) \
    INGOT_INTEGER_BLOCK_TYPES(ROW) \
    ROW(fp8_128, INGOT_TYPE_FP8_128, 128) \
    ROW(fp8_32, INGOT_TYPE_FP8_32, 32)
/* clang-format on */

enum {
    INGOT_LARGEST_BLOCK = 256 /* a multiple of every other */
};

typedef struct ingot_block_size {
    size_t elements; /* 1 for plain types; a row holds whole blocks */
    size_t bytes;
} ingot_block_size;

static inline ingot_block_size ingot_block_size_of(ingot_type type) {
#define INGOT_SIZE_CASE(name, type, elements)                                                      \
    case type:                                                                                     \
        return (ingot_block_size){elements, sizeof(ingot_##name##_block)};
    switch (type) {
        INGOT_BLOCK_TYPES(INGOT_SIZE_CASE) /* NOLINT(bugprone-branch-clone) */
    case INGOT_TYPE_I8:
    case INGOT_TYPE_U8:
    case INGOT_TYPE_BOOL:
        return (ingot_block_size){1, 1};
    case INGOT_TYPE_F16:
    case INGOT_TYPE_BF16:
    case INGOT_TYPE_I16:
    case INGOT_TYPE_U16:
        return (ingot_block_size){1, 2};
    case INGOT_TYPE_I64:
    case INGOT_TYPE_U64:
    case INGOT_TYPE_F64:
        return (ingot_block_size){1, 8};
    default:
        return (ingot_block_size){1, 4};
    }
}

/* Of whole blocks, where the caller knows that the size fits. */
static inline size_t ingot_encoded_bytes(ingot_type type, size_t elements) {
    ingot_block_size block = ingot_block_size_of(type);
    return elements / block.elements * block.bytes;
}

#endif
