/* NVFP4 and MXFP4.
 *
 * Twice an element is a whole number. In NVFP4 so is a row's every scale, once the row's smallest
 * power of two is moved into its multiplier. A group of 128 inputs is then summed exactly in
 * integers, scales included, and becomes a float once.
 *
 * The totals have room for PLANE_BITS of scale, which covers a row whose scales span 10 binades. A
 * panel with a wider row takes a second pass, or plane, for the bits above. */
#include "kernels/linear/formats/unpacker.h"

INGOT_INLINE vu32 biased_elements(vu32 nibbles) {
    static const int8_t doubled[16] = {INGOT_E2M1_DOUBLED};
    uint8_t biased[16];
    INGOT_UNROLL
    for (size_t i = 0; i < 16; i++) {
        biased[i] = (uint8_t)(doubled[i] + INGOT_FP4_BIAS);
    }
    return vu32_lookup_bytes(biased, nibbles);
}

enum {
    BLOCK_BYTES = INGOT_PANEL_ROWS * sizeof(ingot_nvfp4_block),
    LARGEST_SHIFT = 14
};

/* The scales of four rows of a block. Comparisons give masks. */
typedef int8_t scale_bytes __attribute__((vector_size(4 * INGOT_NVFP4_RUNS)));

/* ingot_e4m3_units(code) is mantissa << shift. */
typedef struct split_scales {
    scale_bytes mantissas;
    scale_bytes shifts;
} split_scales;

INGOT_INLINE split_scales split(const uint8_t *bytes) {
    scale_bytes codes;
    __builtin_memcpy(&codes, bytes, sizeof codes);
    scale_bytes exponents = (codes >> 3) & 15;
    scale_bytes is_normal = exponents != 0;
    return (split_scales){((codes & 7) | (is_normal & 8)) & (codes != 0x7F),
                          (exponents - 1) & is_normal};
}

INGOT_INLINE scale_bytes choose(scale_bytes mask, scale_bytes a, scale_bytes b) {
    return (a & mask) | (b & ~mask);
}

INGOT_INLINE scale_bytes lesser(scale_bytes a, scale_bytes b) {
    return choose(a < b, a, b);
}

/* Gives each of a row's four bytes the row's smallest shift. */
static scale_bytes least_shifts(const uint8_t *scales, size_t blocks) {
    scale_bytes least = (scale_bytes){0} + (int8_t)LARGEST_SHIFT;
    for (size_t block = 0; block < blocks; block++) {
        split_scales parts = split(scales + block * BLOCK_BYTES);
        least = lesser(least, choose(parts.mantissas != 0, parts.shifts, least));
    }
    least = lesser(least, __builtin_shufflevector(least, least, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11,
                                                  10, 13, 12, 15, 14));
    return lesser(least, __builtin_shufflevector(least, least, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9,
                                                 14, 15, 12, 13));
}

/* Rewrites each scale as shift << 4 | mantissa, with the shift relative to its row's. */
static void make_scales_whole(ingot_panel *panel, size_t depth) {
    typedef uint8_t unsigned_bytes __attribute__((vector_size(sizeof(scale_bytes))));
    size_t blocks = depth / INGOT_NVFP4_BLOCK;
    for (size_t row = 0; row < INGOT_PANEL_ROWS; row += 4) {
        uint8_t *scales = panel->weights + row * INGOT_NVFP4_RUNS;
        scale_bytes least = least_shifts(scales, blocks);
        scale_bytes too_wide = {0};
        for (size_t block = 0; block < blocks; block++) {
            split_scales parts = split(scales + block * BLOCK_BYTES);
            scale_bytes shifts = (parts.shifts - least) & (parts.mantissas != 0);
            unsigned_bytes whole = (unsigned_bytes)shifts << 4 | (unsigned_bytes)parts.mantissas;
            __builtin_memcpy(scales + block * BLOCK_BYTES, &whole, sizeof whole);
            too_wide |= shifts > (int8_t)(PLANE_BITS - 4);
        }
        for (size_t i = 0; i < sizeof least; i++) {
            panel->planes = too_wide[i] ? 2 : panel->planes;
        }
        for (size_t i = 0; i < 4; i++) {
            panel->multipliers[row + i] *=
                0.5F * INGOT_E4M3_UNIT * (float)(1U << least[i * INGOT_NVFP4_RUNS]);
        }
    }
}

INGOT_INLINE span_weights unpack_nvfp4(block_view block, size_t span) {
    span_weights weights;
    FOR_QUADS(quad) {
        size_t run = 2 * span + quad / RUN_QUADS;
        size_t offset = AT(nvfp4, codes) + 8 * run + quad % 2 * 4;
        weights.codes[quad] = biased_elements(fields_at(block, offset, quad / 2 % 2 * 4, 4));
    }
    vu32 scales = word_at(block, AT(nvfp4, scales)) >> (uint32_t)(16 * span);
    weights.scales[0] = vf32_from_bits((scales & 15) << ((scales >> 4) & 15));
    weights.scales[1] = vf32_from_bits(((scales >> 8) & 15) << ((scales >> 12) & 15));
    return weights;
}

INGOT_INLINE span_weights unpack_mxfp4(block_view block, size_t span) {
    (void)span;
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = biased_elements(nibbles_of_32(block, AT(mxfp4, codes), quad));
    }
    /* 2^(exponent - 128), as two factors that are normal floats for every exponent. From 253 up,
     * where most weights would be infinite, the minimum is too. */
    vu32 exponent = vu32_load_u8(header_at(block, AT(mxfp4, exponent), 1));
    vu32 half = exponent >> 1;
    vf32 scale = vf32_from_bits((half + 63) << 23) * vf32_from_bits((exponent - half + 63) << 23);
    set_scale(&weights, 0, scale, INGOT_FP4_BIAS);
    return weights;
}

DEFINE_FORMAT(nvfp4, INGOT_TYPE_NVFP4, WHOLE_SCALES, 0, 0, make_scales_whole);
DEFINE_FORMAT(mxfp4, INGOT_TYPE_MXFP4, SPANS_OF_5_BITS, 0, 1, NULL);
