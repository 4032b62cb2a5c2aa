/* W4A4. The instruction takes both operands' codes and block scales as they are. */
#include "fragments.cu"

#define SUM_UNIT 1.0f

struct weights {
    row_words codes[2]; /* by tile */
    uint scales[2];
};

DEVICE weights unpack(const packed_weights &packed) {
    weights w;
    FOR_EACH(tile, 2) {
        const uint *scales = packed.scales[0].at + 2 * tile;
        w.codes[tile] = operand_at(packed.codes, tile);
        w.scales[tile] = MMA_PART % 2 == 0 ? scales[0] : scales[1];
    }
    return w;
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    mma_nvfp4(sums, w.codes[tile].at, in.codes.at, w.scales[tile], in.own_extras.at[0]);
}
