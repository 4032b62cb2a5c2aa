/* The rest of a format with 16-bit inputs that has defined `operand_of`, which gives a tile's A
 * operand for a run of 16 inputs. */
#define STEP_RUNS (INPUT_BYTES / 32)

typedef packed_weights weights;

DEVICE weights unpack(const packed_weights &packed) {
    return packed;
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    FOR_EACH(run, STEP_RUNS) {
#if INPUT_FORM == INGOT_TYPE_BF16
        mma_bf16(sums, operand_of(w, run, tile).at, in.codes.at + 2 * run);
#else
        mma_f16(sums, operand_of(w, run, tile).at, in.codes.at + 2 * run);
#endif
    }
}
