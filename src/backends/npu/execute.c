/* Running a program: writing its steps into the stream of jobs. The host waits for the device only
 * before a step of its own, or where it needs indices that the device computes. */
#include "backends/cpu/profile.h"
#include "backends/npu/program.h"

/* The first job is short, so that the device starts while the rest is written. A job's end is a
 * barrier, so it comes between steps. */
enum {
    FIRST_JOB_BYTES = 32 << 10,
    LONGEST_JOB_BYTES = 1 << 20
};

static const ingot_node *node_of(const ingot_npu_program *self, size_t step) {
    return ingot_cpu_node_of(&self->host, &self->host.plan.steps[step]);
}

ingot_status ingot_npu_fail_at(const ingot_npu_program *self, uint64_t step, ingot_status status) {
    return step < self->host.plan.step_count
               ? ingot_fail_within(status, "node '%s'", node_of(self, step)->info.name)
               : status;
}

ingot_status ingot_npu_name_failure(const ingot_npu_program *self, ingot_status status) {
    const ingot_npu_queue *queue = self->context->driver.queue;
    uint64_t fault = queue->kernel_fault;
    if (status == INGOT_OK && fault != 0) {
        return ingot_npu_fail_at(self, fault >> 32, ingot_fail_fault((ingot_fault)(uint32_t)fault));
    }
    return status == INGOT_DEVICE_FAILED && queue->has_failed
               ? ingot_npu_fail_at(self, queue->failed_tag, status)
               : status;
}

ingot_status ingot_npu_catch_up(const ingot_npu_program *self) {
    return ingot_npu_name_failure(self, ingot_npu_finish(&self->context->stream, self->control));
}

ingot_status ingot_npu_flush_past(const ingot_npu_program *self, size_t bytes) {
    ingot_npu_stream *stream = &self->context->stream;
    return stream->batch.size > bytes
               ? ingot_npu_name_failure(self, ingot_npu_flush(stream, self->control))
               : INGOT_OK;
}

/* The step runs as a job of its own, since counting its work takes its positions and experts. */
static ingot_status profile_step(ingot_npu_program *self, size_t step, const int64_t *sizes) {
    ingot_npu_stream *stream = &self->context->stream;
    ingot_npu_trace *trace = (ingot_npu_trace *)stream->trace.pages.data;
    trace->count = trace->dma_bytes = trace->code_bytes = 0;
    ingot_npu_put_timestamp(stream, 0);
    INGOT_TRY(self->engine->add_step(self, step));
    ingot_npu_put_timestamp(stream, 1);
    INGOT_TRY(ingot_npu_catch_up(self));

    const ingot_step *planned = &self->host.plan.steps[step];
    const uint64_t *times = stream->signals->timestamps;
    size_t room = (stream->trace.pages.size - sizeof *trace) / sizeof *trace->activities;
    ingot_step_event event = {
        .step = step,
        .step_count = self->host.plan.step_count,
        .graph = self->host.source->graph->name,
        .kernel = ingot_step_name(planned),
        .start_ns = times[0],
        .duration_ns = times[1] - times[0],
        .is_on_npu = true,
        .bytes_moved = trace->dma_bytes,
        .code_bytes_fetched = trace->code_bytes,
        .activities = trace->activities,
        .activity_count = ingot_min(trace->count, room),
    };
    ingot_cpu_launch launch = ingot_cpu_launch_of(planned, self->host.addresses, sizes);
    ingot_cpu_report_step(self->host.device, node_of(self, step), &launch, sizes, event);
    return INGOT_OK;
}

static ingot_status run_on_host(ingot_npu_program *self, size_t step,
                                const ingot_arguments *arguments) {
    INGOT_TRY(ingot_npu_catch_up(self));
    ingot_status status = ingot_cpu_program_step(&self->host, step, arguments);
    if (status != INGOT_OK) {
        return ingot_npu_fail_at(self, step, status);
    }
    if (node_of(self, step)->measured_count > 0) {
        self->engine->take_sizes(self, arguments->sizes);
    }
    return INGOT_OK;
}

/* The last error has the tile's size. */
static ingot_status allow_fallback(ingot_npu_program *self, size_t step) {
    if (!self->host.source->options.falls_back) {
        return ingot_npu_fail_at(self, step, INGOT_LIMIT);
    }
    if (!self->has_warned) {
        ingot_log(ingot_npu_logger(self->context), INGOT_LOG_WARNING,
                  "at these sizes the CPU runs node '%s': %s", node_of(self, step)->info.name,
                  ingot_last_error());
    }
    self->has_warned = true;
    return INGOT_OK;
}

static bool starts_late_buffer(const ingot_npu_program *self, size_t step) {
    const ingot_plan *plan = &self->host.plan;
    bool found = false;
    for (size_t i = self->host.placed;
         i < plan->buffer_count && plan->buffers[i].first_step <= step; i++) {
        found |= plan->buffers[i].kind == INGOT_BUFFER_LATE;
    }
    return found;
}

static ingot_status run_step(ingot_npu_program *self, size_t step,
                             const ingot_arguments *arguments) {
    ingot_status status = self->engine->check_step(self, step);
    if (status == INGOT_UNSUPPORTED || status == INGOT_LIMIT) {
        INGOT_TRY(status == INGOT_LIMIT ? allow_fallback(self, step) : INGOT_OK);
        return run_on_host(self, step, arguments);
    }
    INGOT_TRY(status);
    if (starts_late_buffer(self, step)) { /* its pool may move */
        INGOT_TRY(ingot_npu_catch_up(self));
    }
    INGOT_TRY(ingot_cpu_place_late_buffers(&self->host, step, arguments));
    bool is_profiled =
        self->host.device->profiler.on_step && !self->host.source->graph->as_subgraph;
    return is_profiled ? profile_step(self, step, arguments->sizes)
                       : self->engine->add_step(self, step);
}

static ingot_status execute(ingot_npu_program *self, const ingot_arguments *arguments) {
    ingot_npu_stream *stream = &self->context->stream;
    self->control = arguments->control;
    stream->tracking_id++;
    ingot_npu_set_power(stream->driver, self->context->host->power_mode);
    INGOT_TRY(ingot_npu_bring_arguments(self, arguments));
    self->engine->take_sizes(self, arguments->sizes);
    size_t job_bytes = FIRST_JOB_BYTES;
    for (size_t step = 0; step < self->host.plan.step_count; step++) {
        INGOT_TRY(ingot_control_check(arguments->control));
        INGOT_TRY(run_step(self, step, arguments));
        if (stream->batch.size > job_bytes) {
            INGOT_TRY(ingot_npu_flush_past(self, job_bytes));
            job_bytes = ingot_min(job_bytes * 4, LONGEST_JOB_BYTES);
        }
    }
    INGOT_TRY(ingot_npu_catch_up(self));
    ingot_npu_return_results(self, arguments);
    return INGOT_OK;
}

ingot_status ingot_npu_run(void *program, const ingot_arguments *arguments) {
    ingot_npu_program *self = program;
    pthread_mutex_lock(&self->context->lock);
    ingot_status status = execute(self, arguments);
    if (status != INGOT_OK) {
        ingot_npu_abandon(&self->context->stream);
    }
    self->control = NULL;
    pthread_mutex_unlock(&self->context->lock);
    return status;
}
