/* The block formats as GGUF stores them, with their decoders. Inline and free of libc, so kernels
 * can use them. Members are bytes because a mapped file promises no alignment. */
#ifndef INGOT_DTYPE_BLOCKS_H
#define INGOT_DTYPE_BLOCKS_H

#include "dtype/minifloat.h"

#include <stddef.h>

static inline uint16_t ingot_load_u16(const void *bytes) {
    uint16_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

static inline void ingot_store_u16(void *bytes, uint16_t value) {
    __builtin_memcpy(bytes, &value, sizeof value);
}

enum {
    INGOT_Q8_0_BLOCK = 32
};

/* weight = code * scale */
typedef struct ingot_q8_0_block {
    uint8_t scale[2]; /* F16 */
    int8_t codes[INGOT_Q8_0_BLOCK];
} ingot_q8_0_block;

_Static_assert(sizeof(ingot_q8_0_block) == 34, "GGUF fixes this size");

static inline void ingot_q8_0_decode_block(const ingot_q8_0_block *block, float *values) {
    float scale = ingot_f16_to_f32(ingot_load_u16(block->scale));
    for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i++) {
        values[i] = (float)block->codes[i] * scale;
    }
}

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

static inline void ingot_nvfp4_decode_block(const ingot_nvfp4_block *block, float *values) {
    for (size_t run = 0; run < INGOT_NVFP4_RUNS; run++, values += INGOT_NVFP4_RUN) {
        float half_scale = 0.5F * ingot_e4m3_to_f32(block->scales[run]);
        for (size_t j = 0; j < 8; j++) {
            values[j] = (float)ingot_e2m1_doubled(block->codes[run][j]) * half_scale;
            values[j + 8] = (float)ingot_e2m1_doubled(block->codes[run][j] >> 4) * half_scale;
        }
    }
}

#endif
