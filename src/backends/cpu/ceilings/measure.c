/* Timing the ceilings' loops on all of a backend's threads. */
#include "backends/cpu/ceilings/loops.h"
#include "backends/cpu/device.h"
#include "base/clock.h"
#include "base/config.h"
#include "ingot/cpu.h"

#include <string.h>

enum {
    /* Other programs only ever slow a run, so the best of several counts. */
    RUNS = 7,
    /* Long beside waking the threads, and for the clock rate to settle under the load. */
    LEAST_RUN_NS = 20 * 1000 * 1000,
    BUFFER_BYTES = 1 << 30
};

#if !defined(__x86_64__) && !defined(__aarch64__)
const ingot_ceiling_loops *ingot_ceiling_loops_for(ingot_isa isa) {
    static const ingot_ceiling_loops none[INGOT_ISA_COUNT];
    return &none[isa];
}
#endif

static uint64_t time_on_all_threads(ingot_pool *pool, ingot_task task, void *job) {
    uint64_t start = ingot_clock_ns();
    ingot_pool_run(pool, task, job, ingot_pool_threads(pool));
    return ingot_clock_ns() - start;
}

/* Units a second, where each thread's task does `units`. */
static double best_rate(ingot_pool *pool, ingot_task task, void *job, uint64_t units) {
    uint64_t shortest_ns = UINT64_MAX;
    for (size_t run = 0; run < RUNS; run++) {
        shortest_ns = ingot_min(shortest_ns, time_on_all_threads(pool, task, job));
    }
    return (double)units * (double)ingot_pool_threads(pool) * 1e9 / (double)shortest_ns;
}

typedef struct multiply_job {
    const ingot_multiply_loop *loop;
    uint64_t turns;
} multiply_job;

static void multiply(void *argument, size_t index, size_t thread) {
    (void)index;
    (void)thread;
    const multiply_job *job = argument;
    job->loop->run(job->turns);
}

static double measure_multiplies(ingot_pool *pool, const ingot_multiply_loop *loop) {
    if (!loop->run) {
        return 0;
    }
    multiply_job job = {loop, 1024};
    while (time_on_all_threads(pool, multiply, &job) < LEAST_RUN_NS) {
        job.turns *= 2;
    }
    return best_rate(pool, multiply, &job, job.turns * loop->multiply_adds);
}

typedef struct read_job {
    const ingot_ceiling_loops *loops;
    uint8_t *data;
    size_t share_bytes; /* of one thread */
} read_job;

/* Untouched pages would all be one page of zeros, and a hypervisor may merge equal ones. */
static void fill_share(void *argument, size_t index, size_t thread) {
    (void)thread;
    const read_job *job = argument;
    uint64_t *words = (uint64_t *)(job->data + index * job->share_bytes);
    for (size_t i = 0; i < job->share_bytes / sizeof *words; i++) {
        words[i] = (uintptr_t)&words[i];
    }
}

static void read_share(void *argument, size_t index, size_t thread) {
    (void)thread;
    const read_job *job = argument;
    job->loops->read(job->data + index * job->share_bytes, job->share_bytes / INGOT_READ_STREAMS);
}

static ingot_status measure_reads(ingot_pool *pool, const ingot_ceiling_loops *loops,
                                  double *rate) {
    const size_t grain = INGOT_READ_STREAMS * INGOT_READ_ALIGNMENT;
    size_t threads = ingot_pool_threads(pool);
    ingot_pages buffer; /* huge pages, as the weights have */
    INGOT_TRY(ingot_pages_alloc(BUFFER_BYTES, true, &buffer));
    read_job job = {loops, buffer.data, BUFFER_BYTES / threads / grain * grain};
    ingot_pool_run(pool, fill_share, &job, threads);
    *rate = best_rate(pool, read_share, &job, job.share_bytes);
    ingot_pages_free(&buffer);
    return INGOT_OK;
}

ingot_status ingot_cpu_measure_ceilings(ingot_backend *backend, ingot_cpu_ceilings *ceilings) {
    ingot_cpu_ceilings measured;
    INGOT_TRY(ingot_struct_read(ceilings, &measured, sizeof measured, "ingot_cpu_ceilings"));
    if (backend->class != &ingot_cpu_backend) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "ceilings: expected the backend 'cpu', found '%s'",
                          backend->class->info.name);
    }
    const ingot_cpu_device *device = (const ingot_cpu_device *)backend;
    const ingot_ceiling_loops *loops = ingot_ceiling_loops_for(device->isa);
    if (!loops->read) {
        return ingot_fail(INGOT_UNSUPPORTED, "ceilings are measured on x86-64 and AArch64 only");
    }
    INGOT_TRY_WITHIN(measure_reads(device->base.pool, loops, &measured.read_bytes), "ceilings");
    measured.fp32_multiply_adds = measure_multiplies(device->base.pool, &loops->fp32);
    measured.int8_multiply_adds = measure_multiplies(device->base.pool, &loops->int8);
    measured.amx_multiply_adds = measure_multiplies(device->base.pool, &loops->amx);
    memcpy(ceilings, &measured, ingot_min(measured.struct_size, sizeof measured));
    return INGOT_OK;
}
