/* The device's memory for what changes between executions, and copies to and from it. A buffer is
 * copied only when a step needs it on a side that lacks it. */
#include "backends/gpu/fragments.h"
#include "backends/gpu/program.h"
#include "dtype/blocks.h"
#include "dtype/minifloat.h"

#include <string.h>

ingot_status ingot_gpu_reserve(ingot_gpu_program *self, const int64_t *sizes) {
    const ingot_gpu_context *context = self->context;
    ingot_layout_fit(&self->device_plan, sizes, &self->layout);
    if (self->layout.bytes <= self->arena_bytes) {
        return INGOT_OK;
    }
    context->driver->release(context->queue, self->arena);
    self->arena = NULL;
    self->arena_bytes = 0;
    ingot_status status =
        context->driver->allocate(context->queue, self->layout.bytes, &self->arena);
    if (status != INGOT_OK) {
        ingot_layout_clear(&self->device_plan, &self->layout); /* so that smaller sizes still run */
        return ingot_fail_within(status, "activations");
    }
    self->arena_bytes = self->layout.bytes;
    return INGOT_OK;
}

static bool is_state(const ingot_gpu_program *self, size_t index) {
    return ingot_gpu_tensor_of(self, index)->kind == INGOT_TENSOR_STATE &&
           self->host.plan.buffers[index].kind == INGOT_BUFFER_BOUND;
}

static bool is_constant(const ingot_gpu_program *self, size_t index) {
    ingot_buffer_kind kind = self->host.plan.buffers[index].kind;
    return kind != INGOT_BUFFER_ARENA && kind != INGOT_BUFFER_LATE && kind != INGOT_BUFFER_BOUND;
}

static size_t bytes_on_device(const ingot_gpu_program *self, size_t index, const int64_t *sizes) {
    const ingot_tensor *tensor = ingot_gpu_tensor_of(self, index);
    if (self->buffers[index].loan) {
        return self->buffers[index].loan->bytes;
    }
    return self->host.plan.buffers[index].kind == INGOT_BUFFER_BOUND
               ? ingot_encoded_bytes(tensor->type, ingot_tensor_elements(tensor, sizes))
               : ingot_dim_value(sizes, self->device_plan.buffers[index].bytes);
}

static size_t bytes_used_of(const ingot_gpu_program *self, size_t index, const int64_t *sizes) {
    const ingot_plan_buffer *buffer = &self->host.plan.buffers[index];
    const ingot_fragment_format *format = self->buffers[index].place.format;
    if (!format) {
        return is_state(self, index) ? 0 : bytes_on_device(self, index, sizes);
    }
    return ingot_fragment_bytes(format, ingot_matrices_of(ingot_gpu_tensor_of(self, index)),
                                buffer->tensors[1] != INGOT_NO_TENSOR);
}

size_t ingot_gpu_bytes_used(const ingot_gpu_program *self, size_t step, const int64_t *sizes) {
    size_t bytes = 0;
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        const size_t index = ingot_gpu_buffer_used(self, step, i);
        size_t first_use = 0;
        while (ingot_gpu_buffer_used(self, step, first_use) != index) {
            first_use++;
        }
        bytes +=
            index != INGOT_GPU_NO_BUFFER && first_use == i ? bytes_used_of(self, index, sizes) : 0;
    }
    return bytes;
}

static ingot_gpu_loan *find_loan(const ingot_gpu_context *context, const void *data, size_t bytes) {
    for (size_t i = 0; i < context->loan_count; i++) {
        if (context->loans[i].data == data && context->loans[i].bytes >= bytes) {
            return &context->loans[i];
        }
    }
    return NULL;
}

void ingot_gpu_begin_transfers(ingot_gpu_program *self, const ingot_arguments *arguments) {
    for (size_t i = 0; i < self->host.plan.buffer_count; i++) {
        ingot_gpu_buffer *buffer = &self->buffers[i];
        buffer->loan = NULL;
        if (is_state(self, i)) {
            buffer->loan = find_loan(self->context, self->host.addresses[i],
                                     bytes_on_device(self, i, arguments->sizes));
        }
        bool is_given = self->host.plan.buffers[i].kind == INGOT_BUFFER_BOUND &&
                        ingot_gpu_tensor_of(self, i)->kind != INGOT_TENSOR_OUTPUT;
        buffer->sides = is_given ? INGOT_ON_HOST : 0;
    }
}

