/* The kernels that go through rows or elements, each by itself. */
#include "backends/npu/tiling/tiler.h"
#include "dtype/dtype.h"

/* Makes the loops over `rows`, of which a kernel's call takes `per_call`. `row_bytes` counts all
 * operands. */
static span stream(tiler *t, size_t *rows, value row_bytes, value grain, value per_call) {
    ingot_npu_writer *w = t->w;
    value total = ingot_npu_given(t, rows);
    value most = over(w, STREAMED_BYTES, row_bytes);
    span part = ingot_npu_spread(t, total, ingot_npu_even_size(w, total, most, grain));
    ingot_npu_set(t, rows, part.count);
    t->stage.grid[0] = parts_of(w, part.count, per_call);
    return part;
}

static value floats(tiler *t, const size_t *count) {
    return times(t->w, ingot_npu_given(t, count), sizeof(float));
}

/* For a kernel with one row of output for each of input. */
static span map_rows(tiler *t, size_t *count, const void *input, value input_bytes,
                     const void *output, value output_bytes, value per_call) {
    span rows = stream(t, count, plus(t->w, input_bytes, output_bytes), 1, per_call);
    ingot_npu_load(t, input, "input", BOX(input_bytes, {rows, 1}));
    ingot_npu_store(t, output, "output", BOX(output_bytes, {rows, 1}));
    return rows;
}

void ingot_npu_tile_unary(tiler *t) {
    ingot_unary_args *args = &t->args.unary;
    map_rows(t, &args->count, &args->input, sizeof(float), &args->output, sizeof(float),
             INGOT_TILE_ELEMENTS);
}

void ingot_npu_tile_codes(tiler *t) {
    ingot_codes_args *args = &t->args.codes;
    bool encodes = t->step->kernel == INGOT_KERNEL_quantize_linear;
    const value bytes[] = {(value)ingot_type_size(args->codes.type), sizeof(float)};
    map_rows(t, &args->count, &args->input, bytes[encodes], &args->output, bytes[!encodes],
             INGOT_TILE_ELEMENTS);
    ingot_npu_load_codes(t, &args->codes);
}

void ingot_npu_tile_norm(tiler *t) {
    ingot_norm_args *args = &t->args.norm;
    value bytes = floats(t, &args->width);
    map_rows(t, &args->rows, &args->input, bytes, &args->output, bytes, INGOT_TILE_ROWS);
    ingot_npu_load_whole(t, &args->weight, "weight", bytes);
    ingot_npu_load_whole(t, &args->bias, "bias", bytes);
}

void ingot_npu_tile_fixed_table(tiler *t) {
    ingot_fixed_table_args *args = &t->args.fixed_table;
    map_rows(t, &args->count, &args->input.data, (value)args->input.codes.bytes, &args->output.data,
             (value)args->output.bytes, INGOT_TILE_ELEMENTS);
    ingot_npu_load_whole(t, &args->entries, "table",
                         (value)(args->entry_count * sizeof *args->entries));
}

void ingot_npu_tile_fixed_layer_norm(tiler *t) {
    ingot_fixed_layer_norm_args *args = &t->args.fixed_layer_norm;
    size_t strips = ingot_ceil_div(args->width, INGOT_STRIP_COLUMNS);
    map_rows(t, &args->rows, &args->input.data, (value)(args->width * args->input.codes.bytes),
             &args->output.data, (value)(args->width * args->output.bytes), INGOT_TILE_ROWS);
    ingot_npu_load_whole(t, &args->scalings, "scalings", (value)(strips * sizeof *args->scalings));
}

static void write_rows(tiler *t, size_t *count, const void *input, ingot_rows *output) {
    value bytes = floats(t, &output->width);
    span rows = stream(t, count, plus(t->w, bytes, ingot_npu_row_bytes(t, output)),
                       output->type == INGOT_TYPE_I8 ? INGOT_TOKEN_BLOCK : 1, INGOT_TILE_ROWS);
    ingot_npu_load(t, input, "input", BOX(bytes, {rows, 1}));
    ingot_npu_move_rows(t, INGOT_NPU_STORE, output, "output", (row_set){.part = rows},
                        whole(ingot_npu_given(t, &output->width)));
}

void ingot_npu_tile_quantize(tiler *t) {
    ingot_quantize_args *args = &t->args.quantize;
    write_rows(t, &args->rows, &args->input, &args->output);
}

