/* The formats whose 4-bit codes index a table of unevenly spaced levels. */
#ifndef INGOT_DTYPE_BLOCKS_IQ4_H
#define INGOT_DTYPE_BLOCKS_IQ4_H

#include "dtype/blocks/fields.h"

#define INGOT_IQ4_LEVELS -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113

static inline void ingot_iq4_decode_32(const uint8_t *codes, float scale, float *values) {
    static const int8_t levels[16] = {INGOT_IQ4_LEVELS};
    for (size_t i = 0; i < 32; i++) {
        values[i] = (float)levels[ingot_nibble_of_32(codes, i)] * scale;
    }
}

/* weight = level * scale */
typedef struct ingot_iq4_nl_block {
    uint8_t scale[2];
    uint8_t codes[16];
} ingot_iq4_nl_block;

static inline void ingot_iq4_nl_decode_block(const ingot_iq4_nl_block *block, float *values) {
    ingot_iq4_decode_32(block->codes, ingot_load_f16(block->scale), values);
}

/* weight = level * (6-bit factor of its 32 weights - 32) * scale */
typedef struct ingot_iq4_xs_block {
    uint8_t scale[2];
    uint8_t high_factors[2]; /* two bits each */
    uint8_t low_factors[4];
    uint8_t codes[8][16];
} ingot_iq4_xs_block;

static inline void ingot_iq4_xs_decode_block(const ingot_iq4_xs_block *block, float *values) {
    for (size_t part = 0; part < 8; part++) {
        int low = (block->low_factors[part / 2] >> (part % 2 * 4)) & 15;
        int high = (block->high_factors[part / 4] >> (part % 4 * 2)) & 3;
        float scale = ingot_load_f16(block->scale) * (float)((low | high << 4) - 32);
        ingot_iq4_decode_32(block->codes[part], scale, values + 32 * part);
    }
}

#endif
