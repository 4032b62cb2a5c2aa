/* The step of a matmul, with all that the passes have fused into it. */
#include "graph/ops/attention.h"
#include "plan/lower/lower.h"

static void need_room_to_gather(ingot_builder *b, const ingot_rows *input) {
    ingot_need_scratch(b,
                       INGOT_LINEAR_SCRATCH_BYTES +
                           ingot_rows_bytes(input->type, INGOT_LINEAR_TILE_TOKENS, input->width));
}

/* All but the projections. */
static ingot_linear_args *begin_matmul(ingot_builder *b, const ingot_node *matmul) {
    const ingot_tensor *input = matmul->inputs[0];
    bool has_experts = matmul->op == &ingot_op_expert_linear;
    ingot_sorted_choices sorted =
        has_experts ? ingot_sort_choices(b, matmul) : (ingot_sorted_choices){0};

    ingot_kernel_id kernel =
        input->type == INGOT_TYPE_I8 ? INGOT_KERNEL_linear_a8 : INGOT_KERNEL_linear_f32;
    ingot_linear_args *args = &ingot_begin_step(b, kernel, 0, 1)->linear;
    ingot_dim tokens = ingot_count_rows(b, matmul->outputs[0]);
    ingot_pass_rows(b, &args->input, input);
    ingot_pass_size(b, &args->tokens, tokens);
    if (!has_experts) {
        b->step.grid[1] = ingot_count_tiles(b, tokens, INGOT_LINEAR_TILE_TOKENS);
        ingot_need_scratch(b, INGOT_LINEAR_SCRATCH_BYTES);
        return args;
    }
    b->step.grid[1] = sorted.batch_count;
    ingot_pass_buffer(b, &args->sorted.batches, sorted.buffer);
    ingot_pass_size(b, &args->sorted.batch_count, sorted.batch_count);
    ingot_pass_size(b, &args->slots_per_input,
                    input->shape.rank == 3 ? 1 : ingot_last_dim(matmul->inputs[2]));
    need_room_to_gather(b, &args->input);
    return args;
}

static ingot_projection *begin_projection(ingot_builder *b, const ingot_tensor *weight,
                                          const ingot_tensor *up) {
    ingot_linear_args *args = &b->step.args.linear;
    ingot_projection *projection = &args->projections[args->projection_count++];
    ingot_pass_packed(b, &projection->panels, weight, up);
    projection->panel_bytes[0] = ingot_panel_bytes(weight->type, args->input.width);
    projection->panel_bytes[1] = up ? ingot_panel_bytes(up->type, args->input.width) : 0;
    projection->output.width = ingot_matrices_of(weight).rows;
    return projection;
}

/* `output` is NULL if the results go to the cache. */
static void end_projection(ingot_builder *b, ingot_projection *projection,
                           const ingot_tensor *output) {
    size_t width = projection->output.width;
    if (output) {
        ingot_pass_rows(b, &projection->output, output);
        projection->output.width = width; /* the tensor may be in heads */
    }
    projection->grain = ingot_grain_for(ingot_max(projection->head_size, projection->output.group));
    b->step.grid[0] += (ingot_dim)ingot_grain_count(projection);
}

bool ingot_lower_gated_linear(ingot_builder *b, const ingot_node *node) {
    const ingot_node *gate = node->members[0];
    const ingot_node *up = node->members[2];
    ingot_linear_args *args = begin_matmul(b, gate);
    if (up->inputs[0] != gate->inputs[0]) {
        ingot_pass_rows(b, &args->up_input, up->inputs[0]);
        if (up->op == &ingot_op_expert_linear) {
            need_room_to_gather(b, &args->up_input);
        }
    }
    ingot_projection *projection = begin_projection(b, gate->inputs[1], up->inputs[1]);
    const ingot_op *activation = node->members[1]->op;
    projection->gate = activation == &ingot_op_silu   ? INGOT_GATE_SILU
                       : activation == &ingot_op_gelu ? INGOT_GATE_GELU
                                                      : INGOT_GATE_GELU_TANH;
    end_projection(b, projection, node->outputs[0]);
    return true;
}

/* `stage` reads `value`, the projection's result so far. */
static void add_stage(ingot_builder *b, ingot_projection *projection, const ingot_node *stage,
                      const ingot_tensor *value) {
    if (stage->op == &ingot_op_add) {
        const ingot_tensor *addend = ingot_other_operand(stage, value);
        ingot_pass_tensor(b, &projection->addend, addend);
        projection->addend_stride = addend->shape.rank == 1 ? 0 : projection->output.width;
    } else if (stage->op == &ingot_op_reshape) {
        projection->head_size = (size_t)ingot_last_dim(stage->outputs[0]);
    } else if (stage->op == &ingot_op_rms_norm) {
        ingot_pass_tensor(b, &projection->head_norm, stage->inputs[1]);
        projection->epsilon = (float)stage->attributes[0].value.real;
    } else {
        ingot_pass_rotation(b, &projection->rotation, stage);
    }
}

static ingot_destination destination_of(const ingot_node *write, const ingot_tensor *value) {
    if (write && write->inputs[INGOT_KV_NEW_KEYS] == value) {
        return INGOT_TO_KEYS;
    }
    return write && write->inputs[INGOT_KV_NEW_VALUES] == value ? INGOT_TO_VALUES : INGOT_TO_ROWS;
}

bool ingot_lower_projections(ingot_builder *b, const ingot_node *node) {
    ingot_linear_args *args = begin_matmul(b, ingot_member(node, 0));
    size_t count = ingot_member_count(node);
    const ingot_node *write = NULL;
    if (ingot_member(node, count - 1)->op == &ingot_op_cache_write) {
        write = ingot_member(node, --count);
        ingot_pass_cache(b, &args->cache, write);
    }
    for (size_t i = 0; i < count;) {
        const ingot_node *matmul = ingot_member(node, i++);
        const ingot_tensor *value = matmul->outputs[0];
        ingot_projection *projection = begin_projection(b, matmul->inputs[1], NULL);
        for (; i < count && !ingot_op_is_matmul(ingot_member(node, i)->op); i++) {
            add_stage(b, projection, ingot_member(node, i), value);
            value = ingot_member(node, i)->outputs[0];
        }
        projection->destination = destination_of(write, value);
        end_projection(b, projection, projection->destination == INGOT_TO_ROWS ? value : NULL);
    }
    return true;
}
