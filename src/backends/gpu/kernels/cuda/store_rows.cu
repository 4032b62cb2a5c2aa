/* Writes results to `output`, rounding them to its `output_form` on the way. A warp takes 128
 * neighbours at a time, four to a lane, and finds their scales by exchanges.
 *
 * If the output is PACKED, its rows are as packed_rows.h describes. Otherwise they are the CPU's:
 * spans of int8, or the floats that the codes stand for. */
#include "rounding.cl"
#include "spans.cl"
#include "warp.cu"

#define WARP_COLUMNS 128

/* A lane's four outputs. A lane past the row's end has none, and only joins the exchanges. */
struct lane_outputs {
    quad values;
    uint row;
    uint column;
    uint count;
};

DEVICE float peak_among(uint lanes, quad values) {
    uint peak = 0;
    FOR_EACH(i, 4) {
        peak = max(peak, as_uint(values.at[i]) & 0x7FFFFFFF);
    }
    return as_float(largest_among(lanes, peak));
}

/* Of a value that the minifloat has, without its sign. */
DEVICE uint minifloat_code(float value, uint bits, float normal) {
    float shifter = minifloat_shifter(fabs(value), bits, normal);
    uint binades = (as_uint(shifter) - as_uint(minifloat_shifter(0, bits, normal))) >> 23;
    return as_uint(fabs(value) + shifter) - as_uint(shifter) + (binades << bits);
}

DEVICE uchar *packed_row(const arguments *a, uint row) {
    return a->output.data + (ulong)row * a->output_stride;
}

DEVICE void store_packed_bytes(const arguments *a, const lane_outputs &own, uint codes) {
    uint word = own.column % INGOT_PACKED_STEP / 4;
    uint *step = (uint *)(packed_row(a, own.row) + own.column - 4 * word);
    step[word % 4 * 4 + word / 4] = codes;
}

DEVICE void store_floats(const arguments *a, const lane_outputs &own) {
    store_quad(a->output, (ulong)own.row * a->output_width + own.column, own.count, own.values);
}

DEVICE void store_int8(const arguments *a, const lane_outputs &own) {
    float peak = peak_among(a->output_group / 4, own.values);
    float inverse_scale = inverse_scale_for(peak, 127);
    uint codes = 0;
    FOR_EACH(i, 4) {
        codes |= ((uint)int8_code(own.values.at[i], inverse_scale) & 0xFF) << 8 * i;
    }
    int run_sum = sum_among(INGOT_RUN / 4, dot_bytes(codes, 0x01010101, 0));
    int span_sum = run_sum + __shfl_xor_sync(~0u, run_sum, INGOT_RUN / 4);
    if (own.count == 0) {
        return;
    }
    bool starts_run = own.column % INGOT_RUN == 0;
    bool starts_span = own.column % INGOT_SPAN == 0;
    if (a->output.type == PACKED) {
        float *extras = (float *)(packed_row(a, own.row) + a->output_width +
                                  own.column / INGOT_PACKED_STEP * INGOT_PACKED_INT8_EXTRAS);
        store_packed_bytes(a, own, codes);
        if (starts_span) {
            extras[own.column / INGOT_SPAN % 2] = peak / 127;
            extras[own.column / INGOT_SPAN % 2 + 2] = (float)span_sum;
        }
        return;
    }
    quantized_span *span = span_at(a->output, a->output_width, own.row, own.column / INGOT_SPAN);
    span->codes[own.column % INGOT_SPAN / 4] = codes;
    if (starts_run) {
        span->run_offsets[!starts_span] = (uint)(-run_sum * INGOT_FP4_BIAS) & 0xFFFF;
        span->run_sums[!starts_span] = (float)run_sum;
    }
    if (starts_span) {
        span->sum = (float)span_sum;
        span->scale = peak / 127;
    }
}

/* These three leave the rounded floats in `own`, and store the codes if the output is PACKED. */

