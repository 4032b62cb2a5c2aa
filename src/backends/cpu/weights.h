#ifndef INGOT_BACKENDS_CPU_WEIGHTS_H
#define INGOT_BACKENDS_CPU_WEIGHTS_H

#include "backends/cpu/device.h"
#include "plan/plan.h"

/* Start from {0}. */
typedef struct ingot_cpu_weights {
    ingot_prepared_weights prepared;
    ingot_string *blobs; /* these two stay empty where stored weights are used */
    ingot_pages memory;
    ingot_pages lazy_rows; /* while loading: the batch of a lazy weight that is being packed */

    /* Optional. Gives zeroed memory, which stays its owner's, in place of `memory`. */
    ingot_status (*allocate)(void *owner, size_t bytes, uint8_t **data);
    void *owner;
} ingot_cpu_weights;

/* Whether it is a constant that executions read, so that a context binary keeps it. */
bool ingot_buffer_is_kept(const ingot_plan_buffer *buffer);

/* Sets the entries of `addresses` for the plan's constants: to the source's stored weights if they
 * fit, and otherwise to ones that it packs or decodes. A mapped file's pages are given back as they
 * are read, so the weights are never resident twice. The caller frees after a failure too. */
ingot_status ingot_cpu_load_weights(const ingot_cpu_device *device,
                                    const ingot_program_source *source, const ingot_plan *plan,
                                    ingot_cpu_weights *weights, void **addresses);
void ingot_cpu_free_weights(ingot_cpu_weights *weights);

#endif
