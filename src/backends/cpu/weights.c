#include "backends/cpu/weights.h"

#include "base/file.h"
#include "kernels/linear/panel.h"
#include "plan/layout.h"

enum {
    /* How much of a matrix is packed before its source is given back. */
    BATCH_BYTES = 16 << 20
};

static size_t row_bytes(const ingot_tensor *matrix) {
    return matrix->bytes / (size_t)matrix->shape.dims[0];
}

static ingot_pack_source source_from(const ingot_tensor *matrix, size_t first_row) {
    const float *scales = matrix->encoding.scales;
    size_t stride = matrix->encoding.granularity == INGOT_PER_AXIS;
    return (ingot_pack_source){
        .data = (const uint8_t *)matrix->data + first_row * row_bytes(matrix),
        .scales = scales ? scales + first_row * stride : NULL,
        .scale_stride = stride,
    };
}

static void release_source(const ingot_tensor *constant, size_t bytes_read) {
    if (constant->storage == INGOT_MAPPED_DATA) {
        ingot_file_release_pages(constant->data, bytes_read);
    }
}

/* `matrices` is one weight, or a gate and an up projection. */
static ingot_status pack(const ingot_cpu_device *device, const ingot_tensor *const *matrices,
                         size_t count, uint8_t *panels) {
    size_t rows = (size_t)matrices[0]->shape.dims[0];
    ingot_cpu_launch launch = {.kernel = INGOT_KERNEL_pack, .grid = {0, 1}};
    ingot_pack_args *args = &launch.args.pack;
    args->depth = (size_t)matrices[0]->shape.dims[1];
    args->type = matrices[0]->type;
    args->gated = count == 2;
    args->panels = panels;

    size_t panel_bytes = ingot_panel_bytes(args->type, args->depth);
    size_t batch_rows = ingot_ceil_div(BATCH_BYTES, panel_bytes) * ingot_panel_outputs(args->gated);
    for (size_t first = 0; first < rows; first += batch_rows) {
        args->rows = ingot_min(batch_rows, rows - first);
        launch.grid[0] = ingot_panel_count(args->rows, args->gated);
        for (size_t i = 0; i < count; i++) {
            args->sources[i] = source_from(matrices[i], first);
        }
        INGOT_TRY(ingot_cpu_run(device, &launch));
        for (size_t i = 0; i < count; i++) {
            release_source(matrices[i], (first + args->rows) * row_bytes(matrices[i]));
        }
        args->panels += launch.grid[0] * panel_bytes;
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
