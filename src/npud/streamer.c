/* The command streamer: it takes jobs off the ring, and hands their tasks to the cores. */
#include "base/channel.h"
#include "base/clock.h"
#include "base/shared_memory.h"
#include "base/thread.h"
#include "npud/array/array.h"

/* Unless another context wants the cores, a turn outlasts its last job, which spares the next job
 * the way through the scheduler. */
enum {
    SLEEP_NS = 500000000
};

/* What the primary preemption buffer holds. */
typedef struct saved_state {
    uint32_t job;
    uint32_t cursor;
    ingot_npu_signal trace_command;
    npud_task_state tasks[INGOT_NPU_MAX_CORES];
} saved_state;

_Static_assert(sizeof(saved_state) <= INGOT_NPU_PRIMARY_BYTES, "the driver sets this much aside");

/* As the latest job asked. */
static uint64_t polling_ns(const npud_worker *self) {
    return self->job.entry.power.poll_us * UINT64_C(1000);
}

static void announce(ingot_npu_queue *queue) {
    queue->events++;
    if (queue->sleepers > 0) {
        ingot_word_wake(&queue->events);
    }
}

static ingot_status start_trace(npud_worker *self, ingot_npu_signal command) {
    self->job.trace_command = command;
    if (command.value < sizeof(ingot_npu_trace)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "malformed batch: the trace has no room");
    }
    return npud_translate(&self->iommu, command.address, command.value, true, &self->job.trace);
}

static ingot_status signal_host(npud_worker *self, const ingot_npu_signal *command) {
    _Atomic uint64_t *word;
    INGOT_TRY(npud_translate(&self->iommu, command->address, sizeof *word, true, &word));
    npud_meet(self); /* at a fence the driver may unmap */
    *word = command->header.type == INGOT_NPU_FENCE ? command->value : ingot_clock_ns();
    if (command->header.type == INGOT_NPU_FENCE) {
        announce(self->queue);
    }
    return INGOT_OK;
}

static ingot_status find_batch(npud_worker *self) {
    npud_running_job *job = &self->job;
    ingot_npu_batch_header header;
    INGOT_TRY_WITHIN(
        npud_translate(&self->iommu, job->entry.batch, sizeof header, false, &job->batch.data),
        "its batch buffer");
    memcpy(&header, job->batch.data, sizeof header);
    if (header.magic != INGOT_NPU_BATCH_MAGIC || header.bytes < sizeof header) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "malformed batch: 0x%zx has no batch's header",
                          (size_t)job->entry.batch);
    }
    job->batch.size = header.bytes;
    job->cursor = sizeof header;
    INGOT_TRY_WITHIN(
        npud_translate(&self->iommu, job->entry.batch, header.bytes, false, &job->batch.data),
        "its batch buffer");
    return INGOT_OK;
}

static ingot_status find_preemption_buffers(npud_worker *self, saved_state **saved) {
    const ingot_npu_job *entry = &self->job.entry;
    size_t scratchpads = self->setup.cores * INGOT_NPU_CMX_BYTES;
    if (entry->primary == 0 && !self->was_preempted) {
        return INGOT_OK;
    }
    if (entry->primary_bytes < sizeof **saved || entry->secondary_bytes < scratchpads) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "they need %zu and %zu bytes", sizeof **saved,
                          scratchpads);
    }
    INGOT_TRY(npud_translate(&self->iommu, entry->primary, sizeof **saved, true, saved));
    return npud_translate(&self->iommu, entry->secondary, scratchpads, true, &self->job.secondary);
}

/* Each core has put its scratchpad in the secondary buffer. */
static void save(npud_worker *self, saved_state *saved) {
    *saved = (saved_state){self->job.entry.id, self->job.cursor, self->job.trace_command, {{0}}};
    for (size_t i = 0; i < self->setup.cores; i++) {
        saved->tasks[i] = self->cores[i].task;
    }
}

static ingot_status restore(npud_worker *self, saved_state saved) {
    npud_running_job *job = &self->job;
    bool is_sound = saved.job == job->entry.id && saved.cursor <= job->batch.size;
    for (size_t i = 0; i < self->setup.cores; i++) {
        self->cores[i].task = saved.tasks[i];
        is_sound &= saved.tasks[i].end <= (i < npud_cores_of_job(self) ? job->batch.size : 0) &&
                    saved.tasks[i].live_bytes <= INGOT_NPU_CMX_BYTES;
    }
    if (!is_sound) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "its primary preemption buffer was overwritten");
    }
    job->cursor = saved.cursor;
    return saved.trace_command.address ? start_trace(self, saved.trace_command) : INGOT_OK;
}

