/* Q4_0, Q4_1, Q5_0, Q5_1 and Q8_0. A block is a span. */
#include "kernels/linear/formats/unpacker.h"

INGOT_INLINE span_weights four_bits(block_view block, size_t codes_at) {
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = nibbles_of_32(block, codes_at, quad);
    }
    return weights;
}

INGOT_INLINE span_weights five_bits(block_view block, size_t codes_at, size_t fifth_bits_at) {
    span_weights weights = four_bits(block, codes_at);
    FOR_QUADS(quad) { /* the product puts a copy of bit j at bit 4 of byte j */
        vu32 fifth_bits = (word_at(block, fifth_bits_at) >> (uint32_t)(4 * quad)) & 15;
        weights.codes[quad] |= (fifth_bits * 0x02040810) & 0x10101010;
    }
    return weights;
}

INGOT_INLINE span_weights unpack_q4_0(block_view block, size_t span) {
    (void)span;
    span_weights weights = four_bits(block, AT(q4_0, codes));
    set_scale(&weights, 0, f16_at(block, AT(q4_0, scale)), 8);
    return weights;
}

INGOT_INLINE span_weights unpack_q4_1(block_view block, size_t span) {
    (void)span;
    span_weights weights = four_bits(block, AT(q4_1, codes));
    weights.scales[0] = f16_at(block, AT(q4_1, scale));
    weights.mins[0] = f16_at(block, AT(q4_1, min));
    return weights;
}

INGOT_INLINE span_weights unpack_q5_0(block_view block, size_t span) {
    (void)span;
    span_weights weights = five_bits(block, AT(q5_0, codes), AT(q5_0, fifth_bits));
    set_scale(&weights, 0, f16_at(block, AT(q5_0, scale)), 16);
    return weights;
}

INGOT_INLINE span_weights unpack_q5_1(block_view block, size_t span) {
    (void)span;
    span_weights weights = five_bits(block, AT(q5_1, codes), AT(q5_1, fifth_bits));
    weights.scales[0] = f16_at(block, AT(q5_1, scale));
    weights.mins[0] = f16_at(block, AT(q5_1, min));
    return weights;
}

INGOT_INLINE span_weights unpack_q8_0(block_view block, size_t span) {
    (void)span;
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = word_at(block, AT(q8_0, codes) + 4 * quad) ^ 0x80808080;
    }
    set_scale(&weights, 0, f16_at(block, AT(q8_0, scale)), 128);
    return weights;
}

DEFINE_FORMAT(q4_0, INGOT_TYPE_Q4_0, SPANS_OF_4_BITS, 0, 2, NULL);
DEFINE_FORMAT(q4_1, INGOT_TYPE_Q4_1, SPANS_OF_4_BITS, 0, 4, NULL);
DEFINE_FORMAT(q5_0, INGOT_TYPE_Q5_0, SPANS_OF_5_BITS, 0, 2, NULL);
DEFINE_FORMAT(q5_1, INGOT_TYPE_Q5_1, SPANS_OF_5_BITS, 0, 4, NULL);
DEFINE_FORMAT(q8_0, INGOT_TYPE_Q8_0, SPANS_OF_8_BITS, 0, 2, NULL);
