/* A program's constants, on the device. A language model's weights go there as the file has them,
 * or in fragments, and the others as the CPU has decoded or packed them. */
#include "backends/gpu/fragments.h"
#include "backends/gpu/program.h"
#include "dtype/blocks.h"

#include <math.h>

enum {
    BATCH_BYTES = 16 << 20
};

static ingot_status allocate(ingot_gpu_program *self, size_t bytes, ingot_gpu_memory **memory) {
    const ingot_gpu_context *context = self->context;
    INGOT_TRY(ingot_grow(&self->kept, &self->kept_capacity, self->kept_count + 1, sizeof(void *)));
    INGOT_TRY(context->driver->allocate(context->queue, bytes, memory));
    self->kept[self->kept_count++] = *memory;
    return INGOT_OK;
}

static ingot_status upload(ingot_gpu_program *self, const void *data, size_t bytes,
                           ingot_gpu_place *place) {
    const ingot_gpu_context *context = self->context;
    INGOT_TRY(allocate(self, bytes, &place->memory));
    return context->driver->write(context->queue, place->memory, 0, data, bytes);
}

static size_t row_bytes_of(const ingot_tensor *weight) {
    return ingot_encoded_bytes(weight->type, (size_t)ingot_last_dim(weight));
}

/* A lazy weight's rows are made in `room`. */
static ingot_status read_rows(const ingot_tensor *weight, size_t first, size_t count, uint8_t *room,
                              const uint8_t **rows) {
    if (!ingot_is_lazy(&weight->lazy)) {
        *rows = (const uint8_t *)weight->data + first * row_bytes_of(weight);
        return INGOT_OK;
    }
    *rows = room;
    INGOT_TRY_WITHIN(ingot_lazy_rows_write(&weight->lazy, first, count, room), "'%s'",
                     weight->name);
    return INGOT_OK;
}

static ingot_status upload_lazy(ingot_gpu_program *self, const ingot_tensor *weight,
                                ingot_gpu_place *place) {
    const ingot_gpu_context *context = self->context;
    size_t row_bytes = row_bytes_of(weight);
    size_t rows = weight->bytes / row_bytes;
    size_t batch_rows = ingot_min(rows, ingot_ceil_div(BATCH_BYTES, row_bytes));
    ingot_pages *batch = &self->host.weights.lazy_rows;
    INGOT_TRY(allocate(self, weight->bytes, &place->memory));
    INGOT_TRY(ingot_pages_fit(batch_rows * row_bytes, batch));
    for (size_t first = 0; first < rows; first += batch_rows) {
        size_t count = ingot_min(batch_rows, rows - first);
        INGOT_TRY(ingot_lazy_rows_write(&weight->lazy, first, count, batch->data));
        INGOT_TRY(context->driver->write(context->queue, place->memory, first * row_bytes,
                                         batch->data, count * row_bytes));
    }
    return INGOT_OK;
}

/* `up` may be NULL. */
static ingot_status upload_fragments(ingot_gpu_program *self, const ingot_tensor *weight,
                                     const ingot_tensor *up, ingot_gpu_place *place) {
    const ingot_gpu_context *context = self->context;
    const ingot_matrices all = ingot_matrices_of(weight);
    const size_t outputs = ingot_panel_outputs(up);
    const size_t panels = ingot_ceil_div(all.rows, outputs);
    const size_t panel_bytes = ingot_fragment_panel_bytes(place->format, all.depth);
    const size_t batch = ingot_min(panels, ingot_ceil_div(BATCH_BYTES, panel_bytes));
    const size_t source_bytes = batch * outputs * row_bytes_of(weight);
    ingot_pages *room = &self->host.weights.lazy_rows; /* for the panels, and both sources */
    INGOT_TRY_WITHIN(
        allocate(self, ingot_fragment_bytes(place->format, all, up), &place->fragments), "'%s'",
        weight->name);
    INGOT_TRY(ingot_pages_fit(batch * panel_bytes + 2 * source_bytes, room));
    for (size_t panel = 0, count = 0; panel < all.count * panels; panel += count) {
        count = ingot_min(batch, panels - panel % panels);
        const size_t row = panel % panels * outputs;
        const size_t first = panel / panels * all.rows + row;
        ingot_fragment_source source = {place->format, .depth = all.depth,
                                        .row_count = ingot_min(count * outputs, all.rows - row)};
        uint8_t *made = (uint8_t *)room->data + batch * panel_bytes;
        INGOT_TRY(read_rows(weight, first, source.row_count, made, &source.rows));
        INGOT_TRY(up ? read_rows(up, first, source.row_count, made + source_bytes, &source.up_rows)
                     : INGOT_OK);
        ingot_pack_fragments(context->backend->host.base.pool, &source, room->data);
        INGOT_TRY(context->driver->write(context->queue, place->fragments, panel * panel_bytes,
                                         room->data, count * panel_bytes));
    }
    return INGOT_OK;
}

