/* One context's process. Its main thread is the command streamer, a pool's threads join that as the
 * cores, and one more answers the driver's requests. */
#ifndef INGOT_NPUD_WORKER_H
#define INGOT_NPUD_WORKER_H

#include "base/pool.h"
#include "npud/control.h"
#include "npud/iommu.h"
#include "npud/loader.h"

/* What the scheduler hands over. */
typedef struct npud_worker_setup {
    int channel;
    int doorbell;
    int queue_file;
    int control_file;
    int scheduler; /* its process */
    size_t cores;
    uint32_t band;
    size_t columns; /* of the tile array */
} npud_worker_setup;

/* Runs in the child of a fork. */
_Noreturn void npud_work(npud_worker_setup setup);

/* How far a core is in its task. Places count from the batch's start. */
typedef struct npud_task_state {
    uint32_t next;
    uint32_t end;
    uint32_t live_bytes;
    uint32_t tag;
} npud_task_state;

typedef struct npud_core {
    _Alignas(64) npud_task_state task;
    uint8_t *cmx;
    npud_core_report *report;
    const npud_code *code; /* of the last tile */
    const ingot_npu_kernel *kernel;
    const uint8_t *data_memory; /* of the array's tile whose program it is in */
    int64_t rest_due_ns;
    ingot_step_activity transfers; /* since the last tile, for the trace */
} npud_core;

typedef struct npud_running_job {
    ingot_npu_job entry;
    ingot_string batch;
    _Atomic uint32_t cursor; /* the first command that no core has taken */
    uint8_t *secondary;      /* NULL if it cannot be preempted */
    ingot_npu_signal trace_command;
    ingot_npu_trace *trace;
} npud_running_job;

typedef struct npud_worker {
    npud_core cores[INGOT_NPU_MAX_CORES]; /* first, for their alignment */
    npud_worker_setup setup;
    ingot_npu_queue *queue;
    npud_control *control;
    ingot_pool *pool;
    npud_running_job job;
    bool was_preempted;            /* the job at the head has its state in its buffers */
    struct npud_array *array;      /* NULL without columns */
    _Atomic uint64_t instructions; /* the address of its control code's buffer */
    _Atomic uint32_t meetings;
    npud_loader loader;
    npud_iommu iommu;
} npud_worker;

/* The driver keeps its requests from changing what a job uses, but from another process. This gives
 * the same order within this one. Both threads call it before and after they use the mappings or
 * the code. */
static inline void npud_meet(npud_worker *self) {
    self->meetings++;
}

/* streamer.c. Waits for turns, and runs jobs in them. */
_Noreturn void npud_stream(npud_worker *self);

/* To its end, or until it is preempted. */
ingot_status npud_run_job(npud_worker *self, ingot_npu_job entry);

/* core.c. Runs tasks from the job's cursor until something else comes or the job must stop, and
 * first the task that the core was preempted in. */
void npud_run_core(void *worker, size_t index, size_t thread);

/* Decodes the command at that place, and tells the scheduler that the core is at it. */
ingot_status npud_fetch(npud_worker *self, npud_core *core, uint32_t at, uint32_t end,
                        bool is_in_task, ingot_npu_command *command);
void npud_retire(npud_core *core);

/* Adds what has just ended to the job's trace, if it has one. */
void npud_record(npud_worker *self, const npud_core *core, ingot_step_activity activity);

/* Counts the time since `since_ns` as work, sleeps off the job's share of rest once that is worth a
 * sleep, and returns the time. It does nothing for a job without rest. */
uint64_t npud_rest(const npud_worker *self, npud_core *core, uint64_t since_ns);

static inline size_t npud_cores_of_job(const npud_worker *self) {
    size_t asked = self->job.entry.power.cores;
    return asked == 0 ? self->setup.cores : ingot_min(asked, self->setup.cores);
}

static inline bool npud_skips_work(const npud_worker *self) {
    return self->job.entry.flags & INGOT_NPU_JOB_IS_NULL || self->queue->is_aborting;
}

static inline bool npud_must_yield(const npud_worker *self) {
    return self->job.secondary && self->control->must_yield;
}

/* faults.c. A failure ends the process, and the scheduler reports it. */
void npud_catch_faults(npud_worker *self);
void npud_blame(npud_core *core); /* for the calling thread's failures from now on */
void npud_check(ingot_status status);

/* sandbox.c. For all threads, and for good. */
ingot_status npud_enter_sandbox(const npud_worker_setup *setup);

#endif
