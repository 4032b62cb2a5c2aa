/* Where a program's buffers lie: each in some buffer object, which the host's steps use too. */
#include "backends/npu/program.h"
#include "dtype/blocks.h"

static const ingot_tensor *tensor_of(const ingot_npu_program *self, size_t buffer) {
    return self->host.source->graph->tensors[self->host.plan.buffers[buffer].tensors[0]];
}

static size_t bytes_of(const ingot_npu_program *self, size_t buffer, const int64_t *sizes) {
    const ingot_tensor *tensor = tensor_of(self, buffer);
    return self->host.plan.buffers[buffer].kind == INGOT_BUFFER_BOUND
               ? ingot_encoded_bytes(tensor->type, ingot_tensor_elements(tensor, sizes))
               : ingot_dim_value(sizes, self->host.plan.buffers[buffer].bytes);
}

static void place(ingot_npu_program *self, size_t buffer, const ingot_npu_memory *memory,
                  size_t offset, size_t bytes) {
    uint8_t *data = memory->pages.data + offset;
    self->host.addresses[buffer] = data;
    self->places[buffer] = (ingot_npu_place){memory->address + offset, {(const char *)data, bytes}};
}

static ingot_status allocate_weights(void *owner, size_t bytes, uint8_t **data) {
    ingot_npu_program *self = owner;
    INGOT_TRY(ingot_npu_allocate(&self->context->driver, bytes, false, &self->packed));
    *data = self->packed.pages.data;
    return INGOT_OK;
}

static ingot_status move_late_buffer(ingot_cpu_program *host, size_t buffer, const int64_t *sizes) {
    ingot_npu_program *self = (ingot_npu_program *)host;
    const ingot_plan_buffer *planned = &host->plan.buffers[buffer];
    ingot_npu_memory *memory = planned->kind == INGOT_BUFFER_LATE ? &self->pools[planned->pool]
                                                                  : &self->buffers[buffer].own;
    size_t bytes = bytes_of(self, buffer, sizes);
    INGOT_TRY(ingot_npu_fit(&self->context->driver, bytes, memory));
    place(self, buffer, memory, 0, bytes);
    return INGOT_OK;
}

