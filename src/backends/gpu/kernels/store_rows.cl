/* Writes a group's results from local memory to `output`, quantizing them on the way if its
 * `output_form` is I8 or NVFP4. */
#include "group.cl"
#include "spans.cl"

DEVICE float largest_magnitude(LOCAL const float *values, uint count) {
    uint largest = 0;
    for (uint i = 0; i < count; i++) {
        largest = max(largest, as_uint(values[i]) & 0x7FFFFFFF);
    }
    return as_float(largest);
}

DEVICE void store_int8(GLOBAL quantized_span *span, LOCAL const float *values, float peak) {
    float inverse_scale = peak > 0x1p-100f ? 127 / peak : 0;
    int total = 0;
    for (uint run = 0; run < 2; run++) {
        int sum = 0;
        for (uint word = 4 * run; word < 4 * run + 4; word++) {
            uint codes = 0;
            UNROLL
            for (uint i = 0; i < 4; i++) {
                int code = (int)fmax(rint(values[4 * word + i] * inverse_scale), -127.0f);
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

/* To a float with `bits` bits after the point, whose smallest normal value is `normal`. */
DEVICE float round_to_minifloat(float magnitude, uint bits, float normal) {
    float step = as_float((as_uint(fmax(magnitude, normal)) & 0x7F800000) - (bits << 23));
    return rint(magnitude / step) * step;
}

DEVICE void store_nvfp4(tensor output, ulong first, LOCAL const float *values, float global_scale) {
    float peak = largest_magnitude(values, INGOT_RUN);
    float wanted = fmin(fmax(peak / (6 * global_scale), 0x1p-9f), 448.0f);
    float scale = round_to_minifloat(wanted, 3, 0x1p-6f) * global_scale + peak * 0;
    for (uint i = 0; i < INGOT_RUN; i++) {
        float element = round_to_minifloat(fmin(fabs(values[i] / scale), 6.0f), 1, 1);
        AS(float, output)[first + i] = copysign(element, values[i]) * scale;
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
