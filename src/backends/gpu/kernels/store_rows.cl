/* Writes a group's results from local memory to `output`, quantizing them on the way if its
 * `output_form` is I8 or NVFP4. */
#include "rounding.cl"
#include "spans.cl"

DEVICE void store_int8(GLOBAL quantized_span *span, LOCAL const float *values, float peak) {
    float inverse_scale = inverse_scale_for(peak, 127);
    int total = 0;
    for (uint run = 0; run < 2; run++) {
        int sum = 0;
        for (uint word = 4 * run; word < 4 * run + 4; word++) {
            uint codes = 0;
            UNROLL
            for (uint i = 0; i < 4; i++) {
                int code = int8_code(values[4 * word + i], inverse_scale);
                codes |= ((uint)code & 0xFF) << 8 * i;
                sum += code;
            }
            span->codes[word] = codes;
        }
        span->run_offsets[run] = (uint)(-sum * INGOT_FP4_BIAS) & 0xFFFF;
        span->run_sums[run] = (float)sum;
        total += sum;
    }
    span->sum = (float)total;
    span->scale = peak / 127;
}

DEVICE void store_nvfp4(tensor output, ulong first, LOCAL const float *values, float global_scale) {
    float scale =
        nvfp4_run_scale(largest_magnitude(values, INGOT_RUN), global_scale) * global_scale;
    for (uint i = 0; i < INGOT_RUN; i++) {
        AS(float, output)[first + i] = round_to_e2m1(values[i] / scale) * scale;
    }
}

/* Row r of `values` goes to row targets[r], from `column` on, which starts a group. */
DEVICE void store_rows(const arguments *a, LOCAL const float *values, uint stride,
                       LOCAL const uint *targets, uint rows, uint column, uint count,
                       float global_scale) {
    uint piece = a->output_form == INGOT_TYPE_I8      ? INGOT_SPAN
                 : a->output_form == INGOT_TYPE_NVFP4 ? INGOT_RUN
                                                      : 1;
    uint pieces = count / piece;
    FOR_ITEMS(index, rows * pieces) {
        uint target = targets[index / pieces];
        uint i = index % pieces * piece;
        LOCAL const float *row = values + index / pieces * stride;
        ulong place = (ulong)target * a->output_width + column + i;
        if (a->output_form == INGOT_TYPE_I8) {
            uint group = i - i % a->output_group;
            store_int8(span_at(a->output, a->output_width, target, (column + i) / INGOT_SPAN),
                       row + i,
                       largest_magnitude(row + group, min(a->output_group, count - group)));
        } else if (a->output_form == INGOT_TYPE_NVFP4) {
            store_nvfp4(a->output, place, row + i, global_scale);
        } else {
            store(a->output, place, row[i]);
        }
    }
}
