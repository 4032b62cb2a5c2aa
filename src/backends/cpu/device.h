/* The CPU as a device: its kernels and its threads. */
#ifndef INGOT_BACKENDS_CPU_DEVICE_H
#define INGOT_BACKENDS_CPU_DEVICE_H

#include "backends/backend.h"
#include "base/config.h"
#include "ingot/profile.h"
#include "plan/plan.h"

typedef struct ingot_cpu_device {
    ingot_backend base;
    ingot_isa isa;
    ingot_profiler profiler;
} ingot_cpu_device;

/* `more` has the rules of a backend that begins with this struct; it may be NULL. */
ingot_status ingot_cpu_create_with(ingot_backend *backend, const ingot_config *configs,
                                   const ingot_config_rule *more);

typedef struct ingot_cpu_launch {
    ingot_kernel_id kernel;
    ingot_kernel_args args;
    size_t grid[2];
    uint8_t *scratch; /* [threads, scratch_bytes] */
    size_t scratch_bytes;
} ingot_cpu_launch;

/* Without scratch. */
ingot_cpu_launch ingot_cpu_launch_of(const ingot_step *step, void *const *addresses,
                                     const int64_t *sizes);

/* INGOT_BAD_ARGUMENT, with the fault in words. */
ingot_status ingot_fail_fault(ingot_fault fault);

/* Runs every tile of the grid. */
ingot_status ingot_cpu_run(const ingot_cpu_device *device, const ingot_cpu_launch *launch);

#endif
