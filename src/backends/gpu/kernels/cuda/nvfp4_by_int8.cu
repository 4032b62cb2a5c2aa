/* W4A8. Twice an element is a whole number, so a run of 16 is one exact int8 product.
 *
 * Its scale would cost a conversion and a multiply-add for each sum. But a sum that starts from
 * BIAS is never negative, and its bits are then those of a subnormal float with the same value,
 * times 2^-149. So one multiply-add does both, and the scaled biases are taken out in advance. */
#include "e2m1.cu"
#include "fragments.cu"

#define BIAS 32768 /* above 16 * 12 * 127 */
#define SCALE_UNIT 0x1p-118f
#define SUM_UNIT 0x1p30f /* 2^149 * SCALE_UNIT, and half for the doubling */

/* The runs under one scale of the input. */
#define GROUP_RUNS (INPUT_GROUP / INGOT_RUN)
#define GROUPS (4 / GROUP_RUNS)

struct weights {
    row_words codes[4]; /* by run */
    float scales[4][LANE_ROWS];
    float starts[GROUPS][LANE_ROWS];
};

DEVICE weights unpack(const packed_weights &packed) {
    weights w = {};
    FOR_EACH(run, 4) {
        FOR_EACH(row, LANE_ROWS) {
            w.codes[run].at[row] = doubled_elements(packed.codes[run / 2].at[row] >> run % 2 * 16);
            float scale = as_float((packed.scales[0].at[row] >> 8 * run & 0x7F) << 20) * 0x1p120f;
            w.scales[run][row] = scale / SCALE_UNIT;
            w.starts[run / GROUP_RUNS][row] -= as_float(BIAS) * w.scales[run][row];
        }
    }
    return w;
}

DEVICE void multiply(const weights &w, uint tile, const inputs &in, float *sums) {
    FOR_EACH(group, GROUPS) {
        float parts[4];
        FOR_EACH(i, 4) {
            parts[i] = w.starts[group][row_of_sum(tile, i)];
        }
        FOR_EACH(k, GROUP_RUNS) {
            const uint run = group * GROUP_RUNS + k;
            int dots[4] = {BIAS, BIAS, BIAS, BIAS};
            mma_int8_run(dots, w.codes[run].at[2 * tile], w.codes[run].at[2 * tile + 1],
                         in.codes.at[run]);
            FOR_EACH(i, 4) {
                parts[i] = fma(as_float(dots[i]), w.scales[run][row_of_sum(tile, i)], parts[i]);
            }
        }
        FOR_EACH(i, 4) {
            sums[i] = fma(parts[i], as_float(in.extras[i % 2].at[group]), sums[i]);
        }
    }
}
