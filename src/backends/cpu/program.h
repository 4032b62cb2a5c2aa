/* A plan on the CPU: its memory, and its steps. Another backend may run some of the steps itself.
 */
#ifndef INGOT_BACKENDS_CPU_PROGRAM_H
#define INGOT_BACKENDS_CPU_PROGRAM_H

#include "backends/cpu/weights.h"
#include "plan/layout.h"

typedef struct ingot_cpu_program {
    const ingot_cpu_device *device;
    const ingot_program_source *source;
    ingot_plan plan;
    ingot_layout layout;
    void **addresses;      /* by buffer */
    size_t placed;         /* how many buffers have had their first step, in this execution */
    ingot_value *operands; /* of a step on the host */
    ingot_cpu_weights weights;
    ingot_pages arena;
    ingot_pages scratch;
    ingot_pages *pools; /* for the late buffers */

    /* Optional. May give a late buffer, which has just been placed, another address. */
    ingot_status (*move_late_buffer)(struct ingot_cpu_program *self, size_t buffer,
                                     const int64_t *sizes);
} ingot_cpu_program;

static inline const ingot_node *ingot_cpu_node_of(const ingot_cpu_program *self,
                                                  const ingot_step *step) {
    return self->source->schedule.items[step->node];
}

/* Preparing is these two in turn, on zeroed memory. Release it after a failure too. */
ingot_status ingot_cpu_program_plan(ingot_cpu_program *self, const ingot_cpu_device *device,
                                    const ingot_program_source *source, ingot_plan_options options);
ingot_status ingot_cpu_program_load(ingot_cpu_program *self);
void ingot_cpu_program_release(void *memory);
ingot_prepared_weights ingot_cpu_program_weights(const void *memory);

/* An execution reserves, begins, and then for each step in order calls one of the last two. */
ingot_status ingot_cpu_program_reserve(void *memory, const int64_t *sizes);
void ingot_cpu_program_begin(ingot_cpu_program *self, const ingot_arguments *arguments);
ingot_status ingot_cpu_program_step(ingot_cpu_program *self, size_t index,
                                    const ingot_arguments *arguments);

/* Finds memory for the buffers that begin at this step, if their sizes were not known before. */
ingot_status ingot_cpu_place_late_buffers(ingot_cpu_program *self, size_t step,
                                          const ingot_arguments *arguments);

#endif
