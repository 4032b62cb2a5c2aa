/* What the two tensor-core matmuls share: where a group works, and its sums' way out.
 *
 * y counts blocks of `group_columns` outputs, which hold whole heads and groups. x counts the
 * `sharers` of each batch of tokens, which take `tile_tokens` of them in turn. Without experts all
 * tokens are one batch, so the groups that run together read the same weights.
 *
 * In a gated matrix, eight rows of the gate and eight of the up projection alternate. A lane then
 * has both sums of an output, and joins them in its registers. */
#include "finish_rows.cu"
#include "functions.cl"
#include "sorted_slots.cl"

/* The lanes that write a tile's sums hit different banks. */
#define VALUE_STRIDE (WARPS * 32 + 4)

struct tile_sums {
    float at[2][4]; /* of a panel's two tiles, by eight tokens */
};

struct group_place {
    uint expert;
    uint first_token; /* with experts, among the sorted slots */
    uint end_token;
    uint first_column;
    uint columns;
};

DEVICE group_place find_group(const arguments *a) {
    group_place at = {0, 0, a->tokens, GROUP_Y * a->group_columns};
    at.columns = min(a->group_columns, a->output_width - at.first_column);
    if (exists(a->sorted)) {
        expert_batch batch = AS(expert_batch, a->sorted)[GROUP_X / a->sharers];
        at.expert = (uint)batch.expert;
        at.first_token = (uint)batch.first;
        at.end_token = (uint)batch.end;
    }
    at.first_token += GROUP_X % a->sharers * a->tile_tokens;
    return at;
}

DEVICE bool is_gated(const arguments *a) {
    return a->gate != 0;
}

DEVICE uint panel_columns(const arguments *a) {
    return is_gated(a) ? 16 : 32;
}

DEVICE uint panels_for(const arguments *a, uint columns) {
    return (columns + panel_columns(a) - 1) / panel_columns(a);
}

/* `panel` counts within the group, here and below. */
DEVICE const row_words *panel_at(const arguments *a, const group_place &at, uint panel) {
    ulong index =
        (ulong)at.expert * panels_for(a, a->output_width) + panels_for(a, at.first_column) + panel;
    return AS(const row_words, a->weights) + index * a->steps * PANEL_STEP_WORDS;
}

DEVICE const uchar *input_row(const arguments *a, uint target) {
    return a->input.data + (ulong)(target / a->slots_per_input) * a->input_stride;
}

DEVICE const input_extras *extras_in(const arguments *a, const uchar *row) {
    return (const input_extras *)(row + a->steps * INPUT_BYTES);
}

/* Of one of the lane's rows, within the group. */
DEVICE uint column_of(const arguments *a, uint panel, uint row) {
    return panel * panel_columns(a) + (is_gated(a) ? row / 2 : row) * 8 + MMA_ROW;
}

DEVICE quad find_tensor_scales(const arguments *a, const group_place &at, uint panel) {
    quad scales;
    FOR_EACH(row, LANE_ROWS) {
        const uint column = at.first_column + min(column_of(a, panel, row), at.columns - 1);
        scales.at[row] = row % 2 == 1 && is_gated(a)
                             ? scale_of(a->up_scales, a->up_scale_strides, at.expert, column)
                             : scale_of(a->scales, a->scale_strides, at.expert, column);
    }
    return scales;
}

/* SiLU and the tanh form of GELU differ only in what the sigmoid takes. */
DEVICE float open_gate(uint gate, float x) {
    if (gate == INGOT_FUNCTION_GELU) {
        return gelu(x);
    }
    return x / (1 + exp(gate == INGOT_FUNCTION_SILU ? -x : -gelu_tanh_logit(x)));
}

/* Takes one of the lane's two tokens from the sums to its row of `values`. */
DEVICE void take_token(const arguments *a, const group_place &at, uint panel, quad scales,
                       const tile_sums &sums, uint which, uint target, float *values) {
    float unit = SUM_UNIT;
    if (INPUT_FORM == INGOT_TYPE_NVFP4) {
        unit = ((const float *)(input_row(a, target) + a->input_stride))[-1];
    }
    float x[LANE_ROWS];
    FOR_EACH(row, LANE_ROWS) {
        x[row] = sums.at[row / 2][row % 2 * 2 + which] * unit * scales.at[row];
    }
    if (is_gated(a)) {
        FOR_EACH(tile, 2) {
            values[column_of(a, panel, 2 * tile)] =
                open_gate(a->gate, x[2 * tile]) * x[2 * tile + 1];
        }
        return;
    }
    const ulong addends = (ulong)target * a->addend_stride + at.first_column;
    FOR_EACH(row, LANE_ROWS) {
        const uint column = column_of(a, panel, row);
        const bool adds = exists(a->addend) && column < at.columns;
        values[column] = x[row] + (adds ? load(a->addend, addends + column) : 0);
    }
}

/* The same for a tile's tokens, which are those from `first` on of the `rows` in `values`. */
DEVICE void take_sums(const arguments *a, const group_place &at, uint panel, quad scales,
                      const tile_sums &sums, uint first, uint rows, const uint *targets,
                      float *values) {
    FOR_EACH(which, 2) {
        const uint row = first + 2 * MMA_PART + which;
        if (row < rows) {
            take_token(a, at, panel, scales, sums, which, targets[row],
                       values + row * VALUE_STRIDE);
        }
    }
}