static void run_tasks(npud_worker *self) {
    ingot_pool_run(self->pool, npud_run_core, self, npud_cores_of_job(self));
    npud_blame(self->cores);
}

static ingot_status run_command(npud_worker *self) {
    npud_running_job *job = &self->job;
    ingot_npu_command command;
    INGOT_TRY(
        npud_fetch(self, self->cores, job->cursor, (uint32_t)job->batch.size, false, &command));
    switch (command.header.type) {
    case INGOT_NPU_TASK:
        if (self->array) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "a context on the tile array has no vector cores");
        }
        run_tasks(self);
        return INGOT_OK;
    case INGOT_NPU_START:
        INGOT_TRY(npud_start_array(self, &command.start));
        break;
    case INGOT_NPU_TRACE:
        INGOT_TRY(start_trace(self, command.signal));
        break;
    case INGOT_NPU_BARRIER: /* the tasks before it have ended */
        break;
    default:
        INGOT_TRY(signal_host(self, &command.signal));
    }
    job->cursor += command.header.bytes;
    npud_retire(self->cores);
    return INGOT_OK;
}

static bool has_open_task(const npud_worker *self) {
    bool found = false;
    for (size_t i = 0; i < self->setup.cores; i++) {
        found |= self->cores[i].task.next < self->cores[i].task.end;
    }
    return found;
}

ingot_status npud_run_job(npud_worker *self, ingot_npu_job entry) {
    npud_running_job *job = &self->job;
    saved_state *saved = NULL;
    *job = (npud_running_job){.entry = entry};
    for (size_t i = 0; i < self->setup.cores; i++) {
        self->cores[i].task = (npud_task_state){0};
    }
    self->control->job = entry.id;
    ingot_pool_set_polling(self->pool, polling_ns(self));
    INGOT_TRY(find_batch(self));
    INGOT_TRY_WITHIN(find_preemption_buffers(self, &saved), "its preemption buffers");
    INGOT_TRY(saved && self->was_preempted ? restore(self, *saved) : INGOT_OK);
    while (has_open_task(self) || job->cursor < job->batch.size) {
        if (saved && npud_must_yield(self)) {
            save(self, saved);
            self->was_preempted = true;
            return INGOT_OK;
        }
        if (has_open_task(self)) {
            run_tasks(self);
        } else {
            INGOT_TRY(run_command(self));
        }
    }
    self->was_preempted = false;
    return INGOT_OK;
}

static void run_head(npud_worker *self) {
    npud_control *control = self->control;
    uint32_t head = self->queue->head % INGOT_NPU_RING_SLOTS;
    uint64_t start = ingot_clock_ns();
    control->busy_since_ns = start;
    npud_meet(self);
    npud_check(npud_run_job(self, self->queue->ring[head]));
    npud_meet(self);
    control->busy_since_ns = 0;
    npud_count(&control->busy_ns, ingot_clock_ns() - start);
    npud_count(self->was_preempted ? &control->preemptions : &control->jobs, 1);
    if (!self->was_preempted) {
        self->queue->head = (head + 1) % INGOT_NPU_RING_SLOTS;
    }
}

/* The scheduler takes a sleeper's cores without waiting for it, so it is told. Returns false if no
 * job has come. */
static bool sleep_on_tail(npud_worker *self) {
    ingot_npu_queue *queue = self->queue;
    queue->listener = INGOT_NPU_STREAMER_SLEEPS;
    ingot_event_raise(self->setup.doorbell);
    ingot_word_wait(&queue->tail, queue->head, SLEEP_NS);
    queue->listener = INGOT_NPU_STREAMER_POLLS;
    return ingot_npu_jobs_queued(queue) > 0;
}

static void take_turn(npud_worker *self) {
    ingot_npu_queue *queue = self->queue;
    uint64_t deadline = ingot_clock_ns() + polling_ns(self);
    queue->listener = INGOT_NPU_STREAMER_POLLS;
    for (size_t polls = 1; !self->control->must_yield; polls++) {
        if (ingot_npu_jobs_queued(queue) > 0) {
            run_head(self);
            deadline = ingot_clock_ns() + polling_ns(self);
        } else if (ingot_clock_ns() < deadline) {
            ingot_relax(polls);
        } else if (!sleep_on_tail(self)) {
            break;
        }
    }
    queue->listener = INGOT_NPU_SCHEDULER_LISTENS;
}

void npud_stream(npud_worker *self) {
    npud_control *control = self->control;
    npud_blame(self->cores);
    for (uint32_t turns = 0;; turns++) {
        while (control->turns_given == turns) {
            ingot_word_wait(&control->turns_given, turns, 0);
        }
        take_turn(self);
        control->turns_ended = turns + 1;
        ingot_event_raise(self->setup.doorbell);
    }
}
