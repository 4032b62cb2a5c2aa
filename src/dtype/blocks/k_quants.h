/* The K-quants: 256 weights under an F16 scale, with a small factor for each 16 or 32 of them. */
#ifndef INGOT_DTYPE_BLOCKS_K_QUANTS_H
#define INGOT_DTYPE_BLOCKS_K_QUANTS_H

#include "dtype/blocks/fields.h"

/* Field `index` of 256, where each 32 bytes hold a `bits`-wide field of 32 weights in their lowest
 * bits, of the next 32 above that, and so on. */
static inline int ingot_layered_field(const uint8_t *bytes, size_t bits, size_t index) {
    size_t layer = index / 32 * bits;
    return (bytes[layer / 8 * 32 + index % 32] >> (layer % 8)) & ((1 << bits) - 1);
}

/* weight = code * factor * scale - min factor * min_scale */
typedef struct ingot_q2_k_block {
    uint8_t factors[16]; /* with the min factor in the high nibble */
    uint8_t codes[64];
    uint8_t scale[2];
    uint8_t min_scale[2];
} ingot_q2_k_block;

static inline void ingot_q2_k_decode_block(const ingot_q2_k_block *block, float *values) {
    for (size_t part = 0; part < 16; part++) {
        float scale = ingot_load_f16(block->scale) * (float)(block->factors[part] & 15);
        float min = ingot_load_f16(block->min_scale) * (float)(block->factors[part] >> 4);
        for (size_t i = 16 * part; i < 16 * (part + 1); i++) {
            values[i] = (float)ingot_layered_field(block->codes, 2, i) * scale - min;
        }
    }
}

/* weight = (code - 4) * (factor - 32) * scale */
typedef struct ingot_q3_k_block {
    uint8_t third_bits[32];
    uint8_t codes[64];
    uint8_t low_factors[8];  /* factor j + 8 lies above factor j */
    uint8_t high_factors[4]; /* two bits each; factor j + 4 lies above factor j */
    uint8_t scale[2];
} ingot_q3_k_block;

static inline void ingot_q3_k_decode_block(const ingot_q3_k_block *block, float *values) {
    for (size_t part = 0; part < 16; part++) {
        int low = (block->low_factors[part % 8] >> (part / 8 * 4)) & 15;
        int high = (block->high_factors[part % 4] >> (part / 4 * 2)) & 3;
        float scale = ingot_load_f16(block->scale) * (float)((low | high << 4) - 32);
        for (size_t i = 16 * part; i < 16 * (part + 1); i++) {
            int code = ingot_layered_field(block->codes, 2, i) |
                       ingot_layered_field(block->third_bits, 1, i) << 2;
            values[i] = (float)(code - 4) * scale;
        }
    }
}

/* What Q4_K and Q5_K begin with. weight = code * factor * scale - min factor * min_scale */
typedef struct ingot_k_scales {
    uint8_t scale[2];
    uint8_t min_scale[2];
    /* Six bits each. The first four factors and min factors have a byte to themselves, but for its
     * top two bits, which complete the nibbles of the last four. */
    uint8_t factors[2][4];
    uint8_t nibbles[4];
} ingot_k_scales;

/* `kind` is 0 for the factor and 1 for the min factor. */
static inline float ingot_k_factor(const ingot_k_scales *scales, size_t kind, size_t part) {
    int byte = scales->factors[kind][part % 4];
    int nibble = (scales->nibbles[part % 4] >> (4 * kind)) & 15;
    return (float)(part < 4 ? byte & 63 : nibble | (byte >> 6) << 4);
}

static inline void ingot_k_decode(const ingot_k_scales *scales, const uint8_t *codes,
                                  const uint8_t *fifth_bits, float *values) {
    for (size_t part = 0; part < 8; part++) {
        float scale = ingot_load_f16(scales->scale) * ingot_k_factor(scales, 0, part);
        float min = ingot_load_f16(scales->min_scale) * ingot_k_factor(scales, 1, part);
        for (size_t i = 32 * part; i < 32 * (part + 1); i++) {
            int fifth = fifth_bits ? ingot_layered_field(fifth_bits, 1, i) : 0;
            values[i] = (float)(ingot_layered_field(codes, 4, i) | fifth << 4) * scale - min;
        }
    }
}

typedef struct ingot_q4_k_block {
    ingot_k_scales scales;
    uint8_t codes[128];
} ingot_q4_k_block;

static inline void ingot_q4_k_decode_block(const ingot_q4_k_block *block, float *values) {
    ingot_k_decode(&block->scales, block->codes, NULL, values);
}

typedef struct ingot_q5_k_block {
    ingot_k_scales scales;
    uint8_t fifth_bits[32];
    uint8_t codes[128];
} ingot_q5_k_block;

static inline void ingot_q5_k_decode_block(const ingot_q5_k_block *block, float *values) {
    ingot_k_decode(&block->scales, block->codes, block->fifth_bits, values);
}

/* weight = (code - 32) * factor * scale */
typedef struct ingot_q6_k_block {
    uint8_t codes[2][64]; /* byte j of a half has code j low and code j + 64 high */
    uint8_t high_bits[64];
    int8_t factors[16];
    uint8_t scale[2];
} ingot_q6_k_block;

/* Less the 32. */
static inline int ingot_q6_k_code(const ingot_q6_k_block *block, size_t i) {
    int low = (block->codes[i / 128][i % 64] >> (i / 64 % 2 * 4)) & 15;
    return (low | ingot_layered_field(block->high_bits, 2, i) << 4) - 32;
}

static inline void ingot_q6_k_decode_block(const ingot_q6_k_block *block, float *values) {
    for (size_t part = 0; part < 16; part++) {
        float scale = ingot_load_f16(block->scale) * (float)block->factors[part];
        for (size_t i = 16 * part; i < 16 * (part + 1); i++) {
            values[i] = (float)ingot_q6_k_code(block, i) * scale;
        }
    }
}

#endif
