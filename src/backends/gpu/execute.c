/* Running a program's steps. The host waits for the device only where it needs a result. */
#include "backends/cpu/profile.h"
#include "backends/gpu/program.h"
#include "base/clock.h"

enum {
    /* How far the host may run ahead, and so how late a cancelled execution may stop. A replay
     * always runs to its end. */
    MOST_QUEUED_STEPS = 128
};

#define NO_FAULT UINT32_MAX

static bool is_empty(const ingot_gpu_dispatch *d) {
    return d->launch.groups[0] == 0 || d->launch.groups[1] == 0;
}

/* Links to dispatch `first` those that follow it with the same kernel, and returns the next. */
static size_t join_launches(ingot_gpu_work *work, ingot_gpu_code *const *codes, size_t first) {
    ingot_gpu_dispatch *last = &work->dispatches[first];
    size_t next = first + 1;
    for (; last->launch.joins && next < work->count; next++) {
        if (is_empty(&work->dispatches[next])) {
            continue;
        }
        if (codes[next] != codes[first]) {
            break;
        }
        last->launch.beside = &work->dispatches[next].launch;
        last = &work->dispatches[next];
    }
    return next;
}

ingot_status ingot_gpu_launch_step(ingot_gpu_program *self, size_t step, const int64_t *sizes,
                                   ingot_step_event *event) {
    const ingot_gpu_context *context = self->context;
    ingot_gpu_work *work = &self->work;
    ingot_gpu_code *const *codes = self->steps[step].codes;
    INGOT_TRY(ingot_gpu_describe_step(self, step, sizes));
    for (size_t i = 0; i < work->count; i++) {
        if (work->dispatches[i].too_large) {
            return ingot_fail(INGOT_LIMIT, "the device takes a %s below 2^31",
                              work->dispatches[i].too_large);
        }
    }
    for (size_t i = 0, next = 1; i < work->count; i = next++) {
        if (is_empty(&work->dispatches[i])) {
            continue;
        }
        next = join_launches(work, codes, i);
        INGOT_TRY(context->driver->launch(context->queue, codes[i], &work->dispatches[i].launch,
                                          event ? &event->duration_ns : NULL));
        if (event) {
            event->launches++;
        }
    }
    return INGOT_OK;
}

static ingot_status run_on_device(ingot_gpu_program *self, size_t step, const int64_t *sizes) {
    const ingot_cpu_device *host = self->host.device;
    const ingot_graph *graph = self->source.graph;
    if (!host->profiler.on_step || graph->as_subgraph) {
        return ingot_gpu_launch_step(self, step, sizes, NULL);
    }
    const ingot_step *planned = &self->host.plan.steps[step];
    ingot_step_event event = {
        .step = step,
        .step_count = self->host.plan.step_count,
        .graph = graph->name,
        .kernel = ingot_step_name(planned),
        .start_ns = ingot_clock_ns(),
        .is_on_device = true,
        .bytes_moved = ingot_gpu_bytes_used(self, step, sizes),
    };
    INGOT_TRY(ingot_gpu_launch_step(self, step, sizes, &event));
    ingot_cpu_launch launch = ingot_cpu_launch_of(planned, self->places, sizes);
    ingot_cpu_report_step(host, ingot_gpu_node_of(self, step),
                          planned->action == INGOT_STEP_LAUNCHES ? &launch : NULL, sizes, event);
    return INGOT_OK;
}

/* Waits for the device. */
static ingot_status check_faults(ingot_gpu_program *self) {
    const ingot_gpu_context *context = self->context;
    uint32_t fault;
    INGOT_TRY(context->driver->read(context->queue, self->faults.memory, 0, &fault, sizeof fault));
    self->has_clean_faults = fault == NO_FAULT;
    if (fault == NO_FAULT) {
        return INGOT_OK;
    }
    if (fault >> 8 >= self->host.plan.step_count) {
        return ingot_fail(INGOT_IO_ERROR, "the device's memory is corrupt");
    }
    ingot_status status = ingot_fail_fault((ingot_fault)(fault & 0xFF));
    return ingot_fail_within(status, "node '%s'", ingot_gpu_node_of(self, fault >> 8)->info.name);
}

static ingot_status run_step(ingot_gpu_program *self, size_t step,
                             const ingot_arguments *arguments) {
    bool is_on_device = self->steps[step].is_on_device;
    INGOT_TRY(is_on_device ? ingot_cpu_place_late_buffers(&self->host, step, arguments) : INGOT_OK);
    INGOT_TRY(ingot_gpu_bring_buffers(self, step, arguments->sizes));
    return is_on_device ? run_on_device(self, step, arguments->sizes)
                        : ingot_cpu_program_step(&self->host, step, arguments);
}

static ingot_status execute(ingot_gpu_program *self, const ingot_arguments *arguments) {
    const ingot_gpu_context *context = self->context;
    const uint32_t none = NO_FAULT;
    if (!self->has_clean_faults) {
        INGOT_TRY(
            context->driver->write(context->queue, self->faults.memory, 0, &none, sizeof none));
    }
    ingot_cpu_program_begin(&self->host, arguments);
    ingot_gpu_begin_transfers(self, arguments);
    size_t queued = 0;
    bool has_replayed = false;
    for (size_t step = 0; step < self->host.plan.step_count && !has_replayed; step++) {
        /* The CPU's kernels trust what comes before them, such as the experts' sorted slots. */
        if (queued == MOST_QUEUED_STEPS || (queued > 0 && !self->steps[step].is_on_device)) {
            INGOT_TRY(check_faults(self));
            queued = 0;
        }
        queued += self->steps[step].is_on_device;
        self->has_clean_faults = false;
        INGOT_TRY(ingot_control_check(arguments->control));
        if (step == self->replay.first_step) {
            INGOT_TRY(ingot_gpu_try_replay(self, arguments, &has_replayed));
        }
        INGOT_TRY_WITHIN(has_replayed ? INGOT_OK : run_step(self, step, arguments), "node '%s'",
                         ingot_gpu_node_of(self, step)->info.name);
    }
    INGOT_TRY(check_faults(self));
    return ingot_gpu_end_transfers(self, arguments->sizes);
}

ingot_status ingot_gpu_execute(void *memory, const ingot_arguments *arguments) {
    ingot_gpu_program *self = memory;
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = execute(self, arguments);
    pthread_mutex_unlock(&self->context->lock);
    return status;
}
