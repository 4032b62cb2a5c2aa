/* IQ4_NL and IQ4_XS. */
#include "kernels/linear/formats/unpacker.h"

INGOT_INLINE span_weights look_up(block_view block, size_t codes_at, vf32 scale) {
    static const int8_t levels[16] = {INGOT_IQ4_LEVELS};
    uint8_t biased[16];
    INGOT_UNROLL
    for (size_t i = 0; i < 16; i++) {
        biased[i] = (uint8_t)(levels[i] + 128);
    }
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = vu32_lookup_bytes(biased, nibbles_of_32(block, codes_at, quad));
    }
    set_scale(&weights, 0, scale, 128);
    return weights;
}

INGOT_INLINE span_weights unpack_iq4_nl(block_view block, size_t span) {
    (void)span;
    return look_up(block, AT(iq4_nl, codes), f16_at(block, AT(iq4_nl, scale)));
}

INGOT_INLINE span_weights unpack_iq4_xs(block_view block, size_t span) {
    vu32 low = field_at(block, AT(iq4_xs, low_factors) + span / 2, span % 2 * 4, 4);
    vu32 high =
        vu32_load_u16(header_at(block, AT(iq4_xs, high_factors), 2)) >> (uint32_t)(2 * span);
    vf32 factor = vf32_from_signed((low | (high & 3) << 4) - 32);
    return look_up(block, AT(iq4_xs, codes) + 16 * span, f16_at(block, AT(iq4_xs, scale)) * factor);
}

DEFINE_FORMAT(iq4_nl, INGOT_TYPE_IQ4_NL, SPANS_OF_8_BITS, 0, 2, NULL);
DEFINE_FORMAT(iq4_xs, INGOT_TYPE_IQ4_XS, SPANS_OF_8_BITS, 0, 4, NULL);
