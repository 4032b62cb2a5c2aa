/* FP8 weights without FP8 cores. A code's fields, moved into a half, are worth 1/256 of it. */
#include "fragments.cu"

#define SUM_UNIT 256.0f

struct weights {
    row_words halves[4];
    row_words scales;
};

DEVICE weights unpack(const packed_weights &packed) {
    weights w;
    w.scales = packed.scales[0];
    FOR_EACH(word, 4) {
        FOR_EACH(row, LANE_ROWS) {
            uint codes = packed.codes[word / 2].at[row] << word % 2 * 8;
            w.halves[word].at[row] = (codes & 0x80008000) | (codes & 0x7F007F00) >> 1;
        }
    }
    return w;
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    float parts[4] = {};
    FOR_EACH(run, 2) {
        mma_f16(parts, operand_at(w.halves + 2 * run, tile).at, in.codes.at + 2 * run);
    }
    FOR_EACH(i, 4) {
        sums[i] = fma(parts[i], as_float(w.scales.at[row_of_sum(tile, i)]), sums[i]);
    }
}
