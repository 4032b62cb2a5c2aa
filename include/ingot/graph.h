/* Building and running graphs: backend, context, graph, tensors and nodes, finalize, execute.
 * examples/graph.c is a whole program, and ingot/ops.h has a function for each op.
 *
 * Building needs no checks: a graph remembers its first failure, later calls on it do nothing and
 * return NULL, and ingot_graph_finalize reports it. */
#ifndef INGOT_GRAPH_H
#define INGOT_GRAPH_H

#include "ingot/core.h"

/* ---- Backends and contexts ---- */

typedef struct ingot_backend ingot_backend;
typedef struct ingot_context ingot_context;

enum {
    /* pointer: an ingot_logger, copied. Every backend takes it; cpu.h and gpu.h have the others. */
    INGOT_BACKEND_LOGGER = 0x100,
};

typedef struct ingot_backend_info {
    const char *name;
    const char *summary;
    ingot_version version; /* of the backend's own options */
} ingot_backend_info;

/* The backends of this library, by index; NULL after the last. */
INGOT_API const ingot_backend_info *ingot_backend_list(size_t index);

/* `name` is one from the list; NULL and "auto" choose the CPU. */
INGOT_API ingot_status ingot_backend_create(const char *name, const ingot_config *configs,
                                            ingot_backend **backend);
INGOT_API void ingot_backend_free(ingot_backend *backend);
INGOT_API const ingot_backend_info *ingot_backend_get_info(const ingot_backend *backend);

enum {
    /* integer: an ingot_priority. */
    INGOT_CONTEXT_PRIORITY = 0x180,
    /* integer: how many executions of ingot/async.h may wait, from 1 to 65536. The default is 64.
     */
    INGOT_CONTEXT_QUEUE_DEPTH = 0x181,
};

/* Among the contexts of one backend, an execution pauses between two steps for as long as one of a
 * higher priority is running. */
typedef enum ingot_priority {
    INGOT_PRIORITY_LOW = -1,
    INGOT_PRIORITY_NORMAL = 0,
    INGOT_PRIORITY_HIGH = 1,
} ingot_priority;

/* A context owns graphs, and frees those that are left when it is freed. Separate contexts may be
 * used on separate threads, with one backend or several. */
INGOT_API ingot_status ingot_context_create(ingot_backend *backend, const ingot_config *configs,
                                            ingot_context **context);
INGOT_API void ingot_context_free(ingot_context *context);

/* A device with its own memory copies each state there and back for every execution, unless the
 * state's memory is lent to the context. Until it is reclaimed, bind it only as one state, from its
 * start, and neither read nor write it. Without `keeps_contents` they are undefined afterwards. On
 * the CPU these do nothing. */
INGOT_API ingot_status ingot_context_lend(ingot_context *context, void *data, size_t bytes,
                                          bool keeps_contents);
INGOT_API ingot_status ingot_context_reclaim(ingot_context *context, void *data,
                                             bool keeps_contents);

/* Copy `bytes` out of and into a state's memory, at `offset` from `data`, wherever it lies while it
 * is lent. This is how a state is saved and rolled back. No execution may be using it. */
INGOT_API ingot_status ingot_context_read_state(ingot_context *context, const void *data,
                                                size_t offset, void *copy, size_t bytes);
INGOT_API ingot_status ingot_context_write_state(ingot_context *context, void *data, size_t offset,
                                                 const void *copy, size_t bytes);

/* ---- Graphs ---- */

/* One thread at a time may build a context's graphs. Once finalized, graphs may be executed from
 * any threads; executions of one graph take turns. */
typedef struct ingot_graph ingot_graph;

enum {
    /* integer: an ingot_activations. The default is A8, or on FP4 tensor cores A4 if a weight has
     * an `input_scale`. */
    INGOT_GRAPH_ACTIVATIONS = 0x200,
    /* integer: 0 keeps every op a step of its own, for comparison. The default is 1. */
    INGOT_GRAPH_FUSE = 0x201,
    /* integer: the ingot_fusion flags to leave out, for measuring what each gains. */
    INGOT_GRAPH_SKIP_FUSIONS = 0x202,
    /* integer: an ingot_precision. */
    INGOT_GRAPH_PRECISION = 0x203,
    /* integer: 0 refuses a graph with nodes that the backend would leave to the CPU. The default,
     * 1, names them in a warning. */
    INGOT_GRAPH_FALLBACK = 0x204,
};

