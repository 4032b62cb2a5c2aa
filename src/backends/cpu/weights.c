#include "backends/cpu/weights.h"

#include "base/file.h"
#include "base/hash.h"
#include "kernels/linear/panel.h"
#include "plan/layout.h"

#include <string.h>

enum {
    /* How much of a matrix is packed before its source is given back. */
    BATCH_BYTES = 16 << 20,
    /* Raise it with any change to a packed form, or to a pass that computes constants. */
    PACKING_REVISION = 2
};

static void release_source(const ingot_tensor *constant, size_t bytes_read) {
    if (constant->storage == INGOT_MAPPED_DATA) {
        ingot_file_release_pages(constant->data, bytes_read);
    }
}

/* `first` counts over all of the weight's matrices. */
static ingot_status find_rows(const ingot_tensor *weight, size_t first, ingot_pages *lazy_rows,
                              ingot_pack_args *args) {
    size_t row_bytes = ingot_encoded_bytes(weight->type, args->depth);
    if (!ingot_is_lazy(&weight->lazy)) {
        args->data = (const uint8_t *)weight->data + first * row_bytes;
        return INGOT_OK;
    }
    INGOT_TRY(ingot_pages_fit(args->rows * row_bytes, lazy_rows));
    args->data = lazy_rows->data;
    return ingot_lazy_rows_write(&weight->lazy, first, args->rows, lazy_rows->data);
}

/* Packs rows of one of the weight's matrices. `panels` is where the first of them goes. */
static ingot_status pack_rows(const ingot_cpu_device *device, const ingot_tensor *weight,
                              size_t matrix, ingot_range rows, uint8_t *panels, size_t panel_stride,
                              ingot_pages *lazy_rows) {
    ingot_matrices shape = ingot_matrices_of(weight);
    size_t row_bytes = ingot_encoded_bytes(weight->type, shape.depth);
    size_t first = matrix * shape.rows + rows.first;
    ingot_pack_args args = {
        .scales = weight->encoding.scales,
        .panels = panels,
        .panel_stride = panel_stride,
        .rows = rows.end - rows.first,
        .depth = shape.depth,
        .type = weight->type,
    };
    INGOT_TRY(find_rows(weight, first, lazy_rows, &args));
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
                         size_t count, uint8_t *panels, ingot_pages *lazy_rows) {
    ingot_matrices shape = ingot_matrices_of(weights[0]);
    size_t first_bytes = ingot_panel_bytes(weights[0]->type, shape.depth);
    size_t stride =
        first_bytes + (count == 2 ? ingot_panel_bytes(weights[1]->type, shape.depth) : 0);
    size_t batch_rows = ingot_ceil_div(BATCH_BYTES, stride) * INGOT_PANEL_ROWS;
    for (size_t matrix = 0; matrix < shape.count; matrix++) {
        for (size_t batch = 0; batch * batch_rows < shape.rows; batch++) {
            ingot_range rows = ingot_tile_range(batch, batch_rows, shape.rows);
            for (size_t i = 0; i < count; i++) {
                INGOT_TRY(pack_rows(device, weights[i], matrix, rows, panels + i * first_bytes,
                                    stride, lazy_rows));
            }
            panels += ingot_panel_count(rows.end - rows.first) * stride;
        }
    }
    return INGOT_OK;
}

static bool is_converted(const ingot_plan_buffer *buffer) {
    return buffer->kind == INGOT_BUFFER_DECODED || buffer->kind == INGOT_BUFFER_PACKED ||
           buffer->kind == INGOT_BUFFER_PREPARED;
}

bool ingot_buffer_is_kept(const ingot_plan_buffer *buffer) {
    return is_converted(buffer) || buffer->kind == INGOT_BUFFER_STORED;
}

static size_t room_for(const ingot_plan_buffer *buffer) {
    return is_converted(buffer) ? ingot_round_up((size_t)buffer->bytes, INGOT_BUFFER_ALIGNMENT) : 0;
}

/* All instruction sets read the same packed forms, so only the plan's choice among them counts. */
static uint64_t fingerprint_of(const ingot_graph *graph, const ingot_plan *plan) {
    const uint64_t release[] = {INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR, INGOT_VERSION_PATCH,
                                PACKING_REVISION};
    uint64_t hash = ingot_hash(release, sizeof release, 0);
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ingot_plan_buffer *buffer = &plan->buffers[i];
        for (size_t k = 0;
             ingot_buffer_is_kept(buffer) && k < 2 && buffer->tensors[k] != INGOT_NO_TENSOR; k++) {
            const ingot_tensor *tensor = graph->tensors[buffer->tensors[k]];
            const int64_t form[] = {buffer->kind, buffer->bytes, tensor->type};
            hash = ingot_hash(form, sizeof form, hash);
            hash = ingot_hash(tensor->shape.dims, tensor->shape.rank * sizeof(ingot_dim), hash);
            hash = ingot_hash(tensor->name, strlen(tensor->name), hash);
        }
    }
    for (size_t i = 0; i < plan->preparation_count; i++) {
        hash = ingot_hash(&plan->preparations[i].args.pack_strips, sizeof(ingot_pack_strips_args),
                          hash);
    }
    return hash;
}

