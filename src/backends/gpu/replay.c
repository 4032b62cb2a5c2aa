/* Decoding launches the same kernels with the same arguments for every token, since positions and
 * pages are data. So an execution like the one before is recorded, and later ones replay it. */
#include "backends/gpu/program.h"
#include "base/hash.h"

void ingot_gpu_plan_replay(ingot_gpu_program *self) {
    bool replays = self->context->driver->replay && !self->host.device->profiler.on_step;
    size_t first = self->host.plan.step_count;
    while (replays && first > 0 && self->steps[first - 1].is_on_device) {
        first--;
    }
    self->replay.first_step = first;
}

/* No copy may come between the launches. A buffer that the host wrote has had its place in the
 * arena since then, so it can be copied early. */
static ingot_status bring_all_buffers(ingot_gpu_program *self, const ingot_arguments *arguments) {
    for (size_t step = self->replay.first_step; step < self->host.plan.step_count; step++) {
        ingot_status status = ingot_cpu_place_late_buffers(&self->host, step, arguments);
        INGOT_TRY_WITHIN(status == INGOT_OK ? ingot_gpu_bring_buffers(self, step, arguments->sizes)
                                            : status,
                         "node '%s'", ingot_gpu_node_of(self, step)->info.name);
    }
    return INGOT_OK;
}

static uint64_t take_fingerprint(const ingot_gpu_program *self, const int64_t *sizes) {
    uint64_t hash = ingot_hash(sizes, self->source.graph->dims.count * sizeof *sizes, 0);
    for (size_t i = 0; i < self->host.plan.buffer_count; i++) {
        const ingot_gpu_place *place = &self->buffers[i].place;
        const uint64_t address[] = {(uintptr_t)place->memory, place->offset};
        hash = ingot_hash(address, sizeof address, hash);
    }
    return hash;
}

static ingot_status record(ingot_gpu_program *self, const int64_t *sizes) {
    const ingot_gpu_context *context = self->context;
    ingot_gpu_replay *replay = &self->replay;
    INGOT_TRY(context->driver->begin_recording(context->queue));
    ingot_status status = INGOT_OK;
    for (size_t step = replay->first_step; status == INGOT_OK && step < self->host.plan.step_count;
         step++) {
        status = ingot_gpu_launch_step(self, step, sizes, NULL);
    }
    ingot_gpu_recording *recording;
    INGOT_TRY(context->driver->end_recording(context->queue, &recording));
    ingot_gpu_recording *unwanted = status == INGOT_OK ? replay->recording : recording;
    if (status == INGOT_OK) {
        replay->recording = recording;
        replay->recorded_fingerprint = replay->latest_fingerprint;
    }
    if (unwanted) {
        context->driver->free_recording(context->queue, unwanted);
    }
    return status;
}

ingot_status ingot_gpu_try_replay(ingot_gpu_program *self, const ingot_arguments *arguments,
                                  bool *has_run) {
    ingot_gpu_context *context = self->context;
    ingot_gpu_replay *replay = &self->replay;
    INGOT_TRY(bring_all_buffers(self, arguments));
    const uint64_t before = replay->latest_fingerprint;
    replay->latest_fingerprint = take_fingerprint(self, arguments->sizes);
    bool is_recorded =
        replay->recording && replay->recorded_fingerprint == replay->latest_fingerprint;
    *has_run = is_recorded || replay->latest_fingerprint == before;
    if (!*has_run) {
        return INGOT_OK;
    }
    if (!is_recorded && record(self, arguments->sizes) != INGOT_OK) {
        /* A recording takes memory on the device, and plain launches none. */
        ingot_log(ingot_gpu_logger(context), INGOT_LOG_WARNING,
                  "kernels are launched one by one: %s", ingot_last_error());
        replay->first_step = self->host.plan.step_count;
        *has_run = false;
        return INGOT_OK;
    }
    context->report.replays++;
    return context->driver->replay(context->queue, replay->recording);
}
