/* The formats with 32 evenly spaced codes under an F16 scale. */
#ifndef INGOT_DTYPE_BLOCKS_UNIFORM_H
#define INGOT_DTYPE_BLOCKS_UNIFORM_H

#include "dtype/blocks/fields.h"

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
    float scale = ingot_load_f16(block->scale);
    for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i++) {
        values[i] = (float)block->codes[i] * scale;
    }
}

/* weight = (code - 8) * scale */
typedef struct ingot_q4_0_block {
    uint8_t scale[2];
    uint8_t codes[16];
} ingot_q4_0_block;

static inline void ingot_q4_0_decode_block(const ingot_q4_0_block *block, float *values) {
    float scale = ingot_load_f16(block->scale);
    for (size_t i = 0; i < 32; i++) {
        values[i] = ((float)ingot_nibble_of_32(block->codes, i) - 8) * scale;
    }
}

/* weight = code * scale + min */
typedef struct ingot_q4_1_block {
    uint8_t scale[2];
    uint8_t min[2];
    uint8_t codes[16];
} ingot_q4_1_block;

static inline void ingot_q4_1_decode_block(const ingot_q4_1_block *block, float *values) {
    float scale = ingot_load_f16(block->scale);
    float min = ingot_load_f16(block->min);
    for (size_t i = 0; i < 32; i++) {
        values[i] = (float)ingot_nibble_of_32(block->codes, i) * scale + min;
    }
}

static inline float ingot_five_bit_code(const uint8_t *codes, const uint8_t *fifth_bits,
                                        size_t index) {
    unsigned fifth = (fifth_bits[index / 8] >> (index % 8)) & 1;
    return (float)(ingot_nibble_of_32(codes, index) | fifth << 4);
}

/* weight = (code - 16) * scale */
typedef struct ingot_q5_0_block {
    uint8_t scale[2];
    uint8_t fifth_bits[4];
    uint8_t codes[16];
} ingot_q5_0_block;

static inline void ingot_q5_0_decode_block(const ingot_q5_0_block *block, float *values) {
    float scale = ingot_load_f16(block->scale);
    for (size_t i = 0; i < 32; i++) {
        values[i] = (ingot_five_bit_code(block->codes, block->fifth_bits, i) - 16) * scale;
    }
}

/* weight = code * scale + min */
typedef struct ingot_q5_1_block {
    uint8_t scale[2];
    uint8_t min[2];
    uint8_t fifth_bits[4];
    uint8_t codes[16];
} ingot_q5_1_block;

static inline void ingot_q5_1_decode_block(const ingot_q5_1_block *block, float *values) {
    float scale = ingot_load_f16(block->scale);
    float min = ingot_load_f16(block->min);
    for (size_t i = 0; i < 32; i++) {
        values[i] = ingot_five_bit_code(block->codes, block->fifth_bits, i) * scale + min;
    }
}

#endif
