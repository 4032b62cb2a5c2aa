/* Running a model's graph on all samples, a few nodes at a time. Only those nodes' weights are in
 * memory, with the values that later nodes read. */
#ifndef INGOT_QUANTIZE_REPLAY_H
#define INGOT_QUANTIZE_REPLAY_H

#include "graph/graph.h"
#include "llm/builder.h"

/* Sequences of one length, each from position zero. */
typedef struct ingot_samples {
    int32_t *tokens; /* [count, length] */
    size_t count;
    size_t length;
} ingot_samples;

typedef struct ingot_replay ingot_replay;

/* Borrows its arguments. The caller frees `replay` after a failure too. */
ingot_status ingot_replay_create(const ingot_checkpoint *checkpoint, ingot_context *context,
                                 const ingot_samples *samples, ingot_replay **replay);
void ingot_replay_free(ingot_replay *replay);

/* As it was built; it is never finalized. */
const ingot_graph *ingot_replay_graph(const ingot_replay *replay);

/* Runs those of the graph's nodes before `end` that have not run. `proceed` is asked before each
 * sample, and its failure ends the run. */
ingot_status ingot_replay_run_to(ingot_replay *replay, size_t end,
                                 ingot_status (*proceed)(void *user), void *user);

/* The elements, of all samples, of a tensor that the next node reads. NULL for a constant. */
const void *ingot_replay_values(const ingot_replay *replay, const ingot_tensor *tensor,
                                size_t *count);

#endif