DEVICE void round_to_nvfp4(const arguments *a, lane_outputs &own, float global_scale) {
    float run_scale = nvfp4_run_scale(peak_among(INGOT_RUN / 4, own.values), global_scale);
    float scale = run_scale * global_scale;
    uint codes = 0;
    FOR_EACH(i, 4) {
        float element = round_to_e2m1(own.values.at[i] / scale);
        codes |= (minifloat_code(element, 1, 1) | as_uint(element) >> 31 << 3) << 4 * i;
        own.values.at[i] = element * scale;
    }
    if (own.count == 0 || a->output.type != PACKED) {
        return;
    }
    uchar *row = packed_row(a, own.row);
    uint word = own.column % INGOT_PACKED_STEP / 8;
    ushort *step = (ushort *)(row + own.column / INGOT_PACKED_STEP * INGOT_PACKED_STEP / 2);
    step[2 * (word % 4 * 2 + word / 4) + own.column / 4 % 2] = (ushort)codes;
    if (own.column % INGOT_RUN == 0) {
        row[a->output_width / 2 + own.column / INGOT_RUN] =
            run_scale == run_scale ? (uchar)minifloat_code(run_scale, 3, 0x1p-6f) : 0x7F;
    }
    if (own.column == 0) {
        ((float *)(row + a->output_stride))[-1] = global_scale;
    }
}

DEVICE void round_to_fp8(const arguments *a, lane_outputs &own) {
    float peak = peak_among(INGOT_FP8_GROUP / 4, own.values);
    float inverse_scale = inverse_scale_for(peak, 448);
    float scale = peak / 448;
    uint codes = 0;
    FOR_EACH(i, 4) {
        float element = round_to_e4m3(own.values.at[i] * inverse_scale);
        codes |= (minifloat_code(element, 3, 0x1p-6f) | as_uint(element) >> 31 << 7) << 8 * i;
        own.values.at[i] = element * scale;
    }
    if (own.count == 0 || a->output.type != PACKED) {
        return;
    }
    store_packed_bytes(a, own, codes);
    if (own.column % INGOT_FP8_GROUP == 0) {
        ((float *)(packed_row(a, own.row) + a->output_width))[own.column / INGOT_FP8_GROUP] = scale;
    }
}

DEVICE void round_to_16_bits(const arguments *a, lane_outputs &own) {
    bundle<uint, 2> pairs;
    FOR_EACH(i, 2) {
        pairs.at[i] = join_as(a->output_form, own.values.at[2 * i], own.values.at[2 * i + 1]);
    }
    if (own.count != 0 && a->output.type == PACKED) {
        ((bundle<uint, 2> *)packed_row(a, own.row))[own.column / 4] = pairs;
    }
    FOR_EACH(i, 4) {
        const uint both = pairs.at[i / 2];
        own.values.at[i] = a->output_form == INGOT_TYPE_F16 ? half_in(both, i % 2)
                                                            : as_float(both >> i % 2 * 16 << 16);
    }
}

/* The first lane's column starts a group. */
DEVICE void store_outputs(const arguments *a, lane_outputs own, float global_scale) {
    if (a->output_form == INGOT_TYPE_I8) {
        store_int8(a, own);
        return;
    }
    if (a->output_form == INGOT_TYPE_NVFP4) {
        round_to_nvfp4(a, own, global_scale);
    } else if (a->output_form == INGOT_TYPE_FP8_128) {
        round_to_fp8(a, own);
    } else if (a->output_form != INGOT_TYPE_F32) {
        round_to_16_bits(a, own);
    }
    if (a->output.type != PACKED) {
        store_floats(a, own);
    }
}

/* Row r of `values` goes to row targets[r], from `column` on, which starts a group. */
DEVICE void store_rows(const arguments *a, const float *values, uint stride, const uint *targets,
                       uint rows, uint column, uint count, float global_scale) {
    const uint pieces = (count + WARP_COLUMNS - 1) / WARP_COLUMNS;
#pragma unroll 1
    FOR_WARPS(index, rows * pieces) {
        const uint row = index / pieces;
        const uint first = index % pieces * WARP_COLUMNS + 4 * LANE;
        lane_outputs own = {{}, targets[row], column + first, count - min(first, count)};
        FOR_EACH(i, 4) {
            own.values.at[i] = i < own.count ? values[row * stride + first + i] : 0;
        }
        store_outputs(a, own, global_scale);
    }
}
