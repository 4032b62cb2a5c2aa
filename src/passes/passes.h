/* From a graph as it was built to the nodes that run. */
#ifndef INGOT_PASSES_PASSES_H
#define INGOT_PASSES_PASSES_H

#include "graph/graph.h"

enum {
    INGOT_ALL_FUSIONS = 2 * INGOT_FUSION_INTEGER - 1
};

typedef struct ingot_pass_options {
    ingot_activations activations;
    uint32_t fusions;        /* ingot_fusion flags */
    uint32_t tensor_cores;   /* ingot_tensor_cores flags */
    bool keeps_floats;       /* the inputs of float weights are not rounded for those */
    bool is_fixed_point;     /* the device has only integers */
    bool writes_cache_apart; /* no projection is fused with a write to the KV cache */
} ingot_pass_options;

/* Fills an empty `schedule`, which the caller frees after a failure too. New nodes and tensors are
 * added to the graph's arena; graph->nodes stays as it was. */
ingot_status ingot_run_passes(ingot_graph *graph, const ingot_pass_options *options,
                              ingot_node_list *schedule);

#endif
