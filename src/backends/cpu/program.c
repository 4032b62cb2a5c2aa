#include "backends/cpu/program.h"

#include "backends/cpu/profile.h"
#include "backends/host.h"
#include "base/clock.h"

static void log_plan(const ingot_cpu_program *self) {
    const ingot_logger *logger = &self->device->base.logger;
    ingot_log(logger, INGOT_LOG_INFO, "cpu: %zu steps, %zu bytes of packed weights",
              self->plan.step_count, self->weights.memory.size);
    for (size_t i = 0; i < self->plan.step_count; i++) {
        const ingot_step *step = &self->plan.steps[i];
        ingot_log(logger, INGOT_LOG_DEBUG, "step %zu: %s for %s", i, ingot_step_name(step),
                  ingot_cpu_node_of(self, step)->info.name);
    }
}

ingot_status ingot_cpu_program_plan(ingot_cpu_program *self, const ingot_cpu_device *device,
                                    const ingot_program_source *source,
                                    ingot_plan_options options) {
    self->device = device;
    self->source = source;
    options.observed = source->debug.on_output != NULL;
    return ingot_plan_build(source->graph, &source->schedule, &options, &self->plan);
}

ingot_status ingot_cpu_program_load(ingot_cpu_program *self) {
    const ingot_plan *plan = &self->plan;
    INGOT_TRY(ingot_layout_init(plan, &self->layout));
    self->addresses = ingot_alloc(plan->buffer_count, sizeof *self->addresses);
    self->operands = ingot_alloc(plan->most_operands, sizeof *self->operands);
    self->pools = ingot_alloc(plan->pool_count, sizeof *self->pools);
    size_t scratch_bytes;
    if (!self->addresses || !self->operands || !self->pools ||
        !ingot_size_mul(plan->scratch_bytes, ingot_pool_threads(self->device->base.pool),
                        &scratch_bytes)) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_pages_alloc(scratch_bytes, false, &self->scratch));
    return ingot_cpu_load_weights(self->device, self->source, plan, &self->weights,
                                  self->addresses);
}

static ingot_status create(ingot_backend *backend, const ingot_config *configs) {
    return ingot_cpu_create_with(backend, configs, NULL);
}

static ingot_status prepare(ingot_backend *backend, const ingot_program_source *source,
                            void *memory) {
    const ingot_cpu_device *device = (const ingot_cpu_device *)backend;
    if (ingot_precision_has_halves(source->options.precision) && !source->graph->as_subgraph) {
        ingot_log(&backend->logger, INGOT_LOG_WARNING, "the CPU computes in floats, not halves");
    }
    INGOT_TRY(
        ingot_cpu_program_plan(memory, device, source, (ingot_plan_options){.isa = device->isa}));
    INGOT_TRY(ingot_cpu_program_load(memory));
    log_plan(memory);
    return INGOT_OK;
}

void ingot_cpu_program_release(void *memory) {
    ingot_cpu_program *self = memory;
    for (size_t i = 0; self->pools && i < self->plan.pool_count; i++) {
        ingot_pages_free(&self->pools[i]);
    }
    ingot_pages_free(&self->scratch);
    ingot_pages_free(&self->arena);
    ingot_cpu_free_weights(&self->weights);
    ingot_free(self->pools);
    ingot_free(self->operands);
    ingot_free(self->addresses);
    ingot_layout_free(&self->layout);
    ingot_plan_free(&self->plan);
}

ingot_prepared_weights ingot_cpu_program_weights(const void *memory) {
    return ((const ingot_cpu_program *)memory)->weights.prepared;
}

ingot_status ingot_cpu_program_reserve(void *memory, const int64_t *sizes) {
    ingot_cpu_program *self = memory;
    ingot_layout_fit(&self->plan, sizes, &self->layout);
    if (self->arena.data && self->arena.size >= self->layout.bytes) {
        return INGOT_OK;
    }
    ingot_pages_free(&self->arena);
    ingot_status status = ingot_pages_alloc(self->layout.bytes, true, &self->arena);
    if (status != INGOT_OK) {
        ingot_layout_clear(&self->plan, &self->layout); /* so that smaller sizes can still run */
        return status;
    }
    ingot_log(&self->device->base.logger, INGOT_LOG_INFO, "cpu: %zu bytes of activations",
              self->layout.bytes);
    return INGOT_OK;
}

