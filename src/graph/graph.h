/* The graph as it was built. Nodes never change: passes make new ones and list them elsewhere. */
#ifndef INGOT_GRAPH_GRAPH_H
#define INGOT_GRAPH_GRAPH_H

#include "base/file.h"
#include "base/lazy_rows.h"
#include "graph/dims.h"

enum {
    INGOT_MAX_OPERANDS = 1024, /* a node's inputs, its outputs, and its attributes */
    INGOT_MAX_NESTING = 16,    /* of subgraphs */
    INGOT_MAX_MEMBERS = 16     /* of a compound node */
};

typedef enum ingot_tensor_kind {
    INGOT_TENSOR_INTERNAL,
    INGOT_TENSOR_CONSTANT,
    INGOT_TENSOR_INPUT,
    INGOT_TENSOR_OUTPUT,
    INGOT_TENSOR_STATE, /* as bound; its later versions are internal */
} ingot_tensor_kind;

typedef struct ingot_interval {
    float low;
    float high;
    bool is_known;
} ingot_interval;

struct ingot_tensor {
    ingot_graph *graph;
    size_t id; /* its index in graph->tensors */
    const char *name;
    ingot_tensor_kind kind;
    ingot_type type;
    ingot_shape shape;
    ingot_encoding encoding;

    const void *data; /* of a constant */
    size_t bytes;
    ingot_storage storage;
    ingot_lazy_rows lazy; /* in place of `data`, while only matmuls read it, as their weight */

    const ingot_dim *formulas; /* of a short list of sizes: its elements, before any execution */
    bool is_intermediate;      /* made by an importer on the way to one of the model's values */

    const struct ingot_node *source; /* while a pass rebuilds the nodes: the one that makes it */

    float global_scale; /* of NVFP4 activations, or of those that meet this constant; may be zero */

    ingot_interval range; /* as a note_range has it; only the fixed-point passes set this */

    ingot_tensor *state;  /* of every version of a state: the first, whose memory they share */
    ingot_tensor *latest; /* of a state's first version */
};

typedef struct ingot_node {
    ingot_node_info info;
    const struct ingot_op *op;
    ingot_tensor **inputs;
    ingot_tensor **outputs;
    const ingot_attribute *attributes; /* in the op's order */
    size_t input_count;
    size_t output_count;
    size_t attribute_count;
    size_t first_measured; /* the symbols that it sets, as indices of formulas */
    size_t measured_count;

    /* A compound node means these plain nodes, in this order. Its inputs and outputs are theirs,
     * less the tensors that pass between them. */
    const struct ingot_node *const *members;
    size_t member_count;

    const char *obstacle; /* why the fixed-point pass has left it as it was; NULL elsewhere */
} ingot_node;

/* A plain node counts as its own one member. */
static inline size_t ingot_member_count(const ingot_node *node) {
    return node->members ? node->member_count : 1;
}

static inline const ingot_node *ingot_member(const ingot_node *node, size_t index) {
    return node->members ? node->members[index] : node;
}

/* In an order that can be run. Start from {0}; free `items`. */
typedef struct ingot_node_list {
    const ingot_node **items;
    size_t count;
    size_t capacity;
} ingot_node_list;

ingot_status ingot_node_list_append(ingot_node_list *list, const ingot_node *node);

typedef struct ingot_tensor_list {
    ingot_tensor **items;
    size_t count;
    size_t capacity;
} ingot_tensor_list;

ingot_status ingot_tensor_list_append(ingot_tensor_list *list, ingot_tensor *tensor);

struct ingot_graph {
    const char *name;
    ingot_arena arena; /* tensors, nodes, names and copied data */
    ingot_dims dims;
    ingot_tensor **tensors;
    size_t tensor_count;
    size_t tensor_capacity;
    ingot_string_map bound_by_name; /* inputs, states and outputs */
    ingot_tensor_list inputs;
    ingot_tensor_list outputs;
    ingot_node_list nodes;
    const struct ingot_op_registry *packages;
    struct ingot_subgraph *as_subgraph; /* NULL unless it is one */
    ingot_mapping *files;               /* that its constants lie in; it unmaps them */
    size_t file_count;
    size_t file_capacity;