/* `weights` is the buffer object, as this process sees it, that has all but the plain constants. */
static ingot_status place_constants(ingot_npu_program *self, ingot_npu_memory weights,
                                    bool has_all) {
    const ingot_plan *plan = &self->host.plan;
    size_t copied = 0;
    for (size_t i = 0; !has_all && i < plan->buffer_count; i++) {
        if (plan->buffers[i].kind == INGOT_BUFFER_STORED) {
            copied += ingot_round_up((size_t)plan->buffers[i].bytes, INGOT_BUFFER_ALIGNMENT);
        }
    }
    INGOT_TRY(ingot_npu_allocate(&self->context->driver, copied, false, &self->copies));
    copied = 0;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const uint8_t *data = self->host.addresses[i];
        size_t bytes = (size_t)plan->buffers[i].bytes;
        if (plan->buffers[i].kind == INGOT_BUFFER_STORED && !has_all) {
            place(self, i, &self->copies, copied, bytes);
            memcpy(self->host.addresses[i], data ? data : self->copies.pages.data, bytes);
            copied += ingot_round_up(bytes, INGOT_BUFFER_ALIGNMENT);
        } else if (ingot_buffer_is_kept(&plan->buffers[i])) {
            place(self, i, &weights, (size_t)(data - weights.pages.data), bytes);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_npu_load_weights(ingot_npu_program *self) {
    const ingot_plan *plan = &self->host.plan;
    self->places = ingot_alloc(plan->buffer_count, sizeof *self->places);
    self->buffers = ingot_alloc(plan->buffer_count, sizeof *self->buffers);
    self->pools = ingot_alloc(plan->pool_count, sizeof *self->pools);
    if (!self->places || !self->buffers || !self->pools) {
        return ingot_fail_memory();
    }
    self->host.move_late_buffer = move_late_buffer;
    self->host.weights.allocate = allocate_weights;
    self->host.weights.owner = self;
    INGOT_TRY(ingot_cpu_program_load(&self->host));
    if (self->packed.address != 0) {
        return place_constants(self, self->packed, false);
    }
    const ingot_origin *origin = &self->host.source->origin;
    INGOT_TRY(ingot_npu_import(&self->context->driver, origin->descriptor, origin->file.size,
                               &self->file));
    ingot_pages mapped = {(uint8_t *)origin->file.data, origin->file.size};
    return place_constants(self, (ingot_npu_memory){mapped, self->file.address}, true);
}

void ingot_npu_free_memory(ingot_npu_program *self) {
    ingot_npu_driver *driver = &self->context->driver;
    for (size_t i = 0; self->buffers && i < self->host.plan.buffer_count; i++) {
        ingot_npu_release(driver, &self->buffers[i].own);
    }
    for (size_t i = 0; self->pools && i < self->host.plan.pool_count; i++) {
        ingot_npu_release(driver, &self->pools[i]);
    }
    ingot_npu_memory *const others[] = {&self->arena, &self->packed, &self->file, &self->copies};
    for (size_t i = 0; i < INGOT_COUNT(others); i++) {
        ingot_npu_release(driver, others[i]);
    }
    ingot_free(self->places);
    ingot_free(self->buffers);
    ingot_free(self->pools);
}

/* A state waits for its execution, which tells whether it is lent. */
static ingot_status reserve(ingot_npu_program *self, const int64_t *sizes) {
    ingot_npu_driver *driver = &self->context->driver;
    const ingot_plan *plan = &self->host.plan;
    ingot_layout_fit(plan, sizes, &self->host.layout);
    ingot_status status = ingot_npu_fit(driver, self->host.layout.bytes, &self->arena);
    if (status != INGOT_OK) {
        ingot_layout_clear(plan, &self->host.layout); /* so that smaller sizes can still run */
        return status;
    }
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ingot_tensor *tensor = tensor_of(self, i);
        if (plan->buffers[i].kind == INGOT_BUFFER_BOUND && tensor->kind != INGOT_TENSOR_STATE &&
            !ingot_tensor_is_late(tensor)) {
            INGOT_TRY(ingot_npu_fit(driver, bytes_of(self, i, sizes), &self->buffers[i].own));
        }
    }
    return INGOT_OK;
}

ingot_status ingot_npu_reserve(void *program, const int64_t *sizes) {
    ingot_npu_program *self = program;
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = reserve(self, sizes);
    pthread_mutex_unlock(&self->context->lock);
    return status;
}

static const ingot_npu_loan *find_loan(const ingot_npu_context *context, const void *data) {
    for (size_t i = 0; i < context->loan_count; i++) {
        if (context->loans[i].data == data) {
            return &context->loans[i];
        }
    }
    return NULL;
}

static ingot_status bring_bound(ingot_npu_program *self, size_t index,
                                const ingot_arguments *arguments) {
    const ingot_tensor *tensor = tensor_of(self, index);
    ingot_npu_buffer *buffer = &self->buffers[index];
    const void *data = arguments->data[tensor->id];
    size_t bytes = bytes_of(self, index, arguments->sizes);
    const ingot_npu_loan *loan =
        tensor->kind == INGOT_TENSOR_STATE ? find_loan(self->context, data) : NULL;
    buffer->is_lent = loan;
    if (loan && loan->bytes < bytes) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' needs %zu bytes, and only %zu were lent",
                          tensor->name, bytes, loan->bytes);
    }
    INGOT_TRY(loan ? INGOT_OK : ingot_npu_fit(&self->context->driver, bytes, &buffer->own));
    place(self, index, loan ? &loan->memory : &buffer->own, 0, bytes);
    if (!loan && tensor->kind != INGOT_TENSOR_OUTPUT && bytes > 0) {
        memcpy(buffer->own.pages.data, data, bytes);
    }
    return INGOT_OK;
}

ingot_status ingot_npu_bring_arguments(ingot_npu_program *self, const ingot_arguments *arguments) {
    const ingot_plan *plan = &self->host.plan;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ingot_slot *slot = &self->host.layout.slots[i];
        if (plan->buffers[i].kind == INGOT_BUFFER_ARENA) {
            place(self, i, &self->arena, slot->offset, slot->capacity);
        } else if (plan->buffers[i].kind == INGOT_BUFFER_BOUND &&
                   !ingot_tensor_is_late(tensor_of(self, i))) {
            INGOT_TRY(bring_bound(self, i, arguments));
        }
    }
    self->host.placed = 0;
    return INGOT_OK;
}

void ingot_npu_return_results(const ingot_npu_program *self, const ingot_arguments *arguments) {
    for (size_t i = 0; i < self->host.plan.buffer_count; i++) {
        const ingot_tensor *tensor = tensor_of(self, i);
        ingot_string result = self->places[i].bytes;
        if (self->host.plan.buffers[i].kind == INGOT_BUFFER_BOUND &&
            tensor->kind != INGOT_TENSOR_INPUT && !self->buffers[i].is_lent && result.size > 0) {
            memcpy(arguments->data[tensor->id], result.data, result.size);
        }
    }
}