/* What a GPU makes of a graph's internal floats. Inputs, outputs and states keep their types, and
 * the CPU always computes as for USER. */
typedef enum ingot_precision {
    INGOT_PRECISION_USER = 0,   /* nothing is converted, but for what tensor cores multiply */
    INGOT_PRECISION_FP32 = 1,   /* floats, also where the model has halves */
    INGOT_PRECISION_FP16 = 2,   /* halves, with short stretches of a product summed in halves */
    INGOT_PRECISION_HYBRID = 3, /* halves, with all sums in floats */
} ingot_precision;

/* On the CPU, no fusion changes a result of the ops of ingot/ops.h. With those of
 * ingot/tensor_ops.h, the rounding may differ. */
typedef enum ingot_fusion {
    INGOT_FUSION_GLU = 1,       /* gate, up and their activation in one matmul */
    INGOT_FUSION_QUANTIZE = 2,  /* activations quantized by their producer */
    INGOT_FUSION_MERGE = 4,     /* matmuls of one input, such as Q, K and V, in one step */
    INGOT_FUSION_WRITE_OUT = 8, /* what follows a matmul or a convolution, such as a residual */
    INGOT_FUSION_PATTERNS = 16, /* LayerNorm, GELU and attention, found in their expansions */
    INGOT_FUSION_LAYOUT = 32,   /* images stay channels-last between convolutions */
    INGOT_FUSION_INTEGER = 64,  /* products of dequantized tensors are computed in integers */
} ingot_fusion;

/* The form of activations that meet block-quantized weights. On tensor cores, any but F32 also has
 * the inputs of F16, BF16 and FP8 weights rounded to such a type, unless the precision is FP32. */
typedef enum ingot_activations {
    INGOT_ACTIVATIONS_A8 = 0, /* int8, with a scale for each group of at most 128 */
    INGOT_ACTIVATIONS_F32 = 1,
    /* NVFP4 where the weights are NVFP4, and int8 elsewhere. The global scale is the largest
     * `input_scale` of the weights that read a tensor; if one has none, each token gets its own. */
    INGOT_ACTIVATIONS_A4 = 2,
    INGOT_ACTIVATIONS_A16 = 3, /* BF16 where the weights are NVFP4, and int8 elsewhere */
} ingot_activations;

/* The types that a device's tensor cores multiply, as flags. */
typedef enum ingot_tensor_cores {
    INGOT_CORES_INT8 = 1,
    INGOT_CORES_F16 = 2,
    INGOT_CORES_BF16 = 4,
    INGOT_CORES_FP8 = 8,
    INGOT_CORES_NVFP4 = 16,
    INGOT_CORES_WARP_GROUPS = 32, /* no type: four warps may share an instruction, as on Hopper */
} ingot_tensor_cores;

INGOT_API ingot_status ingot_graph_create(ingot_context *context, const char *name,
                                          const ingot_config *configs, ingot_graph **graph);
INGOT_API void ingot_graph_free(ingot_graph *graph);

/* NULL if the context has no graph of that name. */
INGOT_API ingot_graph *ingot_context_find_graph(const ingot_context *context, const char *name);

/* The context's graphs in the order of their creation; NULL after the last. */
INGOT_API ingot_graph *ingot_context_graph(const ingot_context *context, size_t index);
INGOT_API const char *ingot_graph_name(const ingot_graph *graph);

/* A branch or a loop's body, for one node of `parent`, which finalizes and frees it. */
INGOT_API ingot_status ingot_graph_create_subgraph(ingot_graph *parent, const char *name,
                                                   ingot_graph **subgraph);

/* The graph's first failure, which becomes the last error again, or INGOT_OK. */
INGOT_API ingot_status ingot_graph_status(const ingot_graph *graph);

/* ---- Shapes ---- */

/* A size: a plain number below 2^48, or a formula over one graph's symbols. Formulas are kept in a
 * normal form, so == tells whether two are the same polynomial. */
typedef int64_t ingot_dim;

enum {
    INGOT_MAX_RANK = 8
};

typedef struct ingot_shape {
    size_t rank;
    ingot_dim dims[INGOT_MAX_RANK]; /* outermost first */
} ingot_shape;

