/* Both operands are F16, or both BF16. */
#include "fragments.cu"

#define SUM_UNIT 1.0f

typedef packed_weights weights;

DEVICE weights unpack(const packed_weights &packed) {
    return packed;
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    FOR_EACH(run, 2) {
#if INPUT_FORM == INGOT_TYPE_BF16
        mma_bf16(sums, operand_at(w.codes + 2 * run, tile).at, in.codes.at + 2 * run);
#else
        mma_f16(sums, operand_at(w.codes + 2 * run, tile).at, in.codes.at + 2 * run);
#endif
    }
}