/* A checksum stops no forger, and the kernels go by each panel's header. All else is numbers. */
static bool has_sound_panels(const ingot_graph *graph, const ingot_plan_buffer *buffer,
                             ingot_string panels) {
    const size_t weights = buffer->tensors[1] == INGOT_NO_TENSOR ? 1 : 2;
    for (size_t at = 0, i = 0; at < panels.size; i++) {
        const ingot_tensor *weight = graph->tensors[buffer->tensors[i % weights]];
        const ingot_panel *panel = (const ingot_panel *)(panels.data + at);
        if (panel->type != weight->type || panel->planes < 1 ||
            panel->planes > (weight->type == INGOT_TYPE_NVFP4 ? 2 : 1)) {
            return false;
        }
        at += ingot_panel_bytes(weight->type, ingot_matrices_of(weight).depth);
    }
    return true;
}

static bool use_stored(const ingot_program_source *source, const ingot_plan *plan,
                       void **addresses) {
    const ingot_prepared_weights *stored = &source->stored;
    size_t used = 0;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (!ingot_buffer_is_kept(&plan->buffers[i])) {
            continue;
        }
        if (used == stored->count || stored->blobs[used].size != (size_t)plan->buffers[i].bytes) {
            return false;
        }
        if (plan->buffers[i].kind == INGOT_BUFFER_PACKED &&
            !has_sound_panels(source->graph, &plan->buffers[i], stored->blobs[used])) {
            return false;
        }
        addresses[i] = (void *)stored->blobs[used++].data;
    }
    return used == stored->count;
}

static ingot_status fill_buffer(const ingot_cpu_device *device, const ingot_graph *graph,
                                const ingot_plan_buffer *buffer, uint8_t *room,
                                ingot_pages *lazy_rows, void **address) {
    bool gated = buffer->tensors[1] != INGOT_NO_TENSOR;
    const ingot_tensor *sources[] = {graph->tensors[buffer->tensors[0]],
                                     gated ? graph->tensors[buffer->tensors[1]] : NULL};
    *address = is_converted(buffer) ? room : (void *)sources[0]->data;
    if (buffer->kind == INGOT_BUFFER_DECODED) {
        INGOT_TRY(ingot_constant_decode(sources[0], room));
        release_source(sources[0], sources[0]->bytes);
    }
    return buffer->kind == INGOT_BUFFER_PACKED
               ? pack(device, sources, gated ? 2 : 1, room, lazy_rows)
               : INGOT_OK;
}

static ingot_status run_preparation(const ingot_cpu_device *device, const ingot_graph *graph,
                                    const ingot_plan *plan, const ingot_step *step,
                                    void *const *addresses) {
    ingot_cpu_launch launch = ingot_cpu_launch_of(step, addresses, NULL);
    INGOT_TRY(ingot_cpu_run(device, &launch));
    for (size_t i = 0; i < step->relocation_count; i++) {
        const ingot_plan_buffer *buffer = &plan->buffers[step->relocations[i].buffer_or_size];
        if (buffer->kind == INGOT_BUFFER_SOURCE) {
            release_source(graph->tensors[buffer->tensors[0]], (size_t)buffer->bytes);
        }
    }
    return INGOT_OK;
}

static ingot_status allocate(ingot_cpu_weights *weights, size_t bytes, uint8_t **data) {
    if (weights->allocate) {
        return weights->allocate(weights->owner, bytes, data);
    }
    INGOT_TRY(ingot_pages_alloc(bytes, true, &weights->memory));
    *data = weights->memory.data;
    return INGOT_OK;
}

ingot_status ingot_cpu_load_weights(const ingot_cpu_device *device,
                                    const ingot_program_source *source, const ingot_plan *plan,
                                    ingot_cpu_weights *weights, void **addresses) {
    uint64_t fingerprint = fingerprint_of(source->graph, plan);
    if (source->stored.fingerprint == fingerprint && use_stored(source, plan, addresses)) {
        weights->prepared = source->stored;
        return INGOT_OK;
    }
    size_t total = 0;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (!ingot_size_add(total, room_for(&plan->buffers[i]), &total)) {
            return ingot_fail_memory();
        }
    }
    weights->blobs = ingot_alloc(plan->buffer_count, sizeof *weights->blobs);
    weights->prepared = (ingot_prepared_weights){fingerprint, weights->blobs, 0};
    uint8_t *next;
    INGOT_TRY(weights->blobs ? allocate(weights, total, &next) : ingot_fail_memory());
    for (size_t i = 0; i < plan->buffer_count; i++) {
        const ingot_plan_buffer *buffer = &plan->buffers[i];
        INGOT_TRY(
            fill_buffer(device, source->graph, buffer, next, &weights->lazy_rows, &addresses[i]));
        if (ingot_buffer_is_kept(buffer)) {
            weights->blobs[weights->prepared.count++] =
                (ingot_string){addresses[i], (size_t)buffer->bytes};
        }
        next += room_for(buffer);
    }
    ingot_pages_free(&weights->lazy_rows);
    for (size_t i = 0; i < plan->preparation_count; i++) {
        INGOT_TRY(run_preparation(device, source->graph, plan, &plan->preparations[i], addresses));
    }
    return INGOT_OK;
}

void ingot_cpu_free_weights(ingot_cpu_weights *weights) {
    ingot_pages_free(&weights->memory);
    ingot_pages_free(&weights->lazy_rows);
    ingot_free(weights->blobs);
}