/* INGOT_SHAPE(tokens, 576) */
#define INGOT_SHAPE(...)                                                                           \
    ((ingot_shape){sizeof((ingot_dim[]){__VA_ARGS__}) / sizeof(ingot_dim), {__VA_ARGS__}})

/* A size that each execution takes from the shape of an input or a state, where it must appear by
 * itself. With a `max`, memory is laid out at finalize and larger values are refused; with zero,
 * memory grows as needed. No two symbols share a name. */
INGOT_API ingot_dim ingot_graph_symbol(ingot_graph *graph, const char *name, int64_t max);

/* To subtract, add a product with -1. Division rounds down. An execution is refused if it makes a
 * tensor's dimension negative, or a dividend whose quotient is no polynomial. */
INGOT_API ingot_dim ingot_dim_add(ingot_graph *graph, ingot_dim a, ingot_dim b);
INGOT_API ingot_dim ingot_dim_mul(ingot_graph *graph, ingot_dim a, ingot_dim b);
INGOT_API ingot_dim ingot_dim_div(ingot_graph *graph, ingot_dim dividend, int64_t divisor);

/* ---- Tensors ---- */

/* Dense and row-major. A tensor lives as long as its graph. */
typedef struct ingot_tensor ingot_tensor;

/* Data that the caller supplies to each execution, of any type but a block format. */
INGOT_API ingot_tensor *ingot_graph_input(ingot_graph *graph, const char *name, ingot_type type,
                                          ingot_shape shape);

/* F32, F16, Q8_0 or I32 data that the graph changes in place, such as a KV cache or a recurrent
 * state. The memory is the caller's, so copying it is a snapshot and binding the copy is a
 * rollback. An op that writes a state returns its new version, and older versions can no longer be
 * read. */
INGOT_API ingot_tensor *ingot_graph_state(ingot_graph *graph, const char *name, ingot_type type,
                                          ingot_shape shape);

/* Makes a value a result, and returns the tensor to bind for it. */
INGOT_API ingot_tensor *ingot_graph_output(ingot_tensor *value, const char *name);

typedef enum ingot_granularity {
    INGOT_UNSCALED = 0,
    INGOT_PER_TENSOR = 1,
    INGOT_PER_AXIS = 2,  /* one scale for each index along `axis`, which must be 0 */
    INGOT_PER_BLOCK = 3, /* of `block_size` along `axis`; only the passes make these */
} ingot_granularity;

/* real value = element * scale */
typedef struct ingot_encoding {
    ingot_granularity granularity;
    size_t axis;
    size_t block_size;   /* the last block may be short */
    const float *scales; /* copied; NULL where they are computed at run time */
} ingot_encoding;

typedef enum ingot_storage {
    INGOT_COPY_DATA = 0,
    INGOT_BORROW_DATA = 1, /* it outlives the graph */
    /* Borrowed from a read-only mapping of a file. Once the backend has its own form of the data,
     * it lets the system take those pages back. */
    INGOT_MAPPED_DATA = 2,
} ingot_storage;

typedef struct ingot_constant_desc {
    size_t struct_size;
    const char *name;
    ingot_type type;
    ingot_shape shape; /* plain numbers; a row holds whole blocks */
    const void *data;  /* needs no alignment */
    size_t bytes;
    ingot_storage storage;
    ingot_encoding encoding;
    float input_scale; /* the global scale of NVFP4 activations that meet it; zero for none */
} ingot_constant_desc;

/* Ops read a constant of F16, BF16 or a block format as F32. */
INGOT_API ingot_tensor *ingot_graph_constant(ingot_graph *graph, const ingot_constant_desc *desc);

/* An input, a state or an output, by name; NULL if there is none. */
INGOT_API ingot_tensor *ingot_graph_find_tensor(const ingot_graph *graph, const char *name);

/* In the order of their declaration; NULL after the last. */
INGOT_API ingot_tensor *ingot_graph_input_at(const ingot_graph *graph, size_t index);
INGOT_API ingot_tensor *ingot_graph_output_at(const ingot_graph *graph, size_t index);

/* Whether a size is a plain number. */
static inline bool ingot_dim_is_number(ingot_dim dim) {
    return dim < (ingot_dim)1 << 62;
}

