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
    BLOCK_SCALES = INGOT_PANEL_ROWS * INGOT_NVFP4_RUNS, /* of a packed block: [rows, runs] */
    BLOCK_BYTES = INGOT_PANEL_ROWS * sizeof(ingot_nvfp4_block),
    LARGEST_SHIFT = 14
};

/* ingot_e4m3_units(code) is mantissa_of(code) << shift_of(code). */
INGOT_INLINE uint8_t shift_of(uint8_t code) {
    uint8_t exponent = (code >> 3) & 15;
    return exponent == 0 ? 0 : exponent - 1;
}

INGOT_INLINE uint8_t mantissa_of(uint8_t code) {
    uint8_t mantissa = (code & 7) | ((code & 0x78) == 0 ? 0 : 8);
    return code == 0x7F ? 0 : mantissa;
}

/* Gives each of a row's four entries the row's smallest shift. */
static void find_least_shifts(const uint8_t *blocks, size_t count, uint8_t *restrict least) {
    for (size_t i = 0; i < BLOCK_SCALES; i++) {
        least[i] = LARGEST_SHIFT;
    }
    for (const uint8_t *codes = blocks; count-- > 0; codes += BLOCK_BYTES) {
        for (size_t i = 0; i < BLOCK_SCALES; i++) {
            uint8_t shift = mantissa_of(codes[i]) == 0 ? LARGEST_SHIFT : shift_of(codes[i]);
            least[i] = shift < least[i] ? shift : least[i];
        }
    }
    for (size_t distance = 1; distance < INGOT_NVFP4_RUNS; distance *= 2) {
        for (size_t i = 0; i < BLOCK_SCALES; i++) {
            least[i] = (uint8_t)ingot_min(least[i], least[i ^ distance]);
        }
    }
}

/* Rewrites each scale as shift << 4 | mantissa, with the shift relative to its row's. */
static void make_scales_whole(ingot_panel *panel, size_t depth) {
    size_t count = depth / INGOT_NVFP4_BLOCK;
    uint8_t least[BLOCK_SCALES];
    find_least_shifts(panel->weights, count, least);
    for (size_t row = 0; row < INGOT_PANEL_ROWS; row++) {
        panel->multipliers[row] *= 0.5F * INGOT_E4M3_UNIT * (float)(1U << least[row * INGOT_NVFP4_RUNS]);
    }
    uint8_t largest = 0;
    for (uint8_t *codes = panel->weights; count-- > 0; codes += BLOCK_BYTES) {
        for (size_t i = 0; i < BLOCK_SCALES; i++) {
            uint8_t mantissa = mantissa_of(codes[i]);
            uint8_t whole = (uint8_t)((uint8_t)(shift_of(codes[i]) - least[i]) << 4 | mantissa);
            codes[i] = mantissa == 0 ? 0 : whole;
            largest = codes[i] > largest ? codes[i] : largest;
        }
    }
    panel->planes = (largest >> 4) + 4 > PLANE_BITS ? 2 : 1;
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
    /* 2^(exponent - 128), as two factors that are normal floats for every exponent */
    vu32 exponent = vu32_load_u8(header_at(block, AT(mxfp4, exponent), 1));
    vu32 half = exponent >> 1;
    vf32 scale = vf32_from_bits((half + 63) << 23) * vf32_from_bits((exponent - half + 63) << 23);
    set_scale(&weights, 0, scale, INGOT_FP4_BIAS);
    return weights;
}

DEFINE_FORMAT(nvfp4, INGOT_TYPE_NVFP4, WHOLE_SCALES, 0, 0, make_scales_whole);
DEFINE_FORMAT(mxfp4, INGOT_TYPE_MXFP4, SPANS_OF_5_BITS, 0, 1, NULL);
