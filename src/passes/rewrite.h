/* What a pass works with. It visits the nodes in order and may replace any of them in `nodes`, drop
 * one by putting NULL there, or put a new one before it. */
#ifndef INGOT_PASSES_REWRITE_H
#define INGOT_PASSES_REWRITE_H

#include "graph/op.h"

/* One tensor's part in the nodes, as they were when the pass began. */
typedef struct ingot_tensor_uses {
    size_t readers;     /* an output counts its caller */
    size_t producer;    /* an index into the nodes, or INGOT_NO_PRODUCER */
    ingot_tensor *note; /* for the pass to use; starts as NULL */
} ingot_tensor_uses;

#define INGOT_NO_PRODUCER SIZE_MAX

typedef struct ingot_rewrite {
    ingot_graph *graph;
    const ingot_node **nodes;
    const ingot_node **inserted; /* runs just before the node of the same index */
    size_t count;
    ingot_tensor_uses *uses; /* by tensor id */
} ingot_rewrite;

/* The node that makes `tensor`, or NULL. */
const ingot_node *ingot_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor);

/* The same, but only if one node alone reads `tensor`, so that fusing the two loses nothing. */
const ingot_node *ingot_private_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor);

/* Puts a lasting copy of `node` in `*place`. `name` comes from the graph's arena, or is NULL if
 * that ran out. */
ingot_status ingot_place_node(ingot_rewrite *rewrite, ingot_node node, const char *name,
                              const ingot_node **place);

ingot_status ingot_remove_dead_nodes(ingot_rewrite *rewrite);
ingot_status ingot_quantize_activations(ingot_rewrite *rewrite);
ingot_status ingot_fuse_glu(ingot_rewrite *rewrite);
ingot_status ingot_fuse_quantization(ingot_rewrite *rewrite);

#endif