void ingot_npu_tile_rms_norm(tiler *t) {
    ingot_rms_norm_args *args = &t->args.rms_norm;
    write_rows(t, &args->rows, &args->input, &args->output);
    ingot_npu_load_whole(t, &args->weight, "weight", floats(t, &args->output.width));
}

/* One column would be summed as a row is, in another order. So a tile always has the width of the
 * widest, and what it computes past its own columns is not stored. */
void ingot_npu_tile_reduce(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_reduce_args *args = &t->args.reduce;
    value length = ingot_npu_given(t, &args->length);
    value inner = ingot_npu_given(t, &args->inner);
    value column_bytes = times(w, plus(w, length, 1), sizeof(float));
    value width = lesser(w, greater(w, inner, 1),
                         ingot_npu_even_size(w, inner, over(w, STREAMED_BYTES, column_bytes), 2));
    span columns = ingot_npu_loop_tasks(t, whole(inner), width);
    span rows = stream(t, &args->outer, times(w, column_bytes, width), 1, INGOT_TILE_ROWS);
    ingot_npu_set(t, &args->inner, width);
    t->stage.grid[1] = parts_of(w, width, INGOT_REDUCE_TILE_COLUMNS);

    const void *members[] = {&args->input, &args->output};
    const value heights[] = {length, 1};
    for (ingot_npu_direction side = INGOT_NPU_LOAD; side <= INGOT_NPU_STORE; side++) {
        span lines = {times(w, rows.first, heights[side]), times(w, rows.count, heights[side]),
                      times(w, rows.most, heights[side])};
        box part = BOX(sizeof(float), {lines, inner}, {columns, 1});
        size_t slot = ingot_npu_add_slot(t, members[side], side ? "output" : "input",
                                         ingot_npu_box_bytes(w, part));
        move padded = ingot_npu_box_move(w, side, slot, members[side], part);
        padded.axes[0].cmx_stride = times(w, width, sizeof(float));
        ingot_npu_add_move(t, padded);
    }
}

void ingot_npu_tile_rotary_angles(tiler *t) {
    ingot_rotary_angles_args *args = &t->args.rotary_angles;
    value pairs = floats(t, &args->pairs);
    map_rows(t, &args->rows, &args->positions, sizeof(int32_t), &args->output,
             times(t->w, pairs, 2), INGOT_TILE_ROWS);
    ingot_npu_load_whole(t, &args->frequencies, "frequencies", pairs);
}

void ingot_npu_tile_rope(tiler *t) {
    ingot_rope_args *args = &t->args.rope;
    value bytes = times(t->w, ingot_npu_given(t, &args->heads), floats(t, &args->head_size));
    span rows =
        map_rows(t, &args->rows, &args->input, bytes, &args->output, bytes, INGOT_TILE_ROWS);
    ingot_npu_load(t, &args->rotation.angles, "angles",
                   BOX(times(t->w, floats(t, &args->rotation.pairs), 2), {rows, 1}));
}

void ingot_npu_tile_route(tiler *t) {
    ingot_route_args *args = &t->args.route;
    value used = floats(t, &args->used);
    span rows = map_rows(t, &args->tokens, &args->logits, floats(t, &args->experts), &args->weights,
                         used, INGOT_TILE_ROWS);
    ingot_npu_store(t, &args->choices, "choices", BOX(used, {rows, 1}));
}

void ingot_npu_tile_sort_by_expert(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_sort_by_expert_args *args = &t->args.sort_by_expert;
    value slots = ingot_npu_given(t, &args->slots);
    value batches =
        times(w, ingot_npu_given(t, &args->sorted.batch_count), sizeof(ingot_expert_batch));
    ingot_npu_load_whole(t, &args->choices, "choices", times(w, slots, sizeof(int32_t)));
    ingot_npu_store(t, &args->sorted.batches, "sorted slots",
                    (box){.unit = plus(w, batches, times(w, slots, sizeof(size_t)))});
    t->scratch_bytes = (value)(args->experts * sizeof(size_t));
}

void ingot_npu_tile_mix(tiler *t) {
    ingot_mix_args *args = &t->args.mix;
    value bytes = floats(t, &args->width);
    span rows = map_rows(t, &args->tokens, &args->input,
                         times(t->w, ingot_npu_given(t, &args->used), bytes), &args->output, bytes,
                         INGOT_TILE_ROWS);
    ingot_npu_load(t, &args->weights, "weights", BOX(floats(t, &args->used), {rows, 1}));
    ingot_npu_load(t, &args->residual, "residual", BOX(bytes, {rows, 1}));
}
