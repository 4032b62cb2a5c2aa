/* Q2_K to Q6_K. */
#include "kernels/linear/formats/unpacker.h"

/* As ingot_layered_field. */
INGOT_INLINE vu32 layered_fields(block_view block, size_t offset, size_t bits, size_t span,
                                 size_t quad) {
    size_t layer = span * bits;
    return fields_at(block, offset + layer / 8 * 32 + 4 * quad, layer % 8, bits);
}

INGOT_INLINE span_weights unpack_q2_k(block_view block, size_t span) {
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = layered_fields(block, AT(q2_k, codes), 2, span, quad);
    }
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 factors = field_at(block, AT(q2_k, factors) + 2 * span + run, 0, 8);
        weights.scales[run] = f16_at(block, AT(q2_k, scale)) * vf32_from_signed(factors & 15);
        weights.mins[run] = -f16_at(block, AT(q2_k, min_scale)) * vf32_from_signed(factors >> 4);
    }
    return weights;
}

INGOT_INLINE span_weights unpack_q3_k(block_view block, size_t span) {
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = layered_fields(block, AT(q3_k, codes), 2, span, quad) |
                              layered_fields(block, AT(q3_k, third_bits), 1, span, quad) << 2;
    }
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        size_t part = 2 * span + run;
        vu32 low = field_at(block, AT(q3_k, low_factors) + part % 8, part / 8 * 4, 4);
        vu32 high = field_at(block, AT(q3_k, high_factors) + part % 4, part / 4 * 2, 2);
        vf32 factor = vf32_from_signed((low | high << 4) - 32);
        set_scale(&weights, run, f16_at(block, AT(q3_k, scale)) * factor, 4);
    }
    return weights;
}

/* As ingot_k_factor. */
INGOT_INLINE vf32 k_factor(block_view block, size_t kind, size_t span) {
    size_t byte_at = offsetof(ingot_k_scales, factors) + 4 * kind + span % 4;
    if (span < 4) {
        return vf32_from_signed(field_at(block, byte_at, 0, 6));
    }
    vu32 nibble = field_at(block, offsetof(ingot_k_scales, nibbles) + span % 4, 4 * kind, 4);
    return vf32_from_signed(nibble | field_at(block, byte_at, 6, 2) << 4);
}

INGOT_INLINE span_weights k_nibbles(block_view block, size_t codes_at, size_t span) {
    span_weights weights;
    FOR_QUADS(quad) {
        weights.codes[quad] = layered_fields(block, codes_at, 4, span, quad);
    }
    weights.scales[0] = f16_at(block, offsetof(ingot_k_scales, scale)) * k_factor(block, 0, span);
    weights.mins[0] =
        -f16_at(block, offsetof(ingot_k_scales, min_scale)) * k_factor(block, 1, span);
    return weights;
}

INGOT_INLINE span_weights unpack_q4_k(block_view block, size_t span) {
    return k_nibbles(block, AT(q4_k, codes), span);
}

INGOT_INLINE span_weights unpack_q5_k(block_view block, size_t span) {
    span_weights weights = k_nibbles(block, AT(q5_k, codes), span);
    FOR_QUADS(quad) {
        weights.codes[quad] |= layered_fields(block, AT(q5_k, fifth_bits), 1, span, quad) << 4;
    }
    return weights;
}

INGOT_INLINE span_weights unpack_q6_k(block_view block, size_t span) {
    span_weights weights;
    size_t codes_at = AT(q6_k, codes) + span / 4 * 64 + span % 2 * 32;
    FOR_QUADS(quad) {
        weights.codes[quad] = fields_at(block, codes_at + 4 * quad, span / 2 % 2 * 4, 4) |
                              layered_fields(block, AT(q6_k, high_bits), 2, span, quad) << 4;
    }
    INGOT_UNROLL
    for (size_t run = 0; run < 2; run++) {
        vu32 byte = field_at(block, AT(q6_k, factors) + 2 * span + run, 0, 8);
        vf32 factor = vf32_from_signed((byte ^ 128) - 128);
        set_scale(&weights, run, f16_at(block, AT(q6_k, scale)) * factor, 32);
    }
    return weights;
}

DEFINE_FORMAT(q2_k, INGOT_TYPE_Q2_K, RUNS_OF_5_BITS, AT(q2_k, scale), 4, NULL);
DEFINE_FORMAT(q3_k, INGOT_TYPE_Q3_K, RUNS_OF_5_BITS, AT(q3_k, scale), 2, NULL);
DEFINE_FORMAT(q4_k, INGOT_TYPE_Q4_K, SPANS_OF_4_BITS, 0, 4, NULL);
DEFINE_FORMAT(q5_k, INGOT_TYPE_Q5_K, SPANS_OF_5_BITS, 0, 4, NULL);
DEFINE_FORMAT(q6_k, INGOT_TYPE_Q6_K, RUNS_OF_6_BITS, AT(q6_k, scale), 2, NULL);