/* For NULL they give "", F32 and rank 0. */
INGOT_API const char *ingot_tensor_name(const ingot_tensor *tensor);
INGOT_API ingot_type ingot_tensor_type(const ingot_tensor *tensor);
INGOT_API ingot_shape ingot_tensor_shape(const ingot_tensor *tensor);

/* ---- Nodes ---- */

typedef enum ingot_attribute_kind {
    INGOT_ATTRIBUTE_INTEGER = 1,
    INGOT_ATTRIBUTE_REAL = 2,
    INGOT_ATTRIBUTE_SHAPE = 3,
    INGOT_ATTRIBUTE_SIZES = 4, /* in `integers`: numbers or formulas, of either sign */
    INGOT_ATTRIBUTE_INTEGERS = 5,
    INGOT_ATTRIBUTE_REALS = 6,
    INGOT_ATTRIBUTE_TEXT = 7,
    INGOT_ATTRIBUTE_GRAPH = 8,
} ingot_attribute_kind;

typedef struct ingot_integers {
    const int64_t *items;
    size_t count;
} ingot_integers;

typedef struct ingot_reals {
    const float *items;
    size_t count;
} ingot_reals;

typedef struct ingot_attribute {
    const char *name;
    ingot_attribute_kind kind;
    union {
        int64_t integer;
        double real;
        const ingot_shape *shape;
        ingot_integers integers;
        ingot_reals reals;
        const char *text;
        ingot_graph *graph;
    } value;
} ingot_attribute;

typedef struct ingot_node_desc {
    size_t struct_size;
    const char *op;   /* its function's name without "ingot_", or a package's "domain.name" */
    const char *name; /* NULL makes one from the scope and the op */
    ingot_tensor *const *inputs;
    size_t input_count;
    const ingot_attribute *attributes;
    size_t attribute_count;
} ingot_node_desc;

/* Checks the node, infers its outputs and puts them in `outputs`. Copies all of `desc`. */
INGOT_API ingot_status ingot_graph_add_node(ingot_graph *graph, const ingot_node_desc *desc,
                                            ingot_tensor **outputs, size_t output_count);

/* Later nodes without a name are called "<scope>/<op>_<number>" in errors and logs. */
INGOT_API void ingot_graph_set_scope(ingot_graph *graph, const char *scope);

/* ---- Running ---- */

/* Optimizes the graph, packs its weights and plans its memory. It cannot be changed afterwards. */
INGOT_API ingot_status ingot_graph_finalize(ingot_graph *graph);

typedef struct ingot_node_info {
    const char *name; /* of a fused node: its sources' names, joined by '+' */
    const char *op;
} ingot_node_info;

/* What a finalized graph runs, in order; NULL after the last. */
INGOT_API const ingot_node_info *ingot_graph_node(const ingot_graph *graph, size_t index);

/* The caller's memory for an input, a state or an output. What is written overlaps nothing else. */
typedef struct ingot_binding {
    const ingot_tensor *tensor;
    void *data;        /* aligned for the element type */
    size_t bytes;      /* at least the tensor's size */
    ingot_shape shape; /* needed only for an input or a state whose shape has symbols */
} ingot_binding;

/* As the `bytes` of an output: the graph supplies the memory. See ingot_graph_result. */
#define INGOT_GRAPH_MEMORY SIZE_MAX

/* The shape that `tensor` has under these bindings, for sizing an output. Reads only the shapes.
 * Gives INGOT_UNSUPPORTED if the shape depends on the data, as a list of detections does. */
INGOT_API ingot_status ingot_graph_resolve_shape(ingot_graph *graph, const ingot_binding *bindings,
                                                 size_t count, const ingot_tensor *tensor,
                                                 ingot_shape *shape);

/* Needs one binding for each input, state and output. If an index turns out to be out of range, the
 * outputs are undefined and a state may be partly written; the graph stays usable. */
INGOT_API ingot_status ingot_graph_execute(ingot_graph *graph, const ingot_binding *bindings,
                                           size_t count);

/* An output of the latest execution, which must have succeeded: its shape, its size and where it
 * is. Memory that the graph supplied is valid until the next execution. */
INGOT_API ingot_status ingot_graph_result(ingot_graph *graph, const ingot_tensor *output,
                                          ingot_binding *result);

#endif
