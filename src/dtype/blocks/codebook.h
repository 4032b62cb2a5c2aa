/* The IQ2 and IQ3 formats. An index picks the magnitudes of eight or of four weights from a
 * codebook, and their signs are stored apart. A block has 256 weights, in eight spans of 32. */
#ifndef INGOT_DTYPE_BLOCKS_CODEBOOK_H
#define INGOT_DTYPE_BLOCKS_CODEBOOK_H

#include "dtype/blocks/fields.h"

/* Where each format's codebook starts. */
enum {
    INGOT_IQ2_XXS_BOOK = 0,
    INGOT_IQ2_XS_BOOK = INGOT_IQ2_XXS_BOOK + 256,
    INGOT_IQ2_S_BOOK = INGOT_IQ2_XS_BOOK + 512,
    INGOT_IQ3_XXS_BOOK = INGOT_IQ2_S_BOOK + 1024,
    INGOT_IQ3_S_BOOK = INGOT_IQ3_XXS_BOOK + 256,
    INGOT_CODEBOOK_ENTRIES = INGOT_IQ3_S_BOOK + 512
};

static const uint16_t ingot_codebooks[INGOT_CODEBOOK_ENTRIES] = {
#include "dtype/blocks/codebook_entries.inc"
};

/* The magnitudes that an entry's digits stand for. */
#define INGOT_IQ2_LEVELS 8, 25, 43
#define INGOT_IQ3_XXS_LEVELS 4, 12, 20, 28, 36, 44, 52, 62
#define INGOT_IQ3_S_LEVELS 1, 3, 5, 7, 9, 11, 13, 15

/* Where seven signs are stored, the eighth makes the number of negative weights even. */
static inline unsigned ingot_complete_signs(unsigned seven) {
    unsigned parity = seven ^ seven >> 4;
    parity ^= parity >> 2;
    return seven | ((parity ^ parity >> 1) & 1) << 7;
}

/* A word with the seven signs of each eight weights of a span, and its factor in the top four bits.
 */
static inline unsigned ingot_signs_in_word(uint32_t word, size_t eight) {
    return ingot_complete_signs((word >> (7 * eight)) & 127);
}

/* weight = level * (2 * factor + 1) * scale * unit, where the unit depends on the format */
static inline float ingot_odd_multiple(const uint8_t *scale, unsigned factor, float unit) {
    return ingot_load_f16(scale) * (float)(2 * factor + 1) * unit;
}

static inline void ingot_iq2_decode_8(size_t entry, unsigned signs, const uint8_t *scale,
                                      unsigned factor, float *values) {
    static const uint8_t levels[4] = {INGOT_IQ2_LEVELS};
    float step = ingot_odd_multiple(scale, factor, 0.125F);
    for (size_t i = 0; i < 8; i++) {
        float size = (float)levels[(ingot_codebooks[entry] >> (i % 4 * 4 + i / 4 * 2)) & 3] * step;
        values[i] = (signs >> i) & 1 ? -size : size;
    }
}

static inline void ingot_iq3_decode_4(const uint8_t levels[8], size_t entry, unsigned signs,
                                      float step, float *values) {
    for (size_t i = 0; i < 4; i++) {
        float size = (float)levels[(ingot_codebooks[entry] >> (4 * i)) & 7] * step;
        values[i] = (signs >> i) & 1 ? -size : size;
    }
}

typedef struct ingot_iq2_xxs_block {
    uint8_t scale[2];
    struct {
        uint8_t indices[4];
        uint8_t signs_and_factor[4];
    } spans[8];
} ingot_iq2_xxs_block;

static inline void ingot_iq2_xxs_decode_block(const ingot_iq2_xxs_block *block, float *values) {
    for (size_t i = 0; i < 32; i++) {
        uint32_t word = ingot_load_u32(block->spans[i / 4].signs_and_factor);
        ingot_iq2_decode_8(INGOT_IQ2_XXS_BOOK + block->spans[i / 4].indices[i % 4],
                           ingot_signs_in_word(word, i % 4), block->scale, word >> 28,
                           values + 8 * i);
    }
}

typedef struct ingot_iq2_xs_block {
    uint8_t scale[2];
    uint8_t eights[32][2]; /* an index of nine bits, below seven signs */
    uint8_t factors[8];    /* four bits for each 16 weights */
} ingot_iq2_xs_block;

static inline void ingot_iq2_xs_decode_block(const ingot_iq2_xs_block *block, float *values) {
    for (size_t i = 0; i < 32; i++) {
        unsigned eight = ingot_load_u16(block->eights[i]);
        ingot_iq2_decode_8(INGOT_IQ2_XS_BOOK + (eight & 511), ingot_complete_signs(eight >> 9),
                           block->scale, ingot_nibble_at(block->factors, i / 2), values + 8 * i);
    }
}

typedef struct ingot_iq2_s_block {
    uint8_t scale[2];
    uint8_t indices[32];
    uint8_t signs[32];
    uint8_t high_bits[8]; /* two for each index */
    uint8_t factors[8];   /* four bits for each 16 weights */
} ingot_iq2_s_block;

static inline void ingot_iq2_s_decode_block(const ingot_iq2_s_block *block, float *values) {
    for (size_t i = 0; i < 32; i++) {
        unsigned high = (block->high_bits[i / 4] >> (i % 4 * 2)) & 3;
        ingot_iq2_decode_8(INGOT_IQ2_S_BOOK + (block->indices[i] | high << 8), block->signs[i],
                           block->scale, ingot_nibble_at(block->factors, i / 2), values + 8 * i);
    }
}

typedef struct ingot_iq3_xxs_block {
    uint8_t scale[2];
    uint8_t indices[64];
    uint8_t signs_and_factors[8][4];
} ingot_iq3_xxs_block;

static inline void ingot_iq3_xxs_decode_block(const ingot_iq3_xxs_block *block, float *values) {
    static const uint8_t levels[8] = {INGOT_IQ3_XXS_LEVELS};
    for (size_t i = 0; i < 64; i++) {
        uint32_t word = ingot_load_u32(block->signs_and_factors[i / 8]);
        ingot_iq3_decode_4(levels, INGOT_IQ3_XXS_BOOK + block->indices[i],
                           ingot_signs_in_word(word, i % 8 / 2) >> (i % 2 * 4),
                           ingot_odd_multiple(block->scale, word >> 28, 0.25F), values + 4 * i);
    }
}

typedef struct ingot_iq3_s_block {
    uint8_t scale[2];
    uint8_t indices[64];
    uint8_t high_bits[8]; /* one for each index */
    uint8_t signs[32];
    uint8_t factors[4]; /* four bits for each span */
} ingot_iq3_s_block;

static inline void ingot_iq3_s_decode_block(const ingot_iq3_s_block *block, float *values) {
    static const uint8_t levels[8] = {INGOT_IQ3_S_LEVELS};
    for (size_t i = 0; i < 64; i++) {
        unsigned high = (block->high_bits[i / 8] >> (i % 8)) & 1;
        float step = ingot_odd_multiple(block->scale, ingot_nibble_at(block->factors, i / 8), 1);
        ingot_iq3_decode_4(levels, INGOT_IQ3_S_BOOK + (block->indices[i] | high << 8),
                           ingot_nibble_at(block->signs, i), step, values + 4 * i);
    }
}

#endif
