/* Preparing a graph for the device. */
#include "backends/gpu/program.h"

#include "backends/gpu/packed_rows.h"
#include "graph/formulas.h"

static void use_default_tilings(ingot_gpu_program *self) {
    for (ingot_gpu_family family = 0; family < INGOT_GPU_FAMILY_COUNT; family++) {
        self->settings.tilings[family] =
            ingot_gpu_tiling_at(self->context->backend->device, family, 0);
    }
}

static void choose_settings(ingot_gpu_program *self) {
    const ingot_gpu_backend *backend = self->context->backend;
    const ingot_gpu_device *device = backend->device;
    ingot_precision precision = self->source.options.precision;
    ingot_gpu_settings *settings = &self->settings;
    settings->has_dots =
        device->info.has_integer_dots || backend->emulations & INGOT_GPU_EMULATE_DOTS;
    settings->keeps_floats = precision == INGOT_PRECISION_FP32;
    settings->most_items = device->most_items;
    settings->dialect = backend->driver->dialect;
    settings->tensor_cores = device->info.tensor_cores;
    if ((settings->tensor_cores & INGOT_CORES_WARP_GROUPS) &&
        self->source.options.activations == INGOT_ACTIVATIONS_A16) {
        settings->tensor_cores |= INGOT_CORES_FED;
    }
    settings->multiprocessors = device->multiprocessors;
    use_default_tilings(self);
    if (precision != INGOT_PRECISION_FP16) {
        return;
    }
    settings->half_sums = backend->emulations & INGOT_GPU_EMULATE_HALVES ? INGOT_GPU_EMULATED_HALVES
                          : device->info.has_half_arithmetic             ? INGOT_GPU_NATIVE_HALVES
                                                                         : INGOT_GPU_NO_HALVES;
    if (settings->half_sums != INGOT_GPU_NATIVE_HALVES && !self->source.graph->as_subgraph) {
        ingot_log(ingot_gpu_logger(self->context), INGOT_LOG_WARNING, "%s",
                  settings->half_sums == INGOT_GPU_EMULATED_HALVES
                      ? "half arithmetic is emulated"
                      : "the device has no half arithmetic, so fp16 runs as hybrid: half tensors "
                        "and float sums");
    }
}

static ingot_dim packed_bytes(ingot_graph *graph, const ingot_tensor *tensor) {
    size_t row_bytes = ingot_packed_row_bytes(tensor->type, (size_t)ingot_last_dim(tensor));
    return ingot_dim_mul(graph, ingot_dim_product(graph, &tensor->shape, 0, tensor->shape.rank - 1),
                         (ingot_dim)row_bytes);
}

static ingot_status plan_device_memory(ingot_gpu_program *self) {
    const ingot_plan *plan = &self->host.plan;
    ingot_graph *graph = self->source.graph;
    ingot_plan_buffer *buffers =
        ingot_arena_copy(&self->storage, plan->buffers, plan->buffer_count, sizeof *buffers);
    if (!buffers) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < plan->buffer_count; i++) {
        self->places[i] = &self->buffers[i].place;
        if (!(self->buffers[i].users & INGOT_ON_DEVICE)) {
            buffers[i].bytes = 0;
        } else if (self->buffers[i].place.is_packed) {
            buffers[i].bytes = packed_bytes(graph, ingot_gpu_tensor_of(self, i));
        } else if (self->buffers[i].is_narrow) {
            buffers[i].bytes = ingot_dim_floor_div(graph, buffers[i].bytes, 2);
        }
    }
    self->device_plan = (ingot_plan){.buffers = buffers, .buffer_count = plan->buffer_count};
    INGOT_TRY(ingot_graph_status(graph));
    INGOT_TRY(ingot_layout_init(&self->device_plan, &self->layout));
    const ingot_gpu_context *context = self->context;
    return context->driver->allocate(context->queue, sizeof(uint32_t), &self->faults.memory);
}

