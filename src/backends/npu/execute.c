/* Running a program: writing its steps into the stream of jobs. The host waits for the device only
 * before a step of its own, or where it needs indices that the device computes. */
#include "backends/cpu/profile.h"
#include "backends/npu/program.h"

/* The first job is short, so that the device starts while the rest is written. A job's end is a
 * barrier, so it comes between stages unless one is very long. */
enum {
    FIRST_JOB_BYTES = 32 << 10,
    LONGEST_JOB_BYTES = 1 << 20,
    LONGEST_STAGE_BYTES = 4 << 20
};

static const ingot_node *node_of(const ingot_npu_program *self, size_t step) {
    return self->host.source->schedule.items[self->host.plan.steps[step].node];
}

static ingot_status fail_at(const ingot_npu_program *self, uint64_t step, ingot_status status) {
    return step < self->host.plan.step_count
               ? ingot_fail_within(status, "node '%s'", node_of(self, step)->info.name)
               : status;
}

/* The device runs behind the host, so it says itself which step its failure belongs to. */
static ingot_status name_failure(const ingot_npu_program *self, ingot_status status) {
    const ingot_npu_queue *queue = self->context->driver.queue;
    uint64_t fault = queue->kernel_fault;
    if (status == INGOT_OK && fault != 0) {
        return fail_at(self, fault >> 32, ingot_fail_fault((ingot_fault)(uint32_t)fault));
    }
    return status == INGOT_DEVICE_FAILED && queue->has_failed
               ? fail_at(self, queue->failed_tag, status)
               : status;
}

static ingot_status finish(const ingot_npu_program *self) {
    return name_failure(self, ingot_npu_finish(&self->context->stream, self->control));
}

static ingot_status flush_past(const ingot_npu_program *self, size_t bytes) {
    ingot_npu_stream *stream = &self->context->stream;
    return stream->batch.size > bytes ? name_failure(self, ingot_npu_flush(stream, self->control))
                                      : INGOT_OK;
}

static ingot_status between_tasks(void *user) {
    return flush_past(user, LONGEST_STAGE_BYTES);
}

static void take_sizes(ingot_npu_program *self, const int64_t *sizes) {
    const ingot_dims *dims = &self->host.source->graph->dims;
    int64_t *symbol = self->emitter.values.symbols;
    for (ingot_formula_kind kind = INGOT_FORMULA_SYMBOL; kind <= INGOT_FORMULA_MEASURED; kind++) {
        for (size_t i = 0; i < dims->count; i++) {
            if (dims->entries[i].formula->kind == kind) {
                *symbol++ = sizes[i];
            }
        }
    }
    ingot_npu_take_symbols(&self->emitter.values);
}

static bool awaits_indices(const ingot_npu_program *self, const ingot_npu_stage *stage) {
    bool awaits = false;
    for (size_t i = 0; i < INGOT_NPU_MOST_CONSULTED; i++) {
        awaits |=
            stage->consulted[i] != INGOT_NPU_NONE &&
            self->buffers[stage->consulted[i]].written_in > self->context->stream.signals->fence;
    }
    return awaits;
}

static ingot_status add_stage(ingot_npu_program *self, const ingot_npu_stage *stage) {
    ingot_npu_stream *stream = &self->context->stream;
    bool consults = stage->consulted[0] != INGOT_NPU_NONE;
    INGOT_TRY(awaits_indices(self, stage) ? finish(self) : INGOT_OK);
    INGOT_TRY(consults ? name_failure(self, INGOT_OK) : INGOT_OK); /* they may be left unwritten */
    ingot_status status = ingot_npu_emit_stage(&self->emitter, stage);
    if (status == INGOT_OK && self->emitter.values.fault) {
        return fail_at(self, stage->step, ingot_fail_fault(self->emitter.values.fault));
    }
    INGOT_TRY(status);
    ingot_npu_put_barrier(&stream->batch);
    for (size_t i = 0; i < stage->transfers.count; i++) {
        const ingot_npu_transfer *transfer =
            &self->table.transfers.items[stage->transfers.first + i];
        if (transfer->direction == INGOT_NPU_STORE) {
            self->buffers[transfer->buffer].written_in = stream->submitted + 1;
        }
    }
    return INGOT_OK;
}

static ingot_status add_stages(ingot_npu_program *self, ingot_npu_rows stages) {
    for (size_t i = 0; i < stages.count; i++) {
        INGOT_TRY(add_stage(self, &self->table.stages.items[stages.first + i]));
    }
    return INGOT_OK;
}

/* The step runs as a job of its own, since counting its work takes its positions and experts. */
static ingot_status profile_step(ingot_npu_program *self, size_t step, ingot_npu_rows stages,
                                 const int64_t *sizes) {
    ingot_npu_stream *stream = &self->context->stream;
    ingot_npu_trace *trace = (ingot_npu_trace *)stream->trace.pages.data;
    trace->count = trace->dma_bytes = trace->code_bytes = 0;
    ingot_npu_put_timestamp(stream, 0);
    INGOT_TRY(add_stages(self, stages));
    ingot_npu_put_timestamp(stream, 1);
    INGOT_TRY(finish(self));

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
    INGOT_TRY(finish(self));
    ingot_status status = ingot_cpu_program_step(&self->host, step, arguments);
    if (status != INGOT_OK) {
        return fail_at(self, step, status);
    }
    if (node_of(self, step)->measured_count > 0) {
        take_sizes(self, arguments->sizes);
    }
    return INGOT_OK;
}

/* The last error has the tile's size. */
static ingot_status allow_fallback(ingot_npu_program *self, size_t step) {
    if (!self->host.source->options.falls_back) {
        return fail_at(self, step, INGOT_LIMIT);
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

static ingot_status run_step(ingot_npu_program *self, size_t step, ingot_npu_rows stages,
                             const ingot_arguments *arguments) {
    if (stages.count == 0) {
        return run_on_host(self, step, arguments);
    }
    if (ingot_npu_check_stages(self, stages) != INGOT_OK) {
        INGOT_TRY(allow_fallback(self, step));
        return run_on_host(self, step, arguments);
    }
    INGOT_TRY(starts_late_buffer(self, step) ? finish(self) : INGOT_OK); /* its pool may move */
    INGOT_TRY(ingot_cpu_place_late_buffers(&self->host, step, arguments));
    bool is_profiled =
        self->host.device->profiler.on_step && !self->host.source->graph->as_subgraph;
    return is_profiled ? profile_step(self, step, stages, arguments->sizes)
                       : add_stages(self, stages);
}

static ingot_status execute(ingot_npu_program *self, const ingot_arguments *arguments) {
    ingot_npu_stream *stream = &self->context->stream;
    self->control = arguments->control;
    self->emitter.batch = &stream->batch;
    self->emitter.between_tasks = between_tasks;
    self->emitter.user = self;
    stream->tracking_id++;
    INGOT_TRY(ingot_npu_bring_arguments(self, arguments));
    take_sizes(self, arguments->sizes);
    size_t job_bytes = FIRST_JOB_BYTES;
    for (size_t step = 0, stage = 0; step < self->host.plan.step_count; step++) {
        INGOT_TRY(ingot_control_check(arguments->control));
        INGOT_TRY(run_step(self, step, ingot_npu_stages_of(self, step, &stage), arguments));
        if (stream->batch.size > job_bytes) {
            INGOT_TRY(flush_past(self, job_bytes));
            job_bytes = ingot_min(job_bytes * 4, LONGEST_JOB_BYTES);
        }
    }
    INGOT_TRY(finish(self));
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
    pthread_mutex_unlock(&self->context->lock);
    return status;
}
