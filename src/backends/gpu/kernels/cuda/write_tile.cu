/* The way out for a tile of many tokens. The commonest results go straight from the registers,
 * where a lane has neighbouring outputs of a token. The others pass through shared memory. */
#include "panels.cu"

#define PASS_TOKENS 32 /* are written out together */
#define PASS_TILES (PASS_TOKENS / 8)
#define TILES (MOST_TOKENS / 8)
#define LANE_TOKENS (2 * PASS_TILES) /* of a pass */

DEVICE uint lane_token(uint index) {
    return index / 2 * 8 + 2 * MMA_PART + index % 2;
}

/* Of a pass that has `count` tokens from `first` on. One past the end stands for the last. */
DEVICE void find_targets(const arguments *a, uint first, uint count, uint *targets) {
    FOR_EACH(i, LANE_TOKENS) {
        targets[i] = first + min(lane_token(i), count - 1);
    }
    if (exists(a->sorted)) {
        FOR_EACH(i, LANE_TOKENS) {
            targets[i] = output_row(a, targets[i]);
        }
    }
}

DEVICE bool has_head_stages(const arguments *a) {
    return exists(a->head_norm) || exists(a->angles) || a->destination != INGOT_TO_ROWS;
}

DEVICE bool is_plain_floats(const arguments *a) {
    const bool addend_suits =
        !exists(a->addend) || (a->addend.type == INGOT_TYPE_F32 && a->addend_stride % 4 == 0);
    return !is_gated(a) && a->output_form == INGOT_TYPE_F32 && a->output.type == INGOT_TYPE_F32 &&
           a->output_width % 4 == 0 && addend_suits;
}

DEVICE void write_floats(const arguments *a, uint column, uint rows, const uint *targets,
                         quad scales, const tile_sums *sums) {
    const quad *addends = (const quad *)a->addend.data + column / 4;
    const uint addend_stride = a->addend_stride / 4;
    quad *outputs = (quad *)a->output.data + column / 4;
    const uint stride = a->output_width / 4;
    quad results[LANE_TOKENS] = {};
    if (exists(a->addend)) {
        FOR_EACH(i, LANE_TOKENS) {
            results[i] = addends[(ulong)targets[i] * addend_stride];
        }
    }
    FOR_EACH(i, LANE_TOKENS) {
        const quad x = scale_sums(a, scales, sums[i / 2], i % 2, targets[i]);
        FOR_EACH(k, 4) {
            results[i].at[k] += x.at[k];
        }
        if (lane_token(i) < rows) {
            outputs[(ulong)targets[i] * stride] = results[i];
        }
    }
}

/* Kernels with other inputs seldom write BF16, and are spared the code. */
DEVICE bool is_gated_bf16(const arguments *a) {
    return INPUT_FORM == INGOT_TYPE_BF16 && is_gated(a) && a->gate != INGOT_FUNCTION_GELU &&
           a->output_form == INGOT_TYPE_BF16 && a->output.type == PACKED;
}

DEVICE void write_gated_bf16(const arguments *a, uint column, uint rows, const uint *targets,
                             quad scales, const tile_sums *sums) {
    const sigmoid_gate gate = describe_gate(a->gate);
    uint *outputs = AS(uint, a->output) + column / 2;
    const uint stride = a->output_stride / 4;
    FOR_EACH(i, LANE_TOKENS) {
        const quad x = scale_sums(a, scales, sums[i / 2], i % 2, targets[i]);
        const uint both =
            join_bf16(open_gate(gate, x.at[0]) * x.at[1], open_gate(gate, x.at[2]) * x.at[3]);
        if (lane_token(i) < rows) {
            outputs[(ulong)targets[i] * stride] = both;
        }
    }
}

DEVICE void write_directly(const arguments *a, const group_place &at, uint rows, quad scales,
                           const tile_sums *sums) {
    const uint column = at.first_column + column_of(a, WARP, 0);
    FOR_EACH(pass, TILES / PASS_TILES) {
        if (pass * PASS_TOKENS >= rows) {
            break;
        }
        const uint count = rows - pass * PASS_TOKENS;
        uint targets[LANE_TOKENS];
        find_targets(a, at.first_token + pass * PASS_TOKENS, count, targets);
        if (is_gated_bf16(a)) {
            write_gated_bf16(a, column, count, targets, scales, sums + pass * PASS_TILES);
        } else {
            write_floats(a, column, count, targets, scales, sums + pass * PASS_TILES);
        }
    }
}

/* Registers take only constant indices, so the later sums move forward after each pass. */
DEVICE void write_in_passes(const arguments *a, const group_place &at, uint rows, quad scales,
                            tile_sums *sums, float *values, uint *targets) {
    if (ITEM < rows) {
        targets[ITEM] = output_row(a, at.first_token + ITEM);
    }
    BARRIER();
#pragma unroll 1
    for (uint first = 0; first < rows; first += PASS_TOKENS) {
        const uint count = min(rows - first, (uint)PASS_TOKENS);
        FOR_EACH(tile, PASS_TILES) {
            take_sums(a, at, WARP, scales, sums[tile], 8 * tile, count, targets + first, values);
        }
        FOR_EACH(tile, TILES - PASS_TILES) {
            sums[tile] = sums[tile + PASS_TILES];
        }
        finish_rows(a, values, VALUE_STRIDE, targets + first, count, at.first_column, at.columns);
    }
}

/* All items call it. `values` is not touched before a barrier. */
DEVICE void write_tile(const arguments *a, const group_place &at, uint rows, tile_sums *sums,
                       float *values, uint *targets) {
    const quad scales = find_tensor_scales(a, at, WARP);
    if (has_head_stages(a) || !(is_plain_floats(a) || is_gated_bf16(a))) {
        write_in_passes(a, at, rows, scales, sums, values, targets);
    } else if (column_of(a, WARP, 0) < at.columns) {
        write_directly(a, at, rows, scales, sums);
    }
}
