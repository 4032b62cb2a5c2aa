/* Which matmuls run on tensor cores: those whose input can be packed. That takes a tensor that
 * stays on the device, and whose readers all have a format. Any kernel that rounds can write it. */
#include "backends/gpu/fragments.h"
#include "backends/gpu/program.h"

static const ingot_fragment_format *
format_of(const ingot_gpu_program *self, const ingot_tensor *weight, const ingot_tensor *input) {
    return ingot_fragment_format_for(weight->type, input->type, (size_t)ingot_last_dim(input),
                                     self->settings.tensor_cores);
}

static bool suits_cores(const ingot_gpu_program *self, const ingot_node *node) {
    bool suits = true;
    for (size_t i = 0; i < ingot_member_count(node); i++) {
        const ingot_node *member = ingot_member(node, i);
        suits &= !ingot_op_is_matmul(member->op) ||
                 format_of(self, member->inputs[1], member->inputs[0]);
    }
    return suits;
}

static bool is_rounded(const ingot_gpu_program *self, size_t buffer) {
    return buffer != INGOT_GPU_NO_BUFFER &&
           self->host.plan.buffers[buffer].kind == INGOT_BUFFER_ARENA &&
           ingot_tensor_group(ingot_gpu_tensor_of(self, buffer)) != 0;
}

static bool is_rounded_input(const ingot_gpu_program *self, size_t step, size_t buffer) {
    return is_rounded(self, buffer) && self->host.plan.buffers[buffer].first_step < step;
}

static void check_reader(ingot_gpu_program *self, size_t step) {
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t buffer = ingot_gpu_buffer_used(self, step, i);
        if (is_rounded_input(self, step, buffer)) {
            self->buffers[buffer].place.is_packed &=
                suits_cores(self, ingot_gpu_node_of(self, step));
        }
    }
}

static const ingot_tensor *packed_input_of(const ingot_gpu_program *self, size_t step) {
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t buffer = ingot_gpu_buffer_used(self, step, i);
        if (is_rounded_input(self, step, buffer) && self->buffers[buffer].place.is_packed) {
            return ingot_gpu_tensor_of(self, buffer);
        }
    }
    return NULL;
}

static void choose_formats(ingot_gpu_program *self, size_t step) {
    const ingot_tensor *input = packed_input_of(self, step);
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t buffer = ingot_gpu_buffer_used(self, step, i);
        if (buffer == INGOT_GPU_NO_BUFFER) {
            continue;
        }
        if (input && self->host.plan.buffers[buffer].kind == INGOT_BUFFER_PACKED) {
            self->buffers[buffer].place.format =
                format_of(self, ingot_gpu_tensor_of(self, buffer), input);
        } else {
            self->buffers[buffer].needs_file_order = true;
        }
    }
}

void ingot_gpu_choose_cores(ingot_gpu_program *self) {
    const ingot_plan *plan = &self->host.plan;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        self->buffers[i].place.is_packed =
            is_rounded(self, i) && self->buffers[i].users == INGOT_ON_DEVICE;
    }
    for (size_t step = 0; step < plan->step_count; step++) {
        check_reader(self, step);
    }
    for (size_t step = 0; step < plan->step_count; step++) {
        if (self->steps[step].is_on_device) {
            choose_formats(self, step);
        }
    }
}
