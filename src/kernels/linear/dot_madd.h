/* AVX2, and AVX-512 without VNNI. Products are summed in the two 16-bit halves of a lane, which
 * small weights cannot saturate, and one multiply both scales the halves and joins them. */
#ifndef INGOT_KERNELS_LINEAR_DOT_MADD_H
#define INGOT_KERNELS_LINEAR_DOT_MADD_H

/* Of the bits `mask << shift` of each weight. */
INGOT_INLINE vu32 dot_in_halves(const run_weights *weights, const int8_t *codes, unsigned shift,
                                uint32_t mask) {
    vu32 products[4];
    INGOT_UNROLL
    for (size_t i = 0; i < 4; i++) {
        products[i] = multiply_byte_pairs((weights->codes[i] >> shift) & mask,
                                          splat_four_codes(codes + 4 * i));
    }
    return add_halves(add_halves(products[0], products[1]), add_halves(products[2], products[3]));
}

/* Whole bytes would saturate, so their nibbles go separately. */
INGOT_INLINE vu32 dot_bytes(vu32 total, const run_weights *weights, const int8_t *codes) {
    vu32 low = dot_in_halves(weights, codes, 0, 0x0F0F0F0F);
    vu32 high = dot_in_halves(weights, codes, 4, 0x0F0F0F0F);
    return total + multiply_half_pairs(low, vu32_splat(0x00010001)) +
           multiply_half_pairs(high, vu32_splat(0x00100010));
}

INGOT_INLINE vu32 dot_prepare_scale(vu32 scale) {
    return scale | scale << 16;
}

INGOT_INLINE vu32 dot_scaled(vu32 total, const run_weights *weights, const int8_t *codes,
                             uint32_t offset) {
    vu32 halves = add_halves(dot_in_halves(weights, codes, 0, 0xFFFFFFFF), vu32_splat(offset));
    return total + multiply_half_pairs(halves, weights->scale);
}

#endif
