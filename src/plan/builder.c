#include "plan/builder.h"

#include "graph/formulas.h"
#include "kernels/linear/panel.h"

#include <assert.h>
#include <string.h>

static bool note(ingot_builder *builder, ingot_status status) {
    ingot_graph_record(builder->graph, status);
    return builder->graph->status == INGOT_OK;
}

ingot_dim ingot_count_elements(ingot_builder *builder, const ingot_tensor *tensor) {
    ingot_dim count = 0;
    note(builder, ingot_shape_product(builder->graph, &tensor->shape, 0, &count));
    return count;
}

ingot_dim ingot_count_rows(ingot_builder *builder, const ingot_tensor *tensor) {
    ingot_dim count = 0;
    note(builder, ingot_shape_product(builder->graph, &tensor->shape, 1, &count));
    return count;
}

ingot_dim ingot_count_tiles(ingot_builder *builder, ingot_dim total, size_t tile_size) {
    return ingot_dim_ceil_div(builder->graph, total, (ingot_dim)tile_size);
}

ingot_dim ingot_times(ingot_builder *builder, ingot_dim dim, size_t factor) {
    note(builder, ingot_dims_mul(&builder->graph->dims, dim, (int64_t)factor, &dim));
    return dim;
}

/* Returns its index + 1, or zero after a failure. */
static size_t add_buffer(ingot_builder *builder, ingot_buffer_kind kind, const ingot_tensor *tensor,
                         const ingot_tensor *second, ingot_dim bytes) {
    ingot_plan *plan = builder->plan;
    if (!note(builder, INGOT_GROW(plan->buffers, plan->buffer_capacity, plan->buffer_count + 1))) {
        return 0;
    }
    plan->buffers[plan->buffer_count] = (ingot_plan_buffer){
        .kind = kind == INGOT_BUFFER_ARENA && ingot_dim_is_late(&builder->graph->dims, bytes)
                    ? INGOT_BUFFER_LATE
                    : kind,
        .tensors = {(uint32_t)tensor->id, second ? (uint32_t)second->id : INGOT_NO_TENSOR},
        .bytes = bytes,
        .first_step = plan->step_count,
    };
    return ++plan->buffer_count;
}

static ingot_dim bytes_of(ingot_builder *builder, const ingot_tensor *tensor) {
    if (tensor->type != INGOT_TYPE_I8 || ingot_tensor_group(tensor) == 0) {
        return ingot_times(builder, ingot_count_elements(builder, tensor),
                           ingot_type_size(ingot_operand_type(tensor)));
    }
    ingot_dim blocks =
        ingot_count_tiles(builder, ingot_count_rows(builder, tensor), INGOT_TOKEN_BLOCK);
    return ingot_times(
        builder, blocks,
        ingot_rows_bytes(tensor->type, INGOT_TOKEN_BLOCK, (size_t)ingot_last_dim(tensor)));
}

static size_t buffer_of(ingot_builder *builder, const ingot_tensor *tensor) {
    tensor = tensor->state ? tensor->state : tensor;
    tensor = builder->buffers[tensor->id].home ? builder->buffers[tensor->id].home : tensor;
    size_t *buffer = &builder->buffers[tensor->id].elements;
    if (*buffer == 0 && ingot_tensor_is_bound(tensor)) {
        *buffer = add_buffer(builder, INGOT_BUFFER_BOUND, tensor, NULL, 0);
    } else if (*buffer == 0) {
        bool constant = tensor->kind == INGOT_TENSOR_CONSTANT;
        ingot_buffer_kind kind = constant ? INGOT_BUFFER_DECODED : INGOT_BUFFER_ARENA;
        *buffer = add_buffer(builder, kind, tensor, NULL, bytes_of(builder, tensor));
    }
    return *buffer;
}

static const ingot_tensor *home_of(const ingot_builder *builder, const ingot_tensor *tensor) {
    return ingot_tensor_is_bound(tensor) ? tensor : builder->buffers[tensor->id].home;
}

bool ingot_share_buffer(ingot_builder *builder, const ingot_tensor *view,
                        const ingot_tensor *tensor) {
    if (home_of(builder, view) || tensor->state) {
        return !tensor->state && home_of(builder, view) == home_of(builder, tensor);
    }
    builder->buffers[view->id].elements = buffer_of(builder, tensor);
    return true;
}

static void relocate(ingot_builder *builder, void *member, bool is_buffer, int64_t value) {
    ingot_step *step = &builder->step;
    size_t offset = (size_t)((char *)member - (char *)&step->args);
    assert(offset < sizeof step->args && step->relocation_count < INGOT_MAX_RELOCATIONS);
    step->relocations[step->relocation_count++] =
        (ingot_relocation){(uint32_t)offset, is_buffer, value};
}

void ingot_pass_buffer(ingot_builder *builder, void *pointer, size_t buffer) {
    if (buffer != 0) {
        builder->plan->buffers[buffer - 1].last_step = builder->plan->step_count;
        relocate(builder, pointer, true, (int64_t)buffer - 1);
    }
}

void ingot_pass_size(ingot_builder *builder, size_t *member, ingot_dim size) {
    if (ingot_dim_is_number(size)) {
        *member = (size_t)size;
    } else {
        relocate(builder, member, false, size);
    }
}

void ingot_pass_tensor(ingot_builder *builder, void *pointer, const ingot_tensor *tensor) {
    ingot_pass_buffer(builder, pointer, buffer_of(builder, tensor));
}