    /* How the building calls behave. Importers and passes change these. */
    const char *scope;
    const char *node_name;    /* if set, the name of every node that is given none */
    ingot_node_list *emitted; /* takes new nodes in place of `nodes` */
    bool is_observed;         /* by a debug callback */
    bool folds;               /* a small result that is already known needs no node */
    bool defers_checks;       /* sizes that might be equal are compared at each execution */

    bool is_sealed; /* a subgraph, from when a node takes it until its parent finalizes it */
    bool finalized;
    ingot_status status; /* the first failure while building */
    char error[INGOT_MAX_ERROR_BYTES];
};

void ingot_graph_release(ingot_graph *graph);

/* Maps a file for as long as the graph lives. */
ingot_status ingot_graph_map_file(ingot_graph *graph, const char *path, ingot_mapping *mapping);

/* Each building call starts with the first of these and passes its status through the second. */
ingot_status ingot_graph_check_open(ingot_graph *graph);
ingot_status ingot_graph_record(ingot_graph *graph, ingot_status status);

/* Adds a copy of `prototype` and of its name. */
ingot_status ingot_graph_new_tensor(ingot_graph *graph, const ingot_tensor *prototype,
                                    ingot_tensor **created);

/* Checks its numbers now, and has each execution check its formulas. */
ingot_status ingot_graph_check_shape(ingot_graph *graph, const ingot_shape *shape);

/* The product of all but the last `skipped` dimensions. */
ingot_status ingot_shape_product(ingot_graph *graph, const ingot_shape *shape, size_t skipped,
                                 ingot_dim *product);

static inline ingot_dim ingot_last_dim(const ingot_tensor *tensor) {
    return tensor->shape.dims[tensor->shape.rank - 1];
}

static inline bool ingot_tensor_is_bound(const ingot_tensor *tensor) {
    return tensor->kind != INGOT_TENSOR_INTERNAL && tensor->kind != INGOT_TENSOR_CONSTANT;
}

/* The group size of quantized activations; zero for any other tensor. */
static inline size_t ingot_tensor_group(const ingot_tensor *tensor) {
    return tensor->encoding.granularity == INGOT_PER_BLOCK ? tensor->encoding.block_size : 0;
}

/* Its elements under one execution's sizes, which has been checked not to overflow. */
size_t ingot_tensor_elements(const ingot_tensor *tensor, const int64_t *values);

/* The type that ops read: F32 for a constant of any real type, and for quantized activations. */
ingot_type ingot_operand_type(const ingot_tensor *tensor);

bool ingot_tensor_is_late(const ingot_tensor *tensor);

/* False if its size varies. */
bool ingot_tensor_count(const ingot_tensor *tensor, size_t *count);

bool ingot_shape_equal(const ingot_shape *a, const ingot_shape *b);

/* A constant as ops read it: aligned, and for a real type as scaled floats. */
ingot_status ingot_constant_decode(const ingot_tensor *constant, void *elements);

/* As ingot_graph_constant. If `lazy` is set, it outlives the graph and replaces the `data` of a
 * constant that is not empty and has a real type. */
ingot_tensor *ingot_graph_lazy_constant(ingot_graph *graph, const ingot_constant_desc *desc,
                                        ingot_lazy_rows lazy);

/* A constant of rank 0. */
ingot_tensor *ingot_graph_scalar(ingot_graph *graph, ingot_type type, double number);

/* Makes all of a lazy constant's bytes in the arena; another's are already at `data`. */
ingot_status ingot_constant_bytes(const ingot_tensor *constant, ingot_arena *arena,
                                  const void **data);

#endif
