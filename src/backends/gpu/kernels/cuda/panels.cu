/* What the tensor-core matmuls share: where a group works, and its sums' way out.
 *
 * y counts blocks of `group_columns` outputs, which hold whole heads and groups. x counts the
 * `batches` of tokens, once for each of the `sharers` that take `tile_tokens` of a batch in turn.
 * Without experts all tokens are one batch, so the groups that run together read the same weights.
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

DEVICE group_place find_group(const arguments *a, uint x, uint y) {
    group_place at = {0, 0, a->tokens, y * a->group_columns};
    at.columns = min(a->group_columns, a->output_width - at.first_column);
    if (exists(a->sorted)) {
        expert_batch batch = AS(expert_batch, a->sorted)[x % a->batches];
        at.expert = (uint)batch.expert;
        at.first_token = (uint)batch.first;
        at.end_token = (uint)batch.end;
    }
    at.first_token += x / a->batches * a->tile_tokens;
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
    return panel * panel_columns(a) + (is_gated(a) ? 2 * MMA_ROW + row / 2 : 4 * MMA_ROW + row);
}

DEVICE quad find_tensor_scales(const arguments *a, const group_place &at, uint panel) {
    quad scales;
    FOR_EACH(row, LANE_ROWS) {
        const uint column = at.first_column + min(column_of(a, panel, row), at.columns - 1);
        scales.at[row] = row % 2 == 1 && is_gated(a)
                             ? scale_of(a->up_scales, a->up_scale_strides, at.expert, column)
                             : scale_of(a->scales, a->scale_strides, at.expert, column);
        scales.at[row] *= SUM_UNIT;
    }
    return scales;
}

DEVICE float open_any_gate(uint gate, float x) {
    return gate == INGOT_FUNCTION_GELU ? gelu(x) : open_gate(describe_gate(gate), x);
}

/* The lane's rows, for one of its two tokens. They are rounded before a residual is added, as they
 * are without fusion. */
DEVICE quad scale_sums(const arguments *a, quad scales, const tile_sums &sums, uint which,
                       uint target) {
    float global_scale = 1;
    if (INPUT_FORM == INGOT_TYPE_NVFP4) {
        global_scale = ((const float *)(input_row(a, target) + a->input_stride))[-1];
    }
    quad x;
    FOR_EACH(row, LANE_ROWS) {
        x.at[row] = __fmul_rn(sums.at[row / 2][row % 2 * 2 + which] * global_scale, scales.at[row]);
    }
    return x;
}

/* Takes one of the lane's two tokens from the sums to its row of `values`. */
DEVICE void take_token(const arguments *a, const group_place &at, uint panel, quad scales,
                       const tile_sums &sums, uint which, uint target, float *values) {
    const uint column = column_of(a, panel, 0);
    quad x = scale_sums(a, scales, sums, which, target);
    if (is_gated(a)) {
        *(bundle<float, 2> *)(values + column) = {
            {open_any_gate(a->gate, x.at[0]) * x.at[1], open_any_gate(a->gate, x.at[2]) * x.at[3]}};
        return;
    }
    if (exists(a->addend)) {
        const quad addends =
            load_quad(a->addend, (ulong)target * a->addend_stride + at.first_column + column,
                      at.columns - min(column, at.columns));
        FOR_EACH(i, 4) {
            x.at[i] += addends.at[i];
        }
    }
    *(quad *)(values + column) = x;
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
