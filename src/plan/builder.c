#include "plan/builder.h"

#include "kernels/linear/panel.h"

#include <assert.h>
#include <string.h>

static bool note(ingot_builder *builder, ingot_status status) {
    if (builder->status == INGOT_OK) {
        builder->status = status;
    }
    return builder->status == INGOT_OK;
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
    ingot_dims *dims = &builder->graph->dims;
    note(builder, ingot_dims_add(dims, total, (int64_t)tile_size - 1, &total));
    note(builder, ingot_dims_div(dims, total, (int64_t)tile_size, &total));
    return total;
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
        .kind = kind,
        .tensors = {(uint32_t)tensor->id, second ? (uint32_t)second->id : INGOT_NO_TENSOR},
        .bytes = bytes,
        .first_step = plan->step_count,
    };
    return ++plan->buffer_count;
}

static ingot_dim bytes_of(ingot_builder *builder, const ingot_tensor *tensor) {
    if (tensor->type != INGOT_TYPE_I8) {
        return ingot_times(builder, ingot_count_elements(builder, tensor), sizeof(float));
    }
    ingot_dim blocks =
        ingot_count_tiles(builder, ingot_count_rows(builder, tensor), INGOT_TOKEN_BLOCK);
    return ingot_times(
        builder, blocks,
        ingot_rows_bytes(tensor->type, INGOT_TOKEN_BLOCK, (size_t)ingot_last_dim(tensor)));
}

static size_t buffer_of(ingot_builder *builder, const ingot_tensor *tensor) {
    tensor = tensor->state ? tensor->state : tensor;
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

void ingot_share_buffer(ingot_builder *builder, const ingot_tensor *view,
                        const ingot_tensor *tensor) {
    builder->buffers[view->id].elements = buffer_of(builder, tensor);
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
    ingot_pass_buffer(builder, pointer,
                      add_buffer(builder, INGOT_BUFFER_STORED, constant, NULL, 0));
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
    note(builder, ingot_dims_cap(&builder->graph->dims, dim, (int64_t)cap, &dim));
    return dim;
}

size_t ingot_add_workspace(ingot_builder *builder, const ingot_tensor *owner, ingot_dim bytes) {
    return add_buffer(builder, INGOT_BUFFER_ARENA, owner, NULL, bytes);
}

void ingot_need_scratch(ingot_builder *builder, size_t bytes) {
    builder->plan->scratch_bytes =
        ingot_max(builder->plan->scratch_bytes, ingot_round_up(bytes, 64));
}

static void end_step(ingot_builder *builder) {
    ingot_plan *plan = builder->plan;
    if (builder->step.kernel != INGOT_KERNEL_COUNT &&
        note(builder, INGOT_GROW(plan->steps, plan->step_capacity, plan->step_count + 1))) {
        plan->steps[plan->step_count++] = builder->step;
    }
    uint32_t node = builder->step.node;
    memset(&builder->step, 0, sizeof builder->step);
    builder->step.kernel = INGOT_KERNEL_COUNT;
    builder->step.node = node;
}

ingot_kernel_args *ingot_begin_step(ingot_builder *builder, ingot_kernel_id kernel, ingot_dim total,
                                    size_t tile_size) {
    end_step(builder);
    builder->step.kernel = kernel;
    builder->step.grid[0] = ingot_count_tiles(builder, total, tile_size);
    builder->step.grid[1] = 1;
    return &builder->step.args;
}

static ingot_status lower_schedule(ingot_builder *builder, const ingot_node_list *schedule) {
    for (size_t i = 0; i < schedule->count; i++) {
        const ingot_node *node = schedule->items[i];
        for (size_t k = 0; node->op != &ingot_op_gated_linear && k < ingot_member_count(node);
             k++) {
            if (ingot_member(node, k)->op == &ingot_op_linear) {
                builder->buffers[ingot_member(node, k)->inputs[1]->id].feeds_linear = true;
            }
        }
    }
    builder->step.kernel = INGOT_KERNEL_COUNT;
    for (size_t i = 0; i < schedule->count; i++) {
        builder->step.node = (uint32_t)i;
        ingot_lower_node(builder, schedule->items[i]);
        end_step(builder);
        INGOT_TRY_WITHIN(builder->status, "node '%s'", schedule->items[i]->info.name);
    }
    return INGOT_OK;
}

ingot_status ingot_plan_build(ingot_graph *graph, const ingot_node_list *schedule,
                              ingot_plan *plan) {
    ingot_builder builder = {.graph = graph, .plan = plan};
    builder.buffers = ingot_alloc(graph->tensor_count, sizeof *builder.buffers);
    ingot_status status =
        builder.buffers ? lower_schedule(&builder, schedule) : ingot_fail_memory();
    ingot_free(builder.buffers);
    return status;
}

void ingot_plan_free(ingot_plan *plan) {
    ingot_free(plan->steps);
    ingot_free(plan->buffers);
}

ingot_kernel_args ingot_step_relocate(const ingot_step *step, void *const *addresses,
                                      const int64_t *sizes) {
    ingot_kernel_args args = step->args;
    for (size_t i = 0; i < step->relocation_count; i++) {
        const ingot_relocation *relocation = &step->relocations[i];
        char *member = (char *)&args + relocation->offset;
        if (relocation->is_buffer) {
            memcpy(member, &addresses[relocation->buffer_or_size], sizeof *addresses);
        } else {
            size_t size = ingot_dim_value(sizes, relocation->buffer_or_size);
            memcpy(member, &size, sizeof size);
        }
    }
    return args;
}