ingot_status ingot_gpu_describe_step(ingot_gpu_program *self, size_t step, const int64_t *sizes) {
    self->work.node = ingot_gpu_node_of(self, step);
    self->work.step = step;
    self->work.sizes = sizes;
    return ingot_gpu_describe(&self->work, &self->host.plan.steps[step]);
}

/* `fits` becomes false if the driver cannot run a kernel in groups that large. */
static ingot_status find_codes(ingot_gpu_program *self, size_t step, const int64_t *zeros,
                               bool *fits) {
    ingot_gpu_context *context = self->context;
    ingot_gpu_work *work = &self->work;
    unsigned known = work->families;
    INGOT_TRY(ingot_gpu_describe_step(self, step, zeros));
    for (ingot_gpu_family family = 0; family < INGOT_GPU_FAMILY_COUNT; family++) {
        if ((work->families & ~known) >> family & 1) {
            self->settings.tilings[family] = ingot_gpu_choose_tiling(context, family);
            INGOT_TRY(ingot_gpu_describe_step(self, step, zeros));
        }
    }
    self->steps[step].misses_cores = work->misses_cores;
    for (size_t i = 0; i < work->count; i++) {
        ingot_gpu_code **code = &self->steps[step].codes[i];
        INGOT_TRY(ingot_gpu_get_code(context, &work->dispatches[i], code));
        *fits &=
            work->dispatches[i].launch.items <= context->driver->most_items(context->queue, *code);
    }
    return INGOT_OK;
}

static ingot_status find_all_codes(ingot_gpu_program *self, const int64_t *zeros, bool *fits) {
    *fits = true;
    for (size_t step = 0; step < self->host.plan.step_count && *fits; step++) {
        INGOT_TRY_WITHIN(self->steps[step].is_on_device ? find_codes(self, step, zeros, fits)
                                                        : INGOT_OK,
                         "node '%s'", ingot_gpu_node_of(self, step)->info.name);
    }
    return INGOT_OK;
}

/* A kernel that needs many registers may take fewer items than the device does. */
static ingot_status find_codes_that_fit(ingot_gpu_program *self, const int64_t *zeros) {
    bool fits;
    INGOT_TRY(find_all_codes(self, zeros, &fits));
    if (fits) {
        return INGOT_OK;
    }
    use_default_tilings(self);
    self->work.families = ~0U;
    self->settings.most_items = INGOT_GPU_ITEMS;
    INGOT_TRY(find_all_codes(self, zeros, &fits));
    return fits ? INGOT_OK
                : ingot_fail(INGOT_UNSUPPORTED, "the device cannot run node '%s' in groups of %d",
                             self->work.node->info.name, INGOT_GPU_ITEMS);
}

static void warn_of_slow_steps(const ingot_gpu_program *self) {
    const char *first = NULL;
    size_t count = 0;
    for (size_t step = 0; step < self->host.plan.step_count; step++) {
        if (self->steps[step].misses_cores && count++ == 0) {
            first = ingot_gpu_node_of(self, step)->info.name;
        }
    }
    if (count > 0) {
        ingot_log(ingot_gpu_logger(self->context), INGOT_LOG_WARNING,
                  "%zu of the steps will be slow, from '%.80s': tensor cores do not take their "
                  "format, size or cache type",
                  count, first);
    }
}

