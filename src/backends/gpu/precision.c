/* Which tensors the device stores as halves. */
#include "backends/gpu/op_limits.h"
#include "backends/gpu/program.h"

/* Whether a buffer that a step uses is one of its inputs, and no constant. */
static bool is_variable_input(const ingot_gpu_program *self, size_t used, size_t written) {
    return used != INGOT_GPU_NO_BUFFER && used != written &&
           ingot_gpu_tensor_of(self, used)->kind != INGOT_TENSOR_CONSTANT;
}

/* A copy of an input keeps its range, whatever that is. */
static bool copies_floats(const ingot_gpu_program *self, size_t step, size_t written) {
    bool copies = false;
    for (; ingot_gpu_node_of(self, step)->op->only_moves; step++) {
        for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
            size_t read = ingot_gpu_buffer_used(self, step, i);
            copies |= is_variable_input(self, read, written) &&
                      self->buffers[read].place.type == INGOT_TYPE_F32;
        }
        const ingot_plan *plan = &self->host.plan;
        if (step + 1 == plan->step_count || plan->steps[step + 1].node != plan->steps[step].node) {
            break;
        }
    }
    return copies;
}

/* Squares, sums and what the host computes; then what follows from those alone, element by element
 * or by reducing, as in the expansion of a norm. */
static bool needs_range(const ingot_gpu_program *self, size_t step, size_t written) {
    const ingot_node *node = ingot_gpu_node_of(self, step);
    if (!self->steps[step].is_on_device || ingot_gpu_keeps_floats(node->op) ||
        (node->op == &ingot_op_mul && node->inputs[0] == node->inputs[1])) {
        return true;
    }
    bool follows =
        node->op->is_elementwise || self->host.plan.steps[step].kernel == INGOT_KERNEL_reduce;
    for (size_t i = 0; follows && i < ingot_gpu_count_uses(self, step); i++) {
        size_t read = ingot_gpu_buffer_used(self, step, i);
        follows = !is_variable_input(self, read, written) || self->buffers[read].needs_range;
    }
    return follows;
}

static void choose_width(ingot_gpu_program *self, size_t index) {
    const ingot_plan_buffer *planned = &self->host.plan.buffers[index];
    ingot_gpu_buffer *buffer = &self->buffers[index];
    if ((planned->kind != INGOT_BUFFER_ARENA && planned->kind != INGOT_BUFFER_LATE) ||
        planned->is_workspace || ingot_gpu_tensor_of(self, index)->type != INGOT_TYPE_F32) {
        return;
    }
    buffer->needs_range = needs_range(self, planned->first_step, index);
    buffer->is_narrow = !buffer->needs_range && !copies_floats(self, planned->first_step, index);
    buffer->place.type = buffer->is_narrow ? INGOT_TYPE_F16 : INGOT_TYPE_F32;
}

static ingot_type stored_type(const ingot_plan_buffer *buffer, const ingot_tensor *tensor) {
    bool is_raw = buffer->kind == INGOT_BUFFER_STORED || buffer->kind == INGOT_BUFFER_PACKED ||
                  buffer->kind == INGOT_BUFFER_BOUND;
    bool has_spans = tensor->type == INGOT_TYPE_I8 && ingot_tensor_group(tensor) != 0;
    return is_raw || has_spans ? tensor->type : ingot_operand_type(tensor);
}

void ingot_gpu_choose_types(ingot_gpu_program *self) {
    const ingot_program_source *source = &self->source;
    const ingot_plan *plan = &self->host.plan;
    bool narrows = ingot_precision_has_halves(source->options.precision);
    for (size_t i = 0; i < source->schedule.count; i++) { /* it reads a buffer as another type */
        narrows &= source->schedule.items[i]->op != &ingot_op_bit_cast;
    }
    for (size_t i = 0; i < plan->buffer_count; i++) {
        self->buffers[i].place.type = stored_type(&plan->buffers[i], ingot_gpu_tensor_of(self, i));
    }
    for (size_t i = 0; narrows && i < plan->buffer_count; i++) {
        choose_width(self, i);
    }
}
