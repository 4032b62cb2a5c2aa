/* The formats whose elements are E4M3 floats. GGUF has none, so these blocks are Ingot's own: with
 * a scale in each, one form holds weights that are scaled by tensor, by row or by tile. */
#ifndef INGOT_DTYPE_BLOCKS_FP8_H
#define INGOT_DTYPE_BLOCKS_FP8_H

#include "dtype/blocks/fields.h"

/* weight = E4M3 code * F32 scale */
typedef struct ingot_fp8_128_block {
    uint8_t scale[4];
    uint8_t codes[128];
} ingot_fp8_128_block;

typedef struct ingot_fp8_32_block {
    uint8_t scale[4];
    uint8_t codes[32];
} ingot_fp8_32_block;

static inline void ingot_fp8_decode(const uint8_t *scale_bytes, const uint8_t *codes, size_t count,
                                    float *values) {
    float scale;
    __builtin_memcpy(&scale, scale_bytes, sizeof scale);
    for (size_t i = 0; i < count; i++) {
        values[i] = ingot_fp8_to_f32(codes[i]) * scale;
    }
}

static inline void ingot_fp8_128_decode_block(const ingot_fp8_128_block *block, float *values) {
    ingot_fp8_decode(block->scale, block->codes, sizeof block->codes, values);
}

static inline void ingot_fp8_32_decode_block(const ingot_fp8_32_block *block, float *values) {
    ingot_fp8_decode(block->scale, block->codes, sizeof block->codes, values);
}

#endif
