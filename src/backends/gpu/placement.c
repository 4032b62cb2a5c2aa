/* Which side runs each node. */
#include "backends/fallbacks.h"
#include "backends/gpu/op_limits.h"
#include "backends/gpu/program.h"

#include <string.h>

size_t ingot_gpu_count_uses(const ingot_gpu_program *self, size_t step) {
    const ingot_step *planned = &self->host.plan.steps[step];
    const ingot_node *node = ingot_gpu_node_of(self, step);
    return planned->action == INGOT_STEP_LAUNCHES   ? planned->relocation_count
           : planned->action == INGOT_STEP_OBSERVES ? node->output_count
                                                    : node->output_count + node->input_count;
}

size_t ingot_gpu_buffer_used(const ingot_gpu_program *self, size_t step, size_t index) {
    const ingot_step *planned = &self->host.plan.steps[step];
    const ingot_node *node = ingot_gpu_node_of(self, step);
    if (planned->action == INGOT_STEP_LAUNCHES) {
        const ingot_relocation *relocation = &planned->relocations[index];
        return relocation->is_buffer ? (size_t)relocation->buffer_or_size : INGOT_GPU_NO_BUFFER;
    }
    const ingot_tensor *tensor = index < node->output_count
                                     ? node->outputs[index]
                                     : node->inputs[index - node->output_count];
    return self->host.plan.tensor_buffers[tensor->id];
}

static ingot_status check_node(const ingot_node *node, const ingot_step *steps, size_t count) {
    INGOT_TRY(ingot_gpu_check_limits(node));
    for (size_t i = 0; i < count; i++) {
        if (!ingot_gpu_has_step(&steps[i], node)) {
            return ingot_fail(INGOT_UNSUPPORTED, "%s: its kernel does not take this form",
                              node->op->name);
        }
    }
    return INGOT_OK;
}

static void count_users(ingot_gpu_program *self, size_t step) {
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t buffer = ingot_gpu_buffer_used(self, step, i);
        if (buffer != INGOT_GPU_NO_BUFFER) {
            self->buffers[buffer].users |=
                self->steps[step].is_on_device ? INGOT_ON_DEVICE : INGOT_ON_HOST;
        }
    }
}

typedef struct placer {
    ingot_gpu_program *program;
    size_t step;
    const char *awaited; /* the start of the first node's name, until it has come */
} placer;

static ingot_status place_node(void *user, size_t index, bool reads_data) {
    placer *at = user;
    ingot_gpu_program *self = at->program;
    const ingot_plan *plan = &self->host.plan;
    const ingot_node *node = self->source.schedule.items[index];
    const ingot_step *steps = plan->steps + at->step;
    size_t count = 0;
    while (at->step + count < plan->step_count && steps[count].node == index &&
           steps[count].action != INGOT_STEP_OBSERVES) {
        count++;
    }
    if (at->awaited && strncmp(node->info.name, at->awaited, strlen(at->awaited)) == 0) {
        at->awaited = NULL;
    }
    bool is_wanted = reads_data && !at->awaited && count > 0;
    ingot_status status = is_wanted ? check_node(node, steps, count) : INGOT_OK;
    for (size_t i = 0; at->step < plan->step_count && steps[i].node == index; i++, at->step++) {
        self->steps[at->step].is_on_device = is_wanted && status == INGOT_OK && i < count;
        count_users(self, at->step);
    }
    return status;
}

ingot_status ingot_gpu_place_steps(ingot_gpu_program *self) {
    placer at = {self, 0, self->source.options.first_node};
    return ingot_place_nodes(&self->source, ingot_gpu_logger(self->context), place_node, &at);
}
