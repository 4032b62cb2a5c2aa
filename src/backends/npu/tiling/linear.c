/* The matmul: a stage for each projection. A task keeps a block of tokens in the scratchpad, and
 * takes a run of panels past it. */
#include "backends/npu/tiling/tiler.h"

enum {
    MOST_INPUT_BYTES = 2 << 20,
    MOST_WEIGHT_BYTES = 320 << 10,
    BATCH_WORDS = sizeof(ingot_expert_batch) / sizeof(int64_t)
};

/* A task's tokens, as rows of the input and of the output. */
typedef struct token_block {
    row_set inputs;
    row_set outputs;
    value expert;
} token_block;

static token_block loop_tokens(tiler *t, const ingot_linear_args *args, value most) {
    value total = ingot_npu_given(t, &args->tokens);
    value size = ingot_npu_even_size(t->w, total, most, INGOT_TOKEN_BLOCK);
    row_set rows = {.part = ingot_npu_loop_tasks(t, whole(total), size)};
    return (token_block){rows, rows, 0};
}

/* The DMA gathers an expert's tokens, so the kernel sees a plain matmul. */
static token_block loop_experts(tiler *t, const ingot_linear_args *args, value most) {
    ingot_npu_writer *w = t->w;
    const void *sorted = &args->sorted.batches;
    value batches = ingot_npu_given(t, &args->sorted.batch_count);
    value batch = times(w, ingot_npu_loop_tasks(t, whole(batches), 1).first, BATCH_WORDS);
    value fields[BATCH_WORDS]; /* expert, first, end */
    for (value i = 0; i < BATCH_WORDS; i++) {
        fields[i] = ingot_npu_consult(t, INGOT_NPU_INT64_AT, sorted, plus(w, batch, i), 0);
    }
    value longest = lesser(w, ingot_npu_given(t, &args->tokens), INGOT_LINEAR_TILE_TOKENS);
    span slots = ingot_npu_loop_tasks(t, (span){fields[1], minus(w, fields[2], fields[1]), longest},
                                      ingot_npu_even_size(w, longest, most, INGOT_TOKEN_BLOCK));
    value place = plus(w, times(w, batches, BATCH_WORDS), plus(w, slots.first, repeat_index(w)));
    value slot = ingot_npu_consult(t, INGOT_NPU_INT64_AT, sorted, place, 0);
    value input = over(w, slot, ingot_npu_given(t, &args->slots_per_input));
    return (token_block){{slots, true, input}, {slots, true, slot}, fields[0]};
}

static void write_out(tiler *t, ingot_projection *projection, row_set rows, span columns) {
    ingot_npu_writer *w = t->w;
    value head_size = (value)projection->head_size;
    value angles = times(w, ingot_npu_given(t, &projection->rotation.pairs), 2 * sizeof(float));
    ingot_npu_load_floats(t, &projection->addend, &projection->addend_stride, "addend", rows,
                          columns);
    ingot_npu_load_whole(t, &projection->head_norm, "head norm", head_size * (value)sizeof(float));
    ingot_npu_load(t, &projection->rotation.angles, "angles", BOX(angles, {rows.part, 1}));
    if (projection->destination == INGOT_TO_ROWS) {
        ingot_npu_move_rows(t, INGOT_NPU_STORE, &projection->output, "output", rows, columns);
        return;
    }
    span heads = in_blocks(w, columns, head_size);
    ingot_paged_cache *cache = &t->args.linear.cache;
    ingot_npu_stand_in_cache(t, cache, rows.part, heads);
    ingot_npu_scatter_cache(t, cache, projection->destination == INGOT_TO_KEYS, rows.part, heads);
    ingot_npu_set(t, &projection->output.width, columns.count);
}

static void tile_projection(tiler *t, ingot_linear_args *args, ingot_projection *projection) {
    ingot_npu_writer *w = t->w;
    value depth = (value)args->input.width;
    value width = (value)projection->output.width;
    value grain = (value)projection->grain * INGOT_PANEL_ROWS;
    value matrices = (value)ingot_matrices_under(projection->gate);
    value panel_bytes = (value)(projection->panel_bytes[0] + projection->panel_bytes[1]);
    value macs = args->input.type == INGOT_TYPE_I8 ? t->most_byte_macs : t->most_float_macs;
    value outputs = over(w, macs, depth * matrices); /* that a tile may have */

    value row_bytes =
        plus(w, ingot_npu_row_bytes(t, &args->input), ingot_npu_row_bytes(t, &args->up_input));
    value most_tokens = lesser(w, over(w, MOST_INPUT_BYTES, row_bytes), outputs / grain);
    most_tokens = lesser(w, most_tokens, INGOT_LINEAR_TILE_TOKENS);
    bool has_experts = ingot_npu_buffer(t, &args->sorted.batches) != INGOT_NPU_NONE;
    token_block block = (has_experts ? loop_experts : loop_tokens)(t, args, most_tokens);
    span tokens = block.inputs.part;

    value most_panels =
        lesser(w, MOST_WEIGHT_BYTES / panel_bytes, INGOT_LINEAR_TILE_PANELS / matrices);
    value most_columns = lesser(w, over(w, outputs, tokens.most), most_panels * INGOT_PANEL_ROWS);
    span columns = ingot_npu_spread(t, width, ingot_npu_even_size(w, width, most_columns, grain));

    ingot_npu_move_rows(t, INGOT_NPU_LOAD, &args->input, "input", block.inputs, whole(depth));
    if (args->up_input.width != 0) {
        ingot_npu_move_rows(t, INGOT_NPU_LOAD, &args->up_input, "up input", block.inputs,
                            whole(depth));
    }
    ingot_npu_load(t, &projection->panels, "weights",
                   BOX(panel_bytes, {single(block.expert), parts_of(w, width, INGOT_PANEL_ROWS)},
                       {in_blocks(w, columns, INGOT_PANEL_ROWS), 1}));
    write_out(t, projection, block.outputs, columns);
    ingot_npu_set(t, &args->tokens, tokens.count);
    t->stage.grid[0] = parts_of(w, columns.count, grain);
    t->scratch_bytes = INGOT_LINEAR_SCRATCH_BYTES;
}

void ingot_npu_tile_linear(tiler *t) {
    ingot_linear_args *args = &t->args.linear;
    for (size_t i = 0; i < args->projection_count; i++) {
        if (i > 0) {
            ingot_npu_end_stage(t);
            ingot_npu_begin_stage(t);
        }
        tile_projection(t, args, &args->projections[i]);
        for (size_t other = 0; other < args->projection_count; other++) {
            if (other != i) {
                ingot_npu_set(t, &args->projections[other].output.width, 0);
            }
        }
    }
}
