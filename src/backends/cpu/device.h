/* The CPU as a device: its kernels and its threads. */
#ifndef INGOT_BACKENDS_CPU_DEVICE_H
#define INGOT_BACKENDS_CPU_DEVICE_H

#include "backends/backend.h"
#include "ingot/profile.h"
#include "plan/plan.h"

typedef struct ingot_cpu_device {
    ingot_backend base;
    ingot_isa isa;
    ingot_profiler profiler;
} ingot_cpu_device;

ingot_status ingot_cpu_create(ingot_backend *backend, const ingot_config *configs);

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

/* Runs every tile of the grid. A kernel's fault becomes INGOT_BAD_ARGUMENT. */
ingot_status ingot_cpu_run(const ingot_cpu_device *device, const ingot_cpu_launch *launch);

#endif
