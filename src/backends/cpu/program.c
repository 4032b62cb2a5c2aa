/* A plan on the CPU: its memory, and its steps one after another. */
#include "backends/cpu/profile.h"
#include "backends/cpu/weights.h"
#include "base/clock.h"
#include "plan/layout.h"

typedef struct program {
    const ingot_cpu_device *device;
    const ingot_node_list *schedule;
    ingot_plan plan;
    ingot_layout layout;
    void **addresses; /* by buffer */
    ingot_pages weights;
    ingot_pages arena;
    ingot_pages scratch;
} program;

static void log_plan(const program *self) {
    const ingot_logger *logger = &self->device->base.logger;
    ingot_log(logger, INGOT_LOG_INFO, "cpu: %zu steps, %zu bytes of packed weights",
              self->plan.step_count, self->weights.size);
    for (size_t i = 0; i < self->plan.step_count; i++) {
        const ingot_step *step = &self->plan.steps[i];
        ingot_log(logger, INGOT_LOG_DEBUG, "step %zu: %s for %s", i,
                  ingot_kernel_name(step->kernel), self->schedule->items[step->node]->info.name);
    }
}

static ingot_status prepare(ingot_backend *backend, ingot_graph *graph,
                            const ingot_node_list *schedule, void *memory) {
    program *self = memory;
    self->device = (const ingot_cpu_device *)backend;
    self->schedule = schedule;
    INGOT_TRY(ingot_plan_build(graph, schedule, &self->plan));
    INGOT_TRY(ingot_layout_init(&self->plan, &self->layout));
    self->addresses = ingot_alloc(self->plan.buffer_count, sizeof *self->addresses);
    size_t scratch_bytes;
    if (!self->addresses ||
        !ingot_size_mul(self->plan.scratch_bytes, ingot_pool_threads(self->device->pool),
                        &scratch_bytes)) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_pages_alloc(scratch_bytes, false, &self->scratch));
    INGOT_TRY(
        ingot_cpu_load_weights(self->device, graph, &self->plan, &self->weights, self->addresses));
    log_plan(self);
    return INGOT_OK;
}

static void release(void *memory) {
    program *self = memory;
    ingot_pages_free(&self->scratch);
    ingot_pages_free(&self->arena);
    ingot_pages_free(&self->weights);
    ingot_free(self->addresses);
    ingot_layout_free(&self->layout);
    ingot_plan_free(&self->plan);
}

static ingot_status reserve(void *memory, const int64_t *sizes) {
    program *self = memory;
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

static ingot_status run_step(const program *self, size_t index, const int64_t *sizes) {
    bool profiled = self->device->profiler.on_step != NULL;
    uint64_t start_ns = profiled ? ingot_clock_ns() : 0;
    const ingot_step *step = &self->plan.steps[index];
    const ingot_node *node = self->schedule->items[step->node];
    ingot_cpu_launch launch = {
        .kernel = step->kernel,
        .args = ingot_step_relocate(step, self->addresses, sizes),
        .grid = {ingot_dim_value(sizes, step->grid[0]), ingot_dim_value(sizes, step->grid[1])},
        .scratch = self->scratch.data,
        .scratch_bytes = self->plan.scratch_bytes,
    };
    INGOT_TRY_WITHIN(ingot_cpu_run(self->device, &launch), "node '%s'", node->info.name);
    if (profiled) {
        ingot_step_event event = {
            .step = index,
            .step_count = self->plan.step_count,
            .start_ns = start_ns,
            .duration_ns = ingot_clock_ns() - start_ns,
        };
        ingot_cpu_report_step(self->device, node, &launch, sizes, event);
    }
    return INGOT_OK;
}

static ingot_status execute(void *memory, const ingot_arguments *arguments) {
    program *self = memory;
    const ingot_plan *plan = &self->plan;
    for (size_t i = 0; i < plan->buffer_count; i++) {
        if (plan->buffers[i].kind == INGOT_BUFFER_ARENA) {
            self->addresses[i] = self->arena.data + self->layout.slots[i].offset;
        } else if (plan->buffers[i].kind == INGOT_BUFFER_BOUND) {
            self->addresses[i] = arguments->data[plan->buffers[i].tensors[0]];
        }
    }
    for (size_t i = 0; i < plan->step_count; i++) {
        INGOT_TRY(run_step(self, i, arguments->sizes));
    }
    return INGOT_OK;
}

const ingot_backend_class ingot_cpu_backend = {
    .info = {"cpu", "vector kernels on a pool of threads", {0, 1, 0}},
    .backend_bytes = sizeof(ingot_cpu_device),
    .program_bytes = sizeof(program),
    .create = ingot_cpu_create,
    .destroy = ingot_cpu_destroy,
    .prepare = prepare,
    .release = release,
    .reserve = reserve,
    .execute = execute,
};