void ingot_pass_rows(ingot_builder *builder, ingot_rows *member, const ingot_tensor *tensor) {
    ingot_pass_tensor(builder, &member->data, tensor);
    ingot_pass_size(builder, &member->width, ingot_last_dim(tensor));
    member->group = ingot_tensor_group(tensor);
    member->type = member->group == 0 ? INGOT_TYPE_F32 : tensor->type;
    member->global_scale = member->group == 0 ? 0 : tensor->global_scale;
}

void ingot_pass_stored(ingot_builder *builder, void *pointer, const ingot_tensor *constant) {
    ingot_buffer_kind kind =
        builder->step.action == INGOT_STEP_PREPARES ? INGOT_BUFFER_SOURCE : INGOT_BUFFER_STORED;
    ingot_pass_buffer(builder, pointer,
                      add_buffer(builder, kind, constant, NULL, (ingot_dim)constant->bytes));
}

void ingot_pass_unaligned(ingot_builder *builder, void *pointer, const ingot_tensor *tensor) {
    bool is_ready = tensor->kind == INGOT_TENSOR_CONSTANT &&
                    tensor->type == ingot_operand_type(tensor) && !tensor->encoding.scales;
    (is_ready ? ingot_pass_stored : ingot_pass_tensor)(builder, pointer, tensor);
}

void ingot_pass_packed(ingot_builder *builder, void *pointer, const ingot_tensor *weight,
                       const ingot_tensor *up) {
    size_t unshared = 0;
    size_t *buffer = up ? &unshared : &builder->buffers[weight->id].packed;
    if (*buffer == 0) {
        ingot_matrices matrices = ingot_matrices_of(weight);
        size_t stride = ingot_panel_bytes(weight->type, matrices.depth) +
                        (up ? ingot_panel_bytes(up->type, matrices.depth) : 0);
        ingot_dim bytes = ingot_times(
            builder, (ingot_dim)(matrices.count * ingot_panel_count(matrices.rows)), stride);
        *buffer = add_buffer(builder, INGOT_BUFFER_PACKED, weight, up, bytes);
    }
    ingot_pass_buffer(builder, pointer, *buffer);
}

ingot_dim ingot_plus(ingot_builder *builder, ingot_dim a, ingot_dim b) {
    note(builder, ingot_dims_add(&builder->graph->dims, a, b, &a));
    return a;
}

ingot_dim ingot_at_most(ingot_builder *builder, ingot_dim dim, size_t cap) {
    return ingot_dim_min(builder->graph, dim, (ingot_dim)cap);
}

size_t ingot_add_workspace(ingot_builder *builder, const ingot_tensor *owner, ingot_dim bytes) {
    size_t buffer = add_buffer(builder, INGOT_BUFFER_ARENA, owner, NULL, bytes);
    if (buffer != 0) {
        builder->plan->buffers[buffer - 1].is_workspace = true;
    }
    return buffer;
}

size_t ingot_prepare_at_load(ingot_builder *builder, const ingot_tensor *source, ingot_dim bytes) {
    builder->step.action = INGOT_STEP_PREPARES;
    return add_buffer(builder, INGOT_BUFFER_PREPARED, source, NULL, bytes);
}

void ingot_need_scratch(ingot_builder *builder, size_t bytes) {
    builder->plan->scratch_bytes =
        ingot_max(builder->plan->scratch_bytes, ingot_round_up(bytes, 64));
}

void ingot_end_step(ingot_builder *builder) {
    ingot_plan *plan = builder->plan;
    if (builder->step.action == INGOT_STEP_PREPARES) {
        if (note(builder, INGOT_GROW(plan->preparations, plan->preparation_capacity,
                                     plan->preparation_count + 1))) {
            plan->preparations[plan->preparation_count++] = builder->step;
        }
    } else if (builder->step.action != INGOT_STEP_IS_EMPTY &&
               note(builder, INGOT_GROW(plan->steps, plan->step_capacity, plan->step_count + 1))) {
        plan->steps[plan->step_count++] = builder->step;
    }
    uint32_t node = builder->step.node;
    memset(&builder->step, 0, sizeof builder->step);
    builder->step.node = node;
}

ingot_kernel_args *ingot_begin_step(ingot_builder *builder, ingot_kernel_id kernel, ingot_dim total,
                                    size_t tile_size) {
    ingot_end_step(builder);
    builder->step.action = INGOT_STEP_LAUNCHES;
    builder->step.kernel = kernel;
    builder->step.grid[0] = ingot_count_tiles(builder, total, tile_size);
    builder->step.grid[1] = 1;
    return &builder->step.args;
}

static void use_on_host(ingot_builder *builder, ingot_tensor *const *tensors, size_t count) {
    ingot_plan *plan = builder->plan;
    for (size_t i = 0; i < count; i++) {
        size_t buffer = buffer_of(builder, tensors[i]);
        if (buffer != 0) {
            plan->buffers[buffer - 1].last_step = plan->step_count;
            plan->tensor_buffers[tensors[i]->id] = (uint32_t)buffer - 1;
        }
    }
}

void ingot_add_host_step(ingot_builder *builder, ingot_step_action action, const ingot_node *node) {
    assert(action == INGOT_STEP_OBSERVES || !node->members);
    ingot_end_step(builder);
    builder->step.action = action;
    use_on_host(builder, node->inputs, action == INGOT_STEP_EVALUATES ? node->input_count : 0);
    use_on_host(builder, node->outputs, node->output_count);
    builder->plan->most_operands =
        ingot_max(builder->plan->most_operands, node->input_count + node->output_count);
}
