#include "backends/cpu/device.h"

#include "ingot/cpu.h"

#include <stdatomic.h>

ingot_status ingot_cpu_create_with(ingot_backend *backend, const ingot_config *configs,
                                   const ingot_config_rule *more) {
    ingot_cpu_device *device = (ingot_cpu_device *)backend;
    int64_t threads = 0;
    const char *isa_cap = NULL;
    const void *profiler = NULL;
    const ingot_config_rule rules[] = {
        {INGOT_KEY(INGOT_BACKEND_LOGGER), .logger = &backend->logger},
        {INGOT_KEY(INGOT_CPU_THREADS), .integer = &threads, .max = INGOT_MAX_THREADS},
        {INGOT_KEY(INGOT_CPU_ISA), .text = &isa_cap},
        {INGOT_KEY(INGOT_CPU_PROFILER), .pointer = &profiler},
        {.more = more},
    };
    INGOT_TRY(ingot_config_read(configs, rules, more ? "this backend" : "the cpu backend"));
    if (profiler) {
        INGOT_TRY(ingot_struct_read(profiler, &device->profiler, sizeof device->profiler,
                                    "ingot_profiler"));
    }
    INGOT_TRY(ingot_isa_choose(isa_cap, &device->isa));
    INGOT_TRY(ingot_pool_create((size_t)threads, &device->base.pool));
    ingot_log(&backend->logger, INGOT_LOG_INFO, "cpu: %s kernels, %zu threads",
              ingot_isa_name(device->isa), ingot_pool_threads(device->base.pool));
    return INGOT_OK;
}

static const ingot_cpu_device *as_cpu(const ingot_backend *backend) {
    return backend->class == &ingot_cpu_backend ? (const ingot_cpu_device *)backend : NULL;
}

size_t ingot_cpu_threads(const ingot_backend *backend) {
    return as_cpu(backend) ? ingot_pool_threads(backend->pool) : 0;
}

const char *ingot_cpu_isa(const ingot_backend *backend) {
    return as_cpu(backend) ? ingot_isa_name(as_cpu(backend)->isa) : NULL;
}

ingot_cpu_launch ingot_cpu_launch_of(const ingot_step *step, void *const *addresses,
                                     const int64_t *sizes) {
    return (ingot_cpu_launch){
        .kernel = step->kernel,
        .args = ingot_step_relocate(step, addresses, sizes),
        .grid = {ingot_dim_value(sizes, step->grid[0]), ingot_dim_value(sizes, step->grid[1])},
    };
}

typedef struct tile_job {
    const ingot_cpu_launch *launch;
    ingot_kernel kernel;
    size_t workers;
    _Atomic ingot_fault fault;
} tile_job;

static void run_tile(void *argument, size_t index, size_t thread) {
    tile_job *job = argument;
    const ingot_cpu_launch *launch = job->launch;
    ingot_tile tile = {
        .x = index % launch->grid[0],
        .y = index / launch->grid[0],
        .scratch = launch->scratch ? launch->scratch + thread * launch->scratch_bytes : NULL,
        .workers = job->workers,
    };
    ingot_fault fault = job->kernel(&launch->args, tile);
    if (fault != INGOT_FAULT_NONE) {
        job->fault = fault;
    }
}

ingot_status ingot_fail_fault(ingot_fault fault) {
    static const char *const causes[] = {
        [INGOT_FAULT_ROW] = "an index lies outside the table",
        [INGOT_FAULT_SEQUENCE] = "a sequence lies outside the page table",
        [INGOT_FAULT_POSITION] = "a position lies outside the page table",
        [INGOT_FAULT_PAGE] = "a page lies outside the cache",
        [INGOT_FAULT_EXPERT] = "a choice lies outside the experts",
        [INGOT_FAULT_STATE] = "a sequence lies outside the state",
    };
    bool is_known = fault != INGOT_FAULT_NONE && fault < INGOT_COUNT(causes);
    return ingot_fail(INGOT_BAD_ARGUMENT, "%s", is_known ? causes[fault] : "a kernel failed");
}

ingot_status ingot_cpu_run(const ingot_cpu_device *device, const ingot_cpu_launch *launch) {
    tile_job job = {launch, ingot_kernels_for(device->isa)[launch->kernel],
                    ingot_pool_threads(device->base.pool), INGOT_FAULT_NONE};
    ingot_pool_run(device->base.pool, run_tile, &job, launch->grid[0] * launch->grid[1]);
    ingot_fault fault = job.fault;
    return fault == INGOT_FAULT_NONE ? INGOT_OK : ingot_fail_fault(fault);
}