ingot_status ingot_cpu_place_late_buffers(ingot_cpu_program *self, size_t step,
                                          const ingot_arguments *arguments) {
    const ingot_plan *plan = &self->plan;
    for (; self->placed < plan->buffer_count && plan->buffers[self->placed].first_step <= step;
         self->placed++) {
        const ingot_plan_buffer *buffer = &plan->buffers[self->placed];
        const ingot_tensor *tensor = self->source->graph->tensors[buffer->tensors[0]];
        if (buffer->kind == INGOT_BUFFER_LATE) {
            INGOT_TRY(ingot_pages_fit(ingot_dim_value(arguments->sizes, buffer->bytes),
                                      &self->pools[buffer->pool]));
            self->addresses[self->placed] = self->pools[buffer->pool].data;
        } else if (buffer->kind == INGOT_BUFFER_BOUND && ingot_tensor_is_late(tensor)) {
            INGOT_TRY(arguments->place_output(tensor));
            self->addresses[self->placed] = arguments->data[tensor->id];
        } else {
            continue;
        }
        INGOT_TRY(self->move_late_buffer
                      ? self->move_late_buffer(self, self->placed, arguments->sizes)
                      : INGOT_OK);
    }
    return INGOT_OK;
}

static void find_values(const ingot_cpu_program *self, ingot_tensor *const *tensors, size_t count,
                        const int64_t *sizes, ingot_value *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] = ingot_value_of(
            tensors[i], self->addresses[self->plan.tensor_buffers[tensors[i]->id]], sizes);
    }
}

static ingot_status run_on_host(ingot_cpu_program *self, size_t index,
                                const ingot_arguments *arguments) {
    const ingot_step *step = &self->plan.steps[index];
    const ingot_node *node = ingot_cpu_node_of(self, step);
    ingot_value *inputs = self->operands;
    ingot_value *outputs = inputs + node->input_count;
    if (step->action == INGOT_STEP_EVALUATES) {
        find_values(self, node->inputs, node->input_count, arguments->sizes, inputs);
        INGOT_TRY(ingot_measure_node(self->source->graph, node, inputs, arguments->sizes));
    }
    INGOT_TRY(ingot_cpu_place_late_buffers(self, index, arguments));
    find_values(self, node->outputs, node->output_count, arguments->sizes, outputs);
    return step->action == INGOT_STEP_EVALUATES
               ? node->op->evaluate(node, inputs, outputs)
               : ingot_observe_node(&self->source->debug, node, outputs);
}

ingot_status ingot_cpu_program_step(ingot_cpu_program *self, size_t index,
                                    const ingot_arguments *arguments) {
    bool profiled = self->device->profiler.on_step && !self->source->graph->as_subgraph;
    uint64_t start_ns = profiled ? ingot_clock_ns() : 0;
    const ingot_step *step = &self->plan.steps[index];
    ingot_cpu_launch launch;
    if (step->action == INGOT_STEP_LAUNCHES) {
        INGOT_TRY(ingot_cpu_place_late_buffers(self, index, arguments));
        launch = ingot_cpu_launch_of(step, self->addresses, arguments->sizes);
        launch.scratch = self->scratch.data;
        launch.scratch_bytes = self->plan.scratch_bytes;
        INGOT_TRY(ingot_cpu_run(self->device, &launch));
    } else {
        INGOT_TRY(run_on_host(self, index, arguments));
    }
    if (profiled) {
        ingot_step_event event = {
            .step = index,
            .step_count = self->plan.step_count,
            .graph = self->source->graph->name,
            .kernel = ingot_step_name(step),
            .start_ns = start_ns,
            .duration_ns = ingot_clock_ns() - start_ns,
        };
        ingot_cpu_report_step(self->device, ingot_cpu_node_of(self, step),
                              step->action == INGOT_STEP_LAUNCHES ? &launch : NULL,
                              arguments->sizes, event);
    }
    return INGOT_OK;
}

void ingot_cpu_program_begin(ingot_cpu_program *self, const ingot_arguments *arguments) {
    const ingot_plan *plan = &self->plan;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (plan->buffers[i].kind == INGOT_BUFFER_ARENA) {
            self->addresses[i] = self->arena.data + self->layout.slots[i].offset;
        } else if (plan->buffers[i].kind == INGOT_BUFFER_BOUND) {
            self->addresses[i] = arguments->data[plan->buffers[i].tensors[0]];
        }
    }
    self->placed = 0;
}

static ingot_status execute(void *memory, const ingot_arguments *arguments) {
    ingot_cpu_program *self = memory;
    const ingot_plan *plan = &self->plan;
    ingot_cpu_program_begin(self, arguments);
    for (size_t i = 0; i < plan->step_count; i++) {
        INGOT_TRY(ingot_control_check(arguments->control));
        INGOT_TRY_WITHIN(ingot_cpu_program_step(self, i, arguments), "node '%s'",
                         ingot_cpu_node_of(self, &plan->steps[i])->info.name);
    }
    return INGOT_OK;
}

const ingot_backend_class ingot_cpu_backend = {
    .info = {"cpu", "vector kernels on a pool of threads", {0, 1, 0}},
    .backend_bytes = sizeof(ingot_cpu_device),
    .program_bytes = sizeof(ingot_cpu_program),
    .create = create,
    .prepare = prepare,
    .release = ingot_cpu_program_release,
    .weights = ingot_cpu_program_weights,
    .reserve = ingot_cpu_program_reserve,
    .execute = execute,
};
