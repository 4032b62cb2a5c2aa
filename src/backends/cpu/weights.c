#include "backends/cpu/weights.h"

#include "base/file.h"
#include "kernels/linear/panel.h"
#include "plan/layout.h"

enum {
    /* How much of a matrix is packed before its source is given back. */
    BATCH_BYTES = 16 << 20
};

static void release_source(const ingot_tensor *constant, size_t bytes_read) {
    if (constant->storage == INGOT_MAPPED_DATA) {
        ingot_file_release_pages(constant->data, bytes_read);
    }
}

/* Packs rows of one of the weight's matrices. `panels` is where the first of them goes. */
static ingot_status pack_rows(const ingot_cpu_device *device, const ingot_tensor *weight,
                              size_t matrix, ingot_range rows, uint8_t *panels,
                              size_t panel_stride) {
    ingot_matrices shape = ingot_matrices_of(weight);
    size_t row_bytes = ingot_encoded_bytes(weight->type, shape.depth);
    size_t first = matrix * shape.rows + rows.first;
    ingot_pack_args args = {
        .data = (const uint8_t *)weight->data + first * row_bytes,
        .scales = weight->encoding.scales,
        .panels = panels,
        .panel_stride = panel_stride,
        .rows = rows.end - rows.first,
        .depth = shape.depth,
        .type = weight->type,
    };
    if (weight->encoding.granularity == INGOT_PER_AXIS) { /* by row, or by expert */
        args.scale_stride = weight->shape.rank == 2;
        args.scales += weight->shape.rank == 2 ? first : matrix;
    }
    ingot_cpu_launch launch = {
        .kernel = INGOT_KERNEL_pack, .args.pack = args, .grid = {ingot_panel_count(args.rows), 1}};
    INGOT_TRY(ingot_cpu_run(device, &launch));

    size_t bytes_read = (first + args.rows) * row_bytes;
    if (bytes_read == weight->bytes || bytes_read / BATCH_BYTES > first * row_bytes / BATCH_BYTES) {
        release_source(weight, bytes_read);
    }
    return INGOT_OK;
}

/* `weights` is one, or a gate and an up projection. */
static ingot_status pack(const ingot_cpu_device *device, const ingot_tensor *const *weights,
                         size_t count, uint8_t *panels) {
    ingot_matrices shape = ingot_matrices_of(weights[0]);
    size_t first_bytes = ingot_panel_bytes(weights[0]->type, shape.depth);
    size_t stride =
        first_bytes + (count == 2 ? ingot_panel_bytes(weights[1]->type, shape.depth) : 0);
    size_t batch_rows = ingot_ceil_div(BATCH_BYTES, stride) * INGOT_PANEL_ROWS;
    for (size_t matrix = 0; matrix < shape.count; matrix++) {
        for (size_t batch = 0; batch * batch_rows < shape.rows; batch++) {
            ingot_range rows = ingot_tile_range(batch, batch_rows, shape.rows);
            for (size_t i = 0; i < count; i++) {
                INGOT_TRY(
                    pack_rows(device, weights[i], matrix, rows, panels + i * first_bytes, stride));
            }
            panels += ingot_panel_count(rows.end - rows.first) * stride;
        }
    }
    return INGOT_OK;
}

static size_t room_for(const ingot_plan_buffer *buffer) {
    bool converted = buffer->kind == INGOT_BUFFER_DECODED || buffer->kind == INGOT_BUFFER_PACKED;
    return converted ? ingot_round_up((size_t)buffer->bytes, INGOT_BUFFER_ALIGNMENT) : 0;
}

ingot_status ingot_cpu_load_weights(const ingot_cpu_device *device, const ingot_graph *graph,
                                    const ingot_plan *plan, ingot_pages *memory, void **addresses) {
    size_t total = 0;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (!ingot_size_add(total, room_for(&plan->buffers[i]), &total)) {
            return ingot_fail_memory();
        }
    }
    INGOT_TRY(ingot_pages_alloc(total, true, memory));

    uint8_t *next = memory->data;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ingot_plan_buffer *buffer = &plan->buffers[i];
        bool gated = buffer->tensors[1] != INGOT_NO_TENSOR;
        const ingot_tensor *sources[] = {graph->tensors[buffer->tensors[0]],
                                         gated ? graph->tensors[buffer->tensors[1]] : NULL};
        if (buffer->kind == INGOT_BUFFER_STORED) {
            addresses[i] = (void *)sources[0]->data;
        } else if (buffer->kind == INGOT_BUFFER_DECODED) {
            addresses[i] = next;
            ingot_constant_decode(sources[0], next);
            release_source(sources[0], sources[0]->bytes);
        } else if (buffer->kind == INGOT_BUFFER_PACKED) {
            addresses[i] = next;
            INGOT_TRY(pack(device, sources, gated ? 2 : 1, next));
        }
        next += room_for(buffer);
    }
    return INGOT_OK;
}
