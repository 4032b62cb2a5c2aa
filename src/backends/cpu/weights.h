#ifndef INGOT_BACKENDS_CPU_WEIGHTS_H
#define INGOT_BACKENDS_CPU_WEIGHTS_H

#include "backends/cpu/device.h"
#include "plan/plan.h"

/* Packs or decodes the plan's constants into `memory`, which the caller frees after a failure too,
 * and sets their entries of `addresses`. A mapped file's pages are given back as they are read, so
 * the weights are never resident twice. */
ingot_status ingot_cpu_load_weights(const ingot_cpu_device *device, const ingot_graph *graph,
                                    const ingot_plan *plan, ingot_pages *memory, void **addresses);

#endif
