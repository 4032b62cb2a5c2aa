/* What a pass works with. It visits the nodes in order and may replace any of them in `nodes`, drop
 * one by putting NULL there, or put a new one before it. */
#ifndef INGOT_PASSES_REWRITE_H
#define INGOT_PASSES_REWRITE_H

#include "graph/op.h"
#include "passes/passes.h"

/* One tensor's part in the nodes, as they were when the pass began. */
typedef struct ingot_tensor_uses {
    size_t readers;  /* an output counts its caller */
    size_t producer; /* an index into the nodes, or INGOT_NO_PRODUCER */
    size_t last_reader;
} ingot_tensor_uses;

#define INGOT_NO_PRODUCER SIZE_MAX

typedef struct ingot_rewrite {
    ingot_graph *graph;
    const ingot_pass_options *options;
    const ingot_node **nodes;
    const ingot_node **inserted; /* runs just before the node of the same index */
    size_t count;
    ingot_tensor_uses *uses; /* by tensor id */
    size_t tensor_count;     /* when the pass began */
    ingot_node_list *result; /* `nodes` go here when the pass ends */
} ingot_rewrite;

/* The node that makes `tensor`, or NULL. */
const ingot_node *ingot_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor);

/* The same, but only if one node alone reads `tensor`, so that fusing the two loses nothing. */
const ingot_node *ingot_private_producer(const ingot_rewrite *rewrite, const ingot_tensor *tensor);

/* The one node that reads `tensor`, if it is of `op`, or of any op for NULL, and has not been
 * replaced; else NULL. */
const ingot_node *ingot_sole_reader(const ingot_rewrite *rewrite, const ingot_tensor *tensor,
                                    const ingot_op *op);

/* Where a node was when the pass began. */
size_t ingot_place_of(const ingot_rewrite *rewrite, const ingot_node *node);

enum {
    INGOT_FUSION_REACH = 64 /* in nodes; it keeps the passes linear */
};

/* Nodes that are to become one, each after those whose results it reads. No other node reads what
 * passes between them. */
typedef struct ingot_cluster {
    const ingot_node *nodes[INGOT_MAX_MEMBERS];
    size_t count;
    size_t shared; /* this many of the first also stay where they are, for their other readers */
} ingot_cluster;

bool ingot_cluster_reads(const ingot_cluster *cluster, const ingot_tensor *tensor);
bool ingot_cluster_makes(const ingot_cluster *cluster, const ingot_tensor *tensor);

/* Whether all of it can run where its last node did: that is within reach, and nothing in between
 * reads its results or writes a state. */
bool ingot_cluster_can_wait(const ingot_rewrite *rewrite, const ingot_cluster *cluster);

typedef enum ingot_placement {
    INGOT_AT_FIRST,
    INGOT_AT_LAST,
} ingot_placement;

/* Replaces the cluster with one compound node. A compound node in it is replaced by its members. */
ingot_status ingot_fuse(ingot_rewrite *rewrite, const ingot_cluster *cluster, const ingot_op *op,
                        ingot_placement placement);

/* Puts a lasting copy of `node` and of its lists of tensors in `*place`. `name` comes from the
 * graph's arena, or is NULL if that ran out. */
ingot_status ingot_place_node(ingot_rewrite *rewrite, ingot_node node, const char *name,
                              const ingot_node **place);

/* Points `node` to a copy of it that has another input at `index`. */
ingot_status ingot_replace_input(ingot_rewrite *rewrite, size_t index, ingot_tensor *input,
                                 const ingot_node **node);

ingot_status ingot_remove_dead_nodes(ingot_rewrite *rewrite);
ingot_status ingot_simplify(ingot_rewrite *rewrite);
ingot_status ingot_recognize_expansions(ingot_rewrite *rewrite);
ingot_status ingot_keep_channels_last(ingot_rewrite *rewrite);
ingot_status ingot_compute_on_codes(ingot_rewrite *rewrite);
ingot_status ingot_fold_constants(ingot_rewrite *rewrite);
ingot_status ingot_merge_affine(ingot_rewrite *rewrite);
ingot_status ingot_fuse_attention(ingot_rewrite *rewrite);
ingot_status ingot_fuse_products(ingot_rewrite *rewrite);
ingot_status ingot_quantize_activations(ingot_rewrite *rewrite);
ingot_status ingot_fuse_glu(ingot_rewrite *rewrite);
ingot_status ingot_fuse_quantization(ingot_rewrite *rewrite);
ingot_status ingot_fuse_projections(ingot_rewrite *rewrite);
ingot_status ingot_fuse_mix(ingot_rewrite *rewrite);
ingot_status ingot_take_noted_ranges(ingot_rewrite *rewrite);
ingot_status ingot_decode_pooled_codes(ingot_rewrite *rewrite);
ingot_status ingot_convert_to_fixed_point(ingot_rewrite *rewrite);

#endif
