/* Hopper's FP8 cores, for wide_matmul.cu. */
#include "fragments.cu"
#include "warp_groups.cu"

#define GROUP_TILES 8 /* of eight tokens, in one instruction */

/* It takes them in blocks of eight tokens by 16 bytes. A step's four blocks lie together. */
#define BLOCK_BYTES 128

DEVICE uint place_of_codes(uint token, uint piece) {
    return (token / 8 * 4 + piece) * BLOCK_BYTES + token % 8 * 16;
}

/* One step of both of a panel's tiles. */
DEVICE void multiply_in_group(const packed_weights &w, const uchar *codes,
                              float (*parts)[GROUP_TILES][4]) {
    const ulong first_span = describe_blocks(codes, BLOCK_BYTES, 4 * BLOCK_BYTES);
    begin_products();
    FOR_EACH(tile, 2) {
        start_fp8_product<0>(parts[tile], operand_at(w.codes, tile).at, first_span);
        start_fp8_product<1>(parts[tile], operand_at(w.codes + 2, tile).at,
                             skip_bytes(first_span, place_of_codes(0, 2)));
    }
    end_batch_of_products();
    wait_for_products<0>();
    FOR_EACH(tile, 2) {
        pin_sums<GROUP_TILES>(parts[tile]);
    }
}