static ingot_status build_kernels(ingot_gpu_program *self) {
    const ingot_plan *plan = &self->host.plan;
    const ingot_graph *graph = self->source.graph;
    const int64_t *zeros = ingot_arena_alloc(&self->storage, graph->dims.count, sizeof *zeros);
    if (!zeros) {
        return ingot_fail_memory();
    }
    ingot_gpu_context *context = self->context;
    const ingot_gpu_report before = context->report;
    context->graphs_prepared++;
    self->work.settings = &self->settings;
    self->work.faults = &self->faults;
    self->work.partials = &self->partials;
    self->work.places = self->places;
    self->work.buffers = plan->tensor_buffers;
    INGOT_TRY(find_codes_that_fit(self, zeros));
    warn_of_slow_steps(self);
    if (self->work.partial_bytes > 0) {
        INGOT_TRY(context->driver->allocate(context->queue, self->work.partial_bytes,
                                            &self->partials.memory));
    }
    size_t on_device = 0;
    for (size_t step = 0; step < plan->step_count; step++) {
        on_device += self->steps[step].is_on_device;
    }
    self->work.has_sizes = true;
    ingot_log(ingot_gpu_logger(context), INGOT_LOG_INFO,
              "gpu: %zu of %zu steps; kernels: %zu compiled, %zu reused from memory, %zu loaded "
              "from disk",
              on_device, plan->step_count,
              context->report.kernels_compiled - before.kernels_compiled,
              context->report.kernels_reused - before.kernels_reused,
              context->report.kernels_loaded - before.kernels_loaded);
    return INGOT_OK;
}

static ingot_status prepare(ingot_gpu_program *self, const ingot_program_source *source) {
    const ingot_cpu_device *host = &self->context->backend->host;
    const ingot_plan *plan = &self->host.plan;
    self->source = *source;
    self->source.stored = (ingot_prepared_weights){0};
    INGOT_TRY(ingot_cpu_program_plan(&self->host, host, &self->source,
                                     (ingot_plan_options){host->isa, .skips_winograd = true}));
    self->steps = ingot_arena_alloc(&self->storage, plan->step_count, sizeof *self->steps);
    self->buffers = ingot_arena_alloc(&self->storage, plan->buffer_count, sizeof *self->buffers);
    self->places = ingot_arena_alloc(&self->storage, plan->buffer_count, sizeof *self->places);
    if (!self->steps || !self->buffers || !self->places) {
        return ingot_fail_memory();
    }
    choose_settings(self);
    INGOT_TRY(ingot_gpu_place_steps(self));
    ingot_gpu_choose_types(self);
    ingot_gpu_choose_cores(self);
    ingot_gpu_plan_replay(self);
    INGOT_TRY(plan_device_memory(self));
    INGOT_TRY(ingot_gpu_load_constants(self));
    return build_kernels(self);
}

ingot_status ingot_gpu_prepare(ingot_backend *backend, const ingot_program_source *source,
                               void *memory) {
    (void)backend;
    ingot_gpu_program *self = memory;
    self->context = source->context;
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = prepare(self, source);
    pthread_mutex_unlock(&self->context->lock);
    return status;
}

void ingot_gpu_release(void *memory) {
    ingot_gpu_program *self = memory;
    ingot_gpu_context *context = self->context;
    pthread_mutex_lock(&context->lock);
    if (self->replay.recording) {
        context->driver->free_recording(context->queue, self->replay.recording);
    }
    for (size_t i = 0; self->buffers && i < self->host.plan.buffer_count; i++) {
        context->driver->release(context->queue, self->buffers[i].own);
    }
    for (size_t i = 0; i < self->kept_count; i++) {
        context->driver->release(context->queue, self->kept[i]);
    }
    context->driver->release(context->queue, self->arena);
    context->driver->release(context->queue, self->faults.memory);
    context->driver->release(context->queue, self->partials.memory);
    pthread_mutex_unlock(&context->lock);
    ingot_free(self->kept);
    ingot_layout_free(&self->layout);
    ingot_arena_free(&self->storage);
    ingot_cpu_program_release(&self->host);
}

ingot_status ingot_gpu_reserve_program(void *memory, const int64_t *sizes) {
    ingot_gpu_program *self = memory;
    INGOT_TRY(ingot_cpu_program_reserve(&self->host, sizes));
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = ingot_gpu_reserve(self, sizes);
    pthread_mutex_unlock(&self->context->lock);
    return status;
}
