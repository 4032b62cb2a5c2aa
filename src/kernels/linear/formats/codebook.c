/* IQ2_XXS, IQ2_XS, IQ2_S, IQ3_XXS and IQ3_S. Each lane looks its entry up by itself, which costs
 * far more than memory does, so decode gains nothing from a loop of its own. */
#include "kernels/linear/formats/unpacker.h"

enum {
    BIAS = 64 /* above every level */
};

/* A byte for each of the entry's four nibbles. */
static vu32 look_up(size_t book, vu32 indices) {
    uint32_t lanes[LANES];
    vu32_store(lanes, indices);
    INGOT_UNROLL
    for (size_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = ingot_codebooks[book + lanes[lane]];
    }
    vu32 entries = vu32_load(lanes);
    entries = (entries | entries << 8) & 0x00FF00FF;
    return (entries | entries << 4) & 0x0F0F0F0F;
}

/* A quad's codes, from its digits and the low four bits of `signs`. */
INGOT_INLINE vu32 signed_levels(const uint8_t levels[8], vu32 digits, vu32 signs) {
    uint8_t codes[16];
    INGOT_UNROLL
    for (size_t i = 0; i < 8; i++) {
        codes[i] = (uint8_t)(BIAS + levels[i]);
        codes[8 + i] = (uint8_t)(BIAS - levels[i]);
    }
    /* The product puts a copy of bit j at bit 3 of byte j. */
    return vu32_lookup_bytes(codes, digits | (((signs & 15) * 0x01020408) & 0x08080808));
}

/* As ingot_complete_signs. */
INGOT_INLINE vu32 complete_signs(vu32 bits) {
    vu32 seven = bits & 127;
    vu32 parity = seven ^ seven >> 4;
    parity ^= parity >> 2;
    return seven | ((parity ^ parity >> 1) & 1) << 7;
}

/* As ingot_odd_multiple. */
INGOT_INLINE void set_factor(span_weights *weights, size_t run, block_view block, vu32 factor,
                             float unit) {
    set_scale(weights, run, f16_at(block, 0) * vf32_from_signed(2 * factor + 1) * unit, BIAS);
}

INGOT_INLINE void set_iq2_eight(span_weights *weights, size_t eight, vu32 nibbles, vu32 signs) {
    static const uint8_t levels[8] = {INGOT_IQ2_LEVELS};
    weights->codes[2 * eight] = signed_levels(levels, nibbles & 0x03030303, signs);
    weights->codes[2 * eight + 1] = signed_levels(levels, (nibbles >> 2) & 0x03030303, signs >> 4);
}

INGOT_INLINE span_weights unpack_iq2_xxs(block_view block, size_t span) {
    span_weights weights;
    size_t indices_at = AT(iq2_xxs, spans) + 8 * span;
    vu32 word = word_at(block, indices_at + 4);
    for (size_t eight = 0; eight < 4; eight++) {
        vu32 index = field_at(block, indices_at + eight, 0, 8);
        set_iq2_eight(&weights, eight, look_up(INGOT_IQ2_XXS_BOOK, index),
                      complete_signs(word >> (uint32_t)(7 * eight)));
    }
    for (size_t run = 0; run < 2; run++) {
        set_factor(&weights, run, block, word >> 28, 0.125F);
    }
    return weights;
}

INGOT_INLINE span_weights unpack_iq2_xs(block_view block, size_t span) {
    span_weights weights;
    for (size_t eight = 0; eight < 4; eight++) {
        vu32 bits = field_at(block, AT(iq2_xs, eights) + 8 * span + 2 * eight, 0, 16);
        set_iq2_eight(&weights, eight, look_up(INGOT_IQ2_XS_BOOK, bits & 511),
                      complete_signs(bits >> 9));
    }
    for (size_t run = 0; run < 2; run++) {
        vu32 factor = field_at(block, AT(iq2_xs, factors) + span, 4 * run, 4);
        set_factor(&weights, run, block, factor, 0.125F);
    }
    return weights;
}

INGOT_INLINE span_weights unpack_iq2_s(block_view block, size_t span) {
    span_weights weights;
    for (size_t eight = 0; eight < 4; eight++) {
        vu32 index = field_at(block, AT(iq2_s, indices) + 4 * span + eight, 0, 8) |
                     field_at(block, AT(iq2_s, high_bits) + span, 2 * eight, 2) << 8;
        set_iq2_eight(&weights, eight, look_up(INGOT_IQ2_S_BOOK, index),
                      field_at(block, AT(iq2_s, signs) + 4 * span + eight, 0, 8));
    }
    for (size_t run = 0; run < 2; run++) {
        vu32 factor = field_at(block, AT(iq2_s, factors) + span, 4 * run, 4);
        set_factor(&weights, run, block, factor, 0.125F);
    }
    return weights;
}

INGOT_INLINE span_weights unpack_iq3_xxs(block_view block, size_t span) {
    static const uint8_t levels[8] = {INGOT_IQ3_XXS_LEVELS};
    span_weights weights;
    vu32 word = word_at(block, AT(iq3_xxs, signs_and_factors) + 4 * span);
    for (size_t quad = 0; quad < QUADS; quad++) {
        vu32 index = field_at(block, AT(iq3_xxs, indices) + QUADS * span + quad, 0, 8);
        vu32 signs = complete_signs(word >> (uint32_t)(quad / 2 * 7)) >> (uint32_t)(quad % 2 * 4);
        weights.codes[quad] = signed_levels(levels, look_up(INGOT_IQ3_XXS_BOOK, index), signs);
    }
    for (size_t run = 0; run < 2; run++) {
        set_factor(&weights, run, block, word >> 28, 0.25F);
    }
    return weights;
}

INGOT_INLINE span_weights unpack_iq3_s(block_view block, size_t span) {
    static const uint8_t levels[8] = {INGOT_IQ3_S_LEVELS};
    span_weights weights;
    for (size_t quad = 0; quad < QUADS; quad++) {
        vu32 index = field_at(block, AT(iq3_s, indices) + QUADS * span + quad, 0, 8) |
                     field_at(block, AT(iq3_s, high_bits) + span, quad, 1) << 8;
        vu32 signs = word_at(block, AT(iq3_s, signs) + 4 * span) >> (uint32_t)(4 * quad);
        weights.codes[quad] = signed_levels(levels, look_up(INGOT_IQ3_S_BOOK, index), signs);
    }
    for (size_t run = 0; run < 2; run++) {
        set_factor(&weights, run, block, field_at(block, AT(iq3_s, factors), 4 * span, 4), 1);
    }
    return weights;
}

DEFINE_UNSTREAMED_FORMAT(iq2_xxs, INGOT_TYPE_IQ2_XXS, RUNS_OF_7_BITS, 0, 2);
DEFINE_UNSTREAMED_FORMAT(iq2_xs, INGOT_TYPE_IQ2_XS, RUNS_OF_7_BITS, 0, 2);
DEFINE_UNSTREAMED_FORMAT(iq2_s, INGOT_TYPE_IQ2_S, RUNS_OF_7_BITS, 0, 2);
DEFINE_UNSTREAMED_FORMAT(iq3_xxs, INGOT_TYPE_IQ3_XXS, RUNS_OF_7_BITS, 0, 2);
DEFINE_UNSTREAMED_FORMAT(iq3_s, INGOT_TYPE_IQ3_S, RUNS_OF_7_BITS, 0, 2);