static ingot_status find_room(ingot_gpu_program *self, size_t index, size_t bytes) {
    const ingot_gpu_context *context = self->context;
    ingot_gpu_buffer *buffer = &self->buffers[index];
    if (self->host.plan.buffers[index].kind == INGOT_BUFFER_ARENA) {
        buffer->place.memory = self->arena;
        buffer->place.offset = self->layout.slots[index].offset;
        return INGOT_OK;
    }
    ingot_gpu_memory **memory = buffer->loan ? &buffer->loan->memory : &buffer->own;
    if (!buffer->loan && buffer->capacity < bytes) {
        context->driver->release(context->queue, *memory);
        *memory = NULL;
    }
    if (!*memory) {
        INGOT_TRY(context->driver->allocate(context->queue, bytes, memory));
        buffer->capacity = buffer->loan ? buffer->capacity : bytes;
    }
    buffer->place.memory = *memory;
    return INGOT_OK;
}

/* In place, so from the end. */
static void widen(uint8_t *data, size_t count) {
    for (size_t i = count; i-- > 0;) {
        float value = ingot_load_f16(data + i * sizeof(uint16_t));
        memcpy(data + i * sizeof value, &value, sizeof value);
    }
}

static ingot_status bring(ingot_gpu_program *self, size_t index, unsigned side, bool changes,
                          const int64_t *sizes) {
    const ingot_gpu_context *context = self->context;
    ingot_gpu_buffer *buffer = &self->buffers[index];
    unsigned *sides = buffer->loan ? &buffer->loan->sides : &buffer->sides;
    bool must_copy = *sides != 0 && !(*sides & side);
    size_t bytes = bytes_on_device(self, index, sizes);
    void *data = self->host.addresses[index];
    if (side == INGOT_ON_DEVICE || must_copy) {
        if (!buffer->loan &&
            bytes / ingot_max(ingot_type_size(buffer->place.type), 1) > INT32_MAX) {
            return ingot_fail(INGOT_LIMIT, "the device takes fewer than 2^31 elements");
        }
        INGOT_TRY(find_room(self, index, bytes));
    }
    const ingot_gpu_place *place = &buffer->place;
    if (must_copy && side == INGOT_ON_DEVICE) {
        INGOT_TRY(
            context->driver->write(context->queue, place->memory, place->offset, data, bytes));
    } else if (must_copy) {
        INGOT_TRY(context->driver->read(context->queue, place->memory, place->offset, data, bytes));
        widen(data, buffer->is_narrow ? bytes / sizeof(uint16_t) : 0);
    }
    *sides = changes ? side : *sides | side;
    return INGOT_OK;
}

/* Other than a state, a buffer is written only by the node that uses it first, when it lies on
 * neither side yet. */
ingot_status ingot_gpu_bring_buffers(ingot_gpu_program *self, size_t step, const int64_t *sizes) {
    unsigned side = self->steps[step].is_on_device ? INGOT_ON_DEVICE : INGOT_ON_HOST;
    bool observes = self->host.plan.steps[step].action == INGOT_STEP_OBSERVES;
    for (size_t i = 0; i < ingot_gpu_count_uses(self, step); i++) {
        size_t index = ingot_gpu_buffer_used(self, step, i);
        if (index == INGOT_GPU_NO_BUFFER || is_constant(self, index) ||
            (observes && is_state(self, index))) {
            continue;
        }
        INGOT_TRY_WITHIN(bring(self, index, side, is_state(self, index), sizes), "'%s'",
                         ingot_gpu_tensor_of(self, index)->name);
    }
    return INGOT_OK;
}

ingot_status ingot_gpu_end_transfers(ingot_gpu_program *self, const int64_t *sizes) {
    for (size_t i = 0; i < self->host.plan.buffer_count; i++) {
        if (self->host.plan.buffers[i].kind == INGOT_BUFFER_BOUND && !self->buffers[i].loan) {
            INGOT_TRY(bring(self, i, INGOT_ON_HOST, false, sizes));
        }
    }
    return INGOT_OK;
}
