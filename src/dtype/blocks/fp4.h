/* The formats whose elements are E2M1 floats. */
#ifndef INGOT_DTYPE_BLOCKS_FP4_H
#define INGOT_DTYPE_BLOCKS_FP4_H

#include "dtype/blocks/fields.h"

/* NVFP4 has a scale for each run of 16 weights; GGUF stores four runs as one block. */
enum {
    INGOT_NVFP4_RUN = 16,
    INGOT_NVFP4_RUNS = 4,
    INGOT_NVFP4_BLOCK = 64
};

/* weight = E2M1 code * E4M3 scale of its run * the tensor's scale */
typedef struct ingot_nvfp4_block {
    uint8_t scales[INGOT_NVFP4_RUNS];
    uint8_t codes[INGOT_NVFP4_RUNS][8]; /* byte j: weight j low, weight j + 8 high */
} ingot_nvfp4_block;

_Static_assert(sizeof(ingot_nvfp4_block) == 36, "GGUF fixes this size");

/* The scale that lets a tensor's largest magnitude use the largest element and block scale. Divide
 * the values by it before encoding them. */
static inline float ingot_nvfp4_tensor_scale(float largest_magnitude) {
    float scale = largest_magnitude / (INGOT_E2M1_MAX * INGOT_E4M3_MAX);
    return scale >= __FLT_MIN__ ? scale : 1.0F;
}

static inline void ingot_nvfp4_decode_block(const ingot_nvfp4_block *block, float *values) {
    for (size_t run = 0; run < INGOT_NVFP4_RUNS; run++, values += INGOT_NVFP4_RUN) {
        float half_scale = 0.5F * ingot_e4m3_to_f32(block->scales[run]);
        for (size_t j = 0; j < 8; j++) {
            values[j] = (float)ingot_e2m1_doubled(block->codes[run][j]) * half_scale;
            values[j + 8] = (float)ingot_e2m1_doubled(block->codes[run][j] >> 4) * half_scale;
        }
    }
}

/* weight = E2M1 code * 2^(exponent - 127) */
typedef struct ingot_mxfp4_block {
    uint8_t exponent;
    uint8_t codes[16];
} ingot_mxfp4_block;

static inline void ingot_mxfp4_decode_block(const ingot_mxfp4_block *block, float *values) {
    uint32_t exponent = block->exponent;
    float half_scale =
        ingot_f32_from_bits(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23);
    for (size_t i = 0; i < 32; i++) {
        values[i] = (float)ingot_e2m1_doubled(ingot_nibble_of_32(block->codes, i)) * half_scale;
    }
}

#endif
