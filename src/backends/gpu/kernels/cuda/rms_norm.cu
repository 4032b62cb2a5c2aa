/* A row has `row_warps` warps: one, or all. Without a weight, it only quantizes. The row is read
 * again from the cache, and what is written is already in the matmul's form. */
#include "store_rows.cu"

typedef struct shared {
    float parts[2][WARPS];
} shared;

/* Lane i gets the value of its row's warp i, or zero. */
DEVICE float gather_warps(const arguments *a, float *parts, float own) {
    if (a->row_warps == 1) {
        return LANE == 0 ? own : 0;
    }
    if (LANE == 0) {
        parts[WARP] = own;
    }
    BARRIER();
    return LANE < WARPS ? parts[LANE] : 0;
}

DEVICE lane_outputs read_input(const arguments *a, uint row, uint first) {
    lane_outputs own = {{}, row, first + 4 * LANE};
    own.count = a->output_width - min(own.column, a->output_width);
    own.values = load_quad(a->input, (ulong)row * a->output_width + own.column, own.count);
    return own;
}

DEVICE lane_outputs normalize(const arguments *a, lane_outputs own, float factor) {
    if (exists(a->weight)) {
        quad weights = load_quad(a->weight, own.column, own.count);
        FOR_EACH(i, 4) {
            own.values.at[i] = i < own.count ? own.values.at[i] * factor * weights.at[i] : 0;
        }
    }
    return own;
}

#define FOR_PIECES(first)                                                                          \
    for (uint first = WARP % a->row_warps * WARP_COLUMNS; first < a->output_width;                 \
         first += a->row_warps * WARP_COLUMNS)

DEVICE float find_factor(const arguments *a, shared *s, uint row) {
    float squares = 0;
    FOR_PIECES(first) {
        quad x = read_input(a, row, first).values;
        FOR_EACH(i, 4) {
            squares += x.at[i] * x.at[i];
        }
    }
    squares = sum_among(32, gather_warps(a, s->parts[0], sum_among(32, squares)));
    return 1 / sqrt(squares / a->output_width + a->epsilon);
}

DEVICE float find_own_scale(const arguments *a, shared *s, uint row, float factor) {
    uint peak = 0;
    FOR_PIECES(first) {
        quad x = normalize(a, read_input(a, row, first), factor).values;
        peak = max(peak, as_uint(peak_among(1, x)));
    }
    float of_a_warp = gather_warps(a, s->parts[1], as_float(largest_among(32, peak)));
    return nvfp4_row_scale(as_float(largest_among(32, as_uint(of_a_warp))));
}

DEVICE void run(const arguments *a, shared *s) {
    const uint row = (GROUP_X * WARPS + WARP) / a->row_warps;
    if (row >= a->rows) {
        return;
    }
    const float factor = exists(a->weight) ? find_factor(a, s, row) : 1;
    const bool scales_itself = a->output_form == INGOT_TYPE_NVFP4 && a->global_scale == 0;
    const float global_scale = scales_itself ? find_own_scale(a, s, row, factor) : a->global_scale;
#pragma unroll 1
    FOR_PIECES(first) {
        store_outputs(a, normalize(a, read_input(a, row, first), factor), global_scale);
    }
}
