#include "plan/builder.h"

#include <string.h>

static void find_linear_weights(ingot_builder *builder, const ingot_node *node) {
    for (size_t k = 0; node->op != &ingot_op_gated_linear && k < ingot_member_count(node); k++) {
        if (ingot_member(node, k)->op == &ingot_op_linear) {
            builder->buffers[ingot_member(node, k)->inputs[1]->id].feeds_linear = true;
        }
    }
}

/* What is only reshaped on its way to an output is written there in the first place. */
static void find_home(ingot_builder *builder, const ingot_node *node) {
    if (node->op != &ingot_op_reshape) {
        return;
    }
    const ingot_tensor *input = node->inputs[0];
    const ingot_tensor *output = node->outputs[0];
    const ingot_tensor *home =
        ingot_tensor_is_bound(output) ? output : builder->buffers[output->id].home;
    if (home && !ingot_tensor_is_late(home) && input->kind == INGOT_TENSOR_INTERNAL &&
        !input->state && !ingot_tensor_is_late(input) && !builder->buffers[input->id].home) {
        builder->buffers[input->id].home = home;
    }
}

static ingot_status assign_pools(ingot_plan *plan) {
    size_t *busy_until = ingot_alloc(plan->buffer_count, sizeof *busy_until); /* by pool */
    if (!busy_until) {
        return ingot_fail_memory();
    }
    for (ingot_plan_buffer *buffer = plan->buffers; buffer != plan->buffers + plan->buffer_count;
         buffer++) {
        if (buffer->kind == INGOT_BUFFER_LATE) {
            while (busy_until[buffer->pool] > buffer->first_step) {
                buffer->pool++;
            }
            busy_until[buffer->pool] = buffer->last_step + 1;
            plan->pool_count = ingot_max(plan->pool_count, buffer->pool + 1);
        }
    }
    ingot_free(busy_until);
    return INGOT_OK;
}

static ingot_status lower_schedule(ingot_builder *builder, const ingot_node_list *schedule) {
    for (size_t i = schedule->count; i-- > 0;) {
        find_linear_weights(builder, schedule->items[i]);
        find_home(builder, schedule->items[i]);
    }
    for (size_t i = 0; i < schedule->count; i++) {
        const ingot_node *node = schedule->items[i];
        builder->step.node = (uint32_t)i;
        ingot_lower_node(builder, node);
        if (builder->options->observed) {
            ingot_add_host_step(builder, INGOT_STEP_OBSERVES, node);
        }
        ingot_end_step(builder);
        INGOT_TRY_WITHIN(ingot_graph_status(builder->graph), "node '%s'", node->info.name);
    }
    return assign_pools(builder->plan);
}

ingot_status ingot_plan_build(ingot_graph *graph, const ingot_node_list *schedule,
                              const ingot_plan_options *options, ingot_plan *plan) {
    ingot_builder builder = {.graph = graph, .options = options, .plan = plan};
    builder.buffers = ingot_alloc(graph->tensor_count, sizeof *builder.buffers);
    plan->tensor_buffers = ingot_alloc(graph->tensor_count, sizeof *plan->tensor_buffers);
    ingot_status status = builder.buffers && plan->tensor_buffers
                              ? lower_schedule(&builder, schedule)
                              : ingot_fail_memory();
    ingot_free(builder.buffers);
    return status;
}

void ingot_plan_free(ingot_plan *plan) {
    ingot_free(plan->preparations);
    ingot_free(plan->steps);
    ingot_free(plan->buffers);
    ingot_free(plan->tensor_buffers);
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
