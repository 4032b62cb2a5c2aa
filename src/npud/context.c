#include "npud/context.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/shared_memory.h"
#include "npud/worker.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* A stall counts by the processor time that it burns, since a loaded machine may starve a healthy
 * job. One that burns none is given this much longer. */
static const uint64_t blocked_ns = UINT64_C(28000000000);

static void read_program_name(npud_context *self) {
    char path[64];
    ingot_buffer name = {0};
    snprintf(path, sizeof path, "/proc/%d/comm", self->client);
    if (ingot_file_read(path, sizeof path, &name) == INGOT_OK && name.size > 0) {
        snprintf(self->program, sizeof self->program, "%.*s", (int)name.size - 1, name.data);
    }
    ingot_buffer_free(&name);
}

static ingot_status start_worker(npud_context *self, npud_worker_setup *setup) {
    if ((setup->doorbell = self->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
        return ingot_fail_errno("a doorbell", "create");
    }
    INGOT_TRY(ingot_shared_create("ingot-npu-queue", sizeof *self->queue, &self->queue_pages,
                                  &setup->queue_file));
    INGOT_TRY(ingot_shared_create("ingot-npu-control", sizeof *self->control, &self->control_pages,
                                  &setup->control_file));
    self->queue = (ingot_npu_queue *)self->queue_pages.data;
    self->control = (npud_control *)self->control_pages.data;
    int worker = fork();
    if (worker == 0) {
        npud_work(*setup);
    }
    self->worker = worker > 0 ? worker : 0;
    return worker > 0 ? INGOT_OK : ingot_fail_errno("a context's process", "start");
}

ingot_status npud_open_context(npud_context *self, int channel, size_t cores) {
    npud_worker_setup setup = {channel, -1, -1, -1, getpid(), cores, self->band, self->columns};
    self->channel = channel;
    read_program_name(self);
    ingot_status status = start_worker(self, &setup);
    ingot_close(&setup.queue_file);
    ingot_close(&setup.control_file);
    return status;
}

static void end_worker(npud_context *self) {
    if (self->worker != 0) {
        kill(self->worker, SIGKILL); /* the server's loop waits for it */
    }
    self->worker = 0;
}

void npud_close_context(npud_context *self) {
    end_worker(self);
    ingot_channel_close(&self->channel);
    ingot_close(&self->doorbell);
    ingot_pages_free(&self->queue_pages);
    ingot_pages_free(&self->control_pages);
    *self = (npud_context){0};
}

/* The one that failed, or else the first that is in a command. */
static const npud_core_report *find_culprit(const npud_control *control) {
    uint32_t failed = control->failed_core;
    for (size_t i = 0; failed == 0 && i < INGOT_NPU_MAX_CORES; i++) {
        if (control->cores[i].command != 0) {
            return &control->cores[i];
        }
    }
    return &control->cores[(failed - 1) % INGOT_NPU_MAX_CORES];
}

void npud_fail_context(npud_context *self, const char *cause, char text[INGOT_NPU_TEXT_BYTES]) {
    const npud_control *control = self->control;
    const npud_core_report *core = find_culprit(control);
    const char *name = ingot_npu_command_name((uint16_t)core->type);
    char job[32] = "";
    char command[96] = "";
    end_worker(self);
    if (control->busy_since_ns != 0) {
        snprintf(job, sizeof job, "job %u: ", (unsigned)control->job);
    }
    if (core->command != 0) {
        bool has_kernel = core->type == INGOT_NPU_EXECUTE && core->kernel[0];
        snprintf(command, sizeof command, "%s%s%.*s at 0x%" PRIx64 ": ",
                 name ? name : "the command", has_kernel ? " " : "",
                 has_kernel ? (int)sizeof core->kernel : 0, core->kernel, (uint64_t)core->command);
    }
    const size_t room = INGOT_NPU_TEXT_BYTES - 1 - strlen(job) - strlen(command);
    snprintf(text, INGOT_NPU_TEXT_BYTES, "%s%s%.*s", job, command,
             (int)ingot_min(sizeof control->cause, room),
             control->failed_core ? control->cause : cause);
    memcpy(self->queue->failure, text, INGOT_NPU_TEXT_BYTES);
    self->queue->failed_tag = core->command != 0 ? core->tag : INGOT_NPU_NO_TAG;
    self->queue->has_failed = true;
    self->queue->events++;
    ingot_word_wake(&self->queue->events);
}

static uint64_t processor_time_ns(int process) {
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(process, &clock) == 0) {
        clock_gettime(clock, &time);
    }
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

bool npud_is_hung(npud_context *self, uint64_t now_ns, uint64_t limit_ns) {
    if (!npud_has_turn(self) || now_ns - self->checked_ns < NPUD_WATCH_NS) {
        return false;
    }
    uint64_t progress = self->turns_given + self->control->jobs;
    for (size_t i = 0; i < INGOT_NPU_MAX_CORES; i++) {
        progress += self->control->cores[i].commands_done;
    }
    uint64_t cpu_ns = processor_time_ns(self->worker);
    self->checked_ns = now_ns;
    self->stalled_ns += NPUD_WATCH_NS; /* no more, so that being suspended is no stall */
    if (progress != self->progress) {
        self->progress = progress;
        self->stalled_ns = 0;
        self->cpu_at_progress_ns = cpu_ns;
    }
    return self->stalled_ns >= limit_ns && (cpu_ns - self->cpu_at_progress_ns >= limit_ns ||
                                            self->stalled_ns >= limit_ns + blocked_ns);
}

ingot_npu_context_status npud_context_status(const npud_context *self) {
    const npud_control *control = self->control;
    uint32_t queued = ingot_npu_jobs_queued(self->queue);
    uint64_t busy_ns = control->busy_ns;
    uint64_t since = control->busy_since_ns;
    ingot_npu_context_status status = {
        .id = self->id,
        .client = self->client,
        .worker = self->worker,
        .band = self->band,
        .state = since != 0   ? INGOT_NPU_RUNS
                 : queued > 0 ? INGOT_NPU_WAITS
                              : INGOT_NPU_RESTS,
        .queued = queued,
        .first_column = self->first_column,
        .columns = self->columns,
        .tracking_id = queued > 0
                           ? self->queue->ring[self->queue->head % INGOT_NPU_RING_SLOTS].tracking_id
                           : 0,
        .mapped_bytes = control->mapped_bytes,
        .counters = {control->jobs, control->preemptions,
                     .busy_ns = busy_ns + (since != 0 ? ingot_clock_ns() - since : 0)},
    };
    memcpy(status.program, self->program, sizeof status.program);
    for (size_t i = 0; i < INGOT_NPU_MAX_CORES; i++) {
        status.counters.tiles += control->cores[i].tiles;
        status.counters.dma_bytes += control->cores[i].dma_bytes;
    }
    return status;
}
