/* Telling the profiler about a step. */
#ifndef INGOT_BACKENDS_CPU_PROFILE_H
#define INGOT_BACKENDS_CPU_PROFILE_H

#include "backends/cpu/device.h"

/* Completes `event`, which has the step's number and times, and delivers it. The launch must have
 * just succeeded: its positions and its choices of experts are read, unchecked, unless it
 * ran on a device. It is NULL for a
 * step on the host. */
void ingot_cpu_report_step(const ingot_cpu_device *device, const ingot_node *node,
                           const ingot_cpu_launch *launch, const int64_t *sizes,
                           ingot_step_event event);

#endif