static ingot_status upload_scales(ingot_gpu_program *self, const ingot_tensor *weight,
                                  ingot_gpu_place *place) {
    ingot_gpu_place *scales = ingot_arena_alloc(&self->storage, 1, sizeof *scales);
    if (!(place->scales = scales)) {
        return ingot_fail_memory();
    }
    bool is_per_axis = weight->encoding.granularity == INGOT_PER_AXIS;
    place->scale_strides[weight->shape.rank == 2] = is_per_axis;
    size_t count = is_per_axis ? (size_t)weight->shape.dims[0] : 1;
    return upload(self, weight->encoding.scales, count * sizeof(float), scales);
}

static ingot_status upload_weight(ingot_gpu_program *self, const ingot_tensor *constant,
                                  bool needs_file_order, ingot_gpu_place *place) {
    place->type = constant->type;
    if (needs_file_order) {
        INGOT_TRY_WITHIN(ingot_is_lazy(&constant->lazy)
                             ? upload_lazy(self, constant, place)
                             : upload(self, constant->data, constant->bytes, place),
                         "'%s'", constant->name);
    }
    if (constant->storage == INGOT_MAPPED_DATA) {
        ingot_file_release_pages(constant->data, constant->bytes);
    }
    return constant->encoding.scales ? upload_scales(self, constant, place) : INGOT_OK;
}

static ingot_status upload_weights(ingot_gpu_program *self, size_t index) {
    ingot_plan_buffer *buffer = &self->host.plan.buffers[index];
    ingot_gpu_place *place = &self->buffers[index].place;
    const bool needs_file_order = self->buffers[index].needs_file_order;
    const ingot_tensor *weight = ingot_gpu_tensor_of(self, index);
    const ingot_tensor *up = buffer->tensors[1] == INGOT_NO_TENSOR
                                 ? NULL
                                 : self->source.graph->tensors[buffer->tensors[1]];
    INGOT_TRY(place->format ? upload_fragments(self, weight, up, place) : INGOT_OK);
    INGOT_TRY(upload_weight(self, weight, needs_file_order, place));
    if (up) {
        ingot_gpu_place *own = ingot_arena_alloc(&self->storage, 1, sizeof *own);
        place->up = own;
        INGOT_TRY(own ? upload_weight(self, up, needs_file_order, own) : ingot_fail_memory());
    }
    if (!(self->buffers[index].users & INGOT_ON_HOST)) {
        buffer->kind = INGOT_BUFFER_SOURCE; /* which the CPU does not pack */
    }
    return INGOT_OK;
}

/* Not if one would overflow, or if even the largest would lose digits as a subnormal. */
static bool suit_halves(const float *values, size_t count) {
    float largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmaxf(largest, fabsf(values[i]));
    }
    return largest <= INGOT_F16_MAX && largest >= 0x1p-10F;
}

static ingot_status upload_converted(ingot_gpu_program *self, size_t index) {
    const ingot_plan_buffer *buffer = &self->host.plan.buffers[index];
    ingot_gpu_place *place = &self->buffers[index].place;
    const float *values = self->host.addresses[index];
    size_t count = (size_t)buffer->bytes / sizeof(float);
    if (buffer->kind != INGOT_BUFFER_PREPARED ||
        !ingot_precision_has_halves(self->source.options.precision) ||
        !suit_halves(values, count)) {
        return upload(self, values, (size_t)buffer->bytes, place);
    }
    uint16_t *halves = ingot_alloc(count, sizeof *halves);
    for (size_t i = 0; halves && i < count; i++) {
        halves[i] = ingot_f32_to_f16(values[i]);
    }
    place->type = INGOT_TYPE_F16;
    ingot_status status =
        halves ? upload(self, halves, count * sizeof *halves, place) : ingot_fail_memory();
    ingot_free(halves);
    return status;
}

ingot_status ingot_gpu_load_constants(ingot_gpu_program *self) {
    const ingot_plan *plan = &self->host.plan;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        ingot_buffer_kind kind = plan->buffers[i].kind;
        if ((kind == INGOT_BUFFER_STORED || kind == INGOT_BUFFER_PACKED) &&
            (self->buffers[i].users & INGOT_ON_DEVICE)) {
            INGOT_TRY(upload_weights(self, i));
        }
    }
    INGOT_TRY(ingot_cpu_program_load(&self->host));
    bool host_needs_any = false;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        ingot_buffer_kind kind = plan->buffers[i].kind;
        bool is_converted = kind == INGOT_BUFFER_DECODED || kind == INGOT_BUFFER_PREPARED;
        if (is_converted && (self->buffers[i].users & INGOT_ON_DEVICE)) {
            INGOT_TRY(upload_converted(self, i));
        }
        host_needs_any |= (is_converted || kind == INGOT_BUFFER_PACKED) &&
                          (self->buffers[i].users & INGOT_ON_HOST);
    }
    if (!host_needs_any) {
        ingot_pages_free(&self->host.weights.memory);
    }
    return INGOT_OK;
}
