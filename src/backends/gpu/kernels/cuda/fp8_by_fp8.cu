/* Both operands have a scale for each step. Sums leave the tensor cores after each too, which add
 * FP8 products with fewer bits than a float has. */
#include "fragments.cu"

#define SUM_UNIT 1.0f

typedef packed_weights weights;

DEVICE weights unpack(const packed_weights &packed) {
    return packed;
}

DEVICE void add_scaled(const weights &w, uint tile, const inputs &in, const float *parts,
                       float *sums) {
    FOR_EACH(i, 4) {
        float scaled = parts[i] * as_float(w.scales[0].at[row_of_sum(tile, i)]);
        sums[i] = fma(scaled, as_float(in.extras[i % 2].at[0]), sums[i]);
    }
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    float parts[4] = {};
    FOR_EACH(span, 2) {
        mma_fp8(parts, operand_at(w.codes + 2 * span, tile).at, in.codes.at + 2 * span);
    }
    add_scaled(w, tile, in, parts, sums);
}
