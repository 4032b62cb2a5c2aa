/* A context's job queue, in memory that the driver and the device share.
 *
 * The driver writes an entry, advances `tail` and rings the doorbell. The device advances `head`
 * when a job has ended. Jobs run in order. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_QUEUE_H
#define INGOT_BACKENDS_NPU_PROTOCOL_QUEUE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INGOT_NPU_RING_SLOTS = 63, /* one stays empty, to tell a full ring from an empty one */
    INGOT_NPU_CMX_BYTES = 4 << 20,
    INGOT_NPU_MAX_CORES = 64,

    /* The primary buffer takes the streamer's state, and the secondary each core's scratchpad. */
    INGOT_NPU_PRIMARY_BYTES = 4096,

    /* A device address is a buffer object's number, from 1, and an offset of this many bits. */
    INGOT_NPU_OFFSET_BITS = 40,
    INGOT_NPU_MAX_BUFFERS = 16384,

    INGOT_NPU_TEXT_BYTES = 512
};

static inline uint64_t ingot_npu_address(size_t buffer_object) {
    return (uint64_t)buffer_object << INGOT_NPU_OFFSET_BITS;
}

enum {
    INGOT_NPU_JOB_IS_NULL = 1 /* its tasks are skipped; its fences and timestamps are not */
};

/* How a job is to be run. */
typedef struct ingot_npu_power {
    uint8_t cores;        /* zero for all */
    uint8_t rest_percent; /* of a core's time, in which it sleeps between tiles */
    uint16_t poll_us;     /* how long an idle core, or the streamer after the job, stays awake */
} ingot_npu_power;

typedef struct ingot_npu_job {
    uint64_t batch;
    uint32_t id;
    uint32_t flags;
    uint64_t doorbell_us; /* on CLOCK_MONOTONIC, as all the device's times are */
    uint64_t tracking_id; /* the driver's own; the device repeats it in `npu top` */
    uint64_t primary;     /* without preemption buffers, a job runs to its end */
    uint32_t primary_bytes;
    uint32_t secondary_bytes;
    uint64_t secondary;
    ingot_npu_power power;
    uint32_t reserved;
} ingot_npu_job;

_Static_assert(sizeof(ingot_npu_job) == 64, "an entry is one cache line");

/* Who notices a new job, and so how the doorbell is rung. The device sets this before it last looks
 * at the tail, and the driver reads it after it has moved the tail, so one sees the other. */
typedef enum ingot_npu_listener {
    INGOT_NPU_SCHEDULER_LISTENS = 0, /* to the eventfd */
    INGOT_NPU_STREAMER_POLLS = 1,    /* the tail, so there is no system call */
    INGOT_NPU_STREAMER_SLEEPS = 2,   /* on the tail, as a futex */
} ingot_npu_listener;

typedef struct ingot_npu_queue {
    _Atomic uint32_t head;
    _Atomic uint32_t tail;
    uint32_t reserved[14];
    ingot_npu_job ring[INGOT_NPU_RING_SLOTS];

    _Atomic uint32_t listener;

    /* Goes up with each fence and with a failure. A driver that sleeps on it counts
     * itself in `sleepers`. */
    _Atomic uint32_t events;
    _Atomic uint32_t sleepers;

    /* While the driver has this set, all jobs count as null from their next tile on. */
    _Atomic uint32_t is_aborting;

    /* The first ingot_fault that a kernel returned, below its task's tag. It is the caller's data
     * that is wrong, so the context lives on. The driver clears it. */
    _Atomic uint64_t kernel_fault;

    /* Set last, and for good. */
    _Atomic uint32_t has_failed;
    uint32_t failed_tag;
    char failure[INGOT_NPU_TEXT_BYTES];
} ingot_npu_queue;

static inline uint32_t ingot_npu_jobs_queued(const ingot_npu_queue *queue) {
    const uint32_t slots = INGOT_NPU_RING_SLOTS;
    return (queue->tail % slots + slots - queue->head % slots) % slots;
}

_Static_assert(offsetof(ingot_npu_queue, listener) == 4096, "the ring fills one page");

#endif
