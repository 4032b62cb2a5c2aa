/* A row has `row_warps` warps: one, or all. Without a weight, it only quantizes. The row is read
 * again from the cache, and what is written is already in the matmul's form. */
#include "store_rows.cu"

#define PIECES_IN_FLIGHT 4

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

DEVICE lane_outputs read_input(const arguments *a, tensor from, uint row, uint first) {
    lane_outputs own = {{}, row, first + 4 * LANE};
    own.count = a->output_width - min(own.column, a->output_width);
    own.values = load_quad(from, (ulong)row * a->output_width + own.column, own.count);
    return own;
}

/* Calls `work` for each of the warp's pieces of the row, in order, with the norm's weights if they
 * are `wanted`. A few are loaded at a time, since a row is too short to hide each one's wait. */
template <typename Work>
DEVICE void for_pieces(const arguments *a, uint row, bool wanted, Work work) {
    const uint stride = a->row_warps * WARP_COLUMNS;
#pragma unroll 1
    for (uint first = WARP % a->row_warps * WARP_COLUMNS; first < a->output_width;
         first += PIECES_IN_FLIGHT * stride) {
        lane_outputs pieces[PIECES_IN_FLIGHT];
        quad weights[PIECES_IN_FLIGHT] = {};
        FOR_EACH(i, PIECES_IN_FLIGHT) {
            pieces[i] = read_input(a, a->input, row, first + i * stride);
            if (wanted) {
                weights[i] = read_input(a, a->weight, 0, first + i * stride).values;
            }
        }
        FOR_EACH(i, PIECES_IN_FLIGHT) {
            if (first + i * stride < a->output_width) {
                work(pieces[i], weights[i]);
            }
        }
    }
}

template <typename Work>
DEVICE void for_normalized_pieces(const arguments *a, uint row, float factor, Work work) {
    for_pieces(a, row, exists(a->weight), [&](lane_outputs own, quad weights) {
        FOR_EACH(i, 4) {
            if (exists(a->weight) && i < own.count) {
                own.values.at[i] = own.values.at[i] * factor * weights.at[i];
            }
        }
        work(own);
    });
}

DEVICE float find_factor(const arguments *a, shared *s, uint row) {
    float squares = 0;
    for_pieces(a, row, false, [&](const lane_outputs &own, quad) {
        FOR_EACH(i, 4) {
            squares += own.values.at[i] * own.values.at[i];
        }
    });
    squares = sum_among(32, gather_warps(a, s->parts[0], sum_among(32, squares)));
    return 1 / sqrt(squares / a->output_width + a->epsilon);
}

DEVICE float find_own_scale(const arguments *a, shared *s, uint row, float factor) {
    uint peak = 0;
    for_normalized_pieces(a, row, factor, [&](const lane_outputs &own) {
        peak = max(peak, as_uint(peak_among(1, own.values)));
    });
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
    for_normalized_pieces(a, row, factor,
                          [&](const lane_outputs &own) { store_outputs(a, own, global_scale); });
}
