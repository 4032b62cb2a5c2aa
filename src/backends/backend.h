/* What a backend implements. A new one is an ingot_backend_class and a row in backend.c. */
#ifndef INGOT_BACKENDS_BACKEND_H
#define INGOT_BACKENDS_BACKEND_H

#include "backends/control.h"
#include "backends/state_copy.h"
#include "base/file.h"
#include "base/pool.h"
#include "graph/packages.h"
#include "ingot/gpu.h"

/* The first member of each backend's own struct. */
struct ingot_backend {
    const struct ingot_backend_class *class;
    ingot_logger logger;
    ingot_pool *pool;        /* its threads on the host; may be NULL */
    uint32_t tensor_cores;   /* ingot_tensor_cores flags */
    bool is_fixed_point;     /* its device has only integers */
    bool writes_cache_apart; /* its matmuls cannot write to the KV cache */
    ingot_gate_keeper priorities;
    ingot_op_registry packages;
    void **libraries; /* that the packages came from */
    size_t library_count;
    size_t library_capacity;
};

/* A program's constants in the form that it runs on, as a context binary keeps them. */
typedef struct ingot_prepared_weights {
    uint64_t fingerprint; /* of all that decides that form, other than the constants' values */
    const ingot_string *blobs;
    size_t count;
} ingot_prepared_weights;

/* Where in a context binary a graph was loaded from. */
typedef struct ingot_origin {
    ingot_mapping file; /* empty for a graph that was built */
    int descriptor;
    size_t number; /* among the file's graphs and subgraphs */
} ingot_origin;

/* A context binary that is about to be written. */
typedef struct ingot_binary_parts {
    ingot_string description;  /* the header and the index */
    const ingot_string *blobs; /* each is to start at a multiple of 64 */
    size_t blob_count;
    void *const *programs; /* by the number of their origin */
    size_t program_count;
} ingot_binary_parts;

/* As a context's keys give them; -1 stands for one that was not given. */
typedef struct ingot_context_options {
    int64_t priority;
    const char *kernel_repository;
    int64_t hint;
    int64_t tunes;
    int64_t band;
} ingot_context_options;

typedef struct ingot_program_options {
    ingot_precision precision;
    ingot_activations activations;
    bool falls_back;
    const char *first_node; /* on the device; NULL for the graph's first */
} ingot_program_options;

static inline bool ingot_precision_has_halves(ingot_precision precision) {
    return precision == INGOT_PRECISION_FP16 || precision == INGOT_PRECISION_HYBRID;
}

/* All of it outlives the program. */
typedef struct ingot_program_source {
    void *context; /* the backend's own part of it */
    ingot_program_options options;
    ingot_graph *graph;
    ingot_node_list schedule;
    ingot_debug_callback debug;
    ingot_prepared_weights stored; /* used in place if the fingerprint fits */
    ingot_origin origin;
} ingot_program_source;

/* One execution's checked arguments. */
typedef struct ingot_arguments {
    int64_t *sizes; /* by formula; the backend fills in the late ones */
    void **data;    /* by tensor id, for inputs, states and outputs */
    ingot_control *control;

    /* Sets the `data` of an output whose shape is late, once that is known. */
    ingot_status (*place_output)(const ingot_tensor *output);
} ingot_arguments;

/* `create`, `open_context` and `prepare` fill zeroed memory of the sizes given here. What undoes
 * each is called after its failure too. */
typedef struct ingot_backend_class {
    ingot_backend_info info;
    size_t backend_bytes;
    size_t context_bytes;
    size_t program_bytes;
    uint32_t lacks_fusions;
    ingot_status (*create)(ingot_backend *backend, const ingot_config *configs);
    void (*destroy)(ingot_backend *backend);       /* optional */
    void (*take_packages)(ingot_backend *backend); /* optional; follows each registration */

    /* These five are for a device with its own memory and kernels, and come together. */
    ingot_status (*open_context)(ingot_backend *backend, const ingot_context_options *options,
                                 void *context);
    void (*close_context)(void *context);
    ingot_status (*lend)(void *context, void *data, size_t bytes, bool keeps_contents);
    ingot_status (*reclaim)(void *context, void *data, bool keeps_contents);
    ingot_status (*copy_state)(void *context, const ingot_state_copy *copy);

    /* Optional, together. The state is what a context binary keeps besides the graphs. */
    ingot_status (*save_state)(void *context, ingot_buffer *state);
    ingot_status (*load_state)(void *context, ingot_string state);

    /* Optional. Writes the context binary inside a file of the backend's own. */
    ingot_status (*wrap_binary)(void *context, const ingot_binary_parts *parts,
                                ingot_output_file *file);

    /* Optional. Writes what is to come before the context binary, in a multiple of 64 bytes. */
    ingot_status (*write_prefix)(const ingot_binary_parts *parts, ingot_output_file *file);

    ingot_status (*prepare)(ingot_backend *backend, const ingot_program_source *source,
                            void *program);
    void (*release)(void *program);

    /* Optional. Gives `stored` itself if the program runs on that. */
    ingot_prepared_weights (*weights)(const void *program);

    /* Optional. Sets aside what an execution with these sizes needs. */
    ingot_status (*reserve)(void *program, const int64_t *sizes);

    /* Follows `reserve`. A program runs one execution at a time. */
    ingot_status (*execute)(void *program, const ingot_arguments *arguments);
} ingot_backend_class;

#define INGOT_CUDA_STANDING "run on an H200, but for a16; otherwise compiled and emulated"

extern const ingot_backend_class ingot_cpu_backend;
extern const ingot_backend_class ingot_opencl_backend;
extern const ingot_backend_class ingot_cuda_backend;
extern const ingot_backend_class ingot_npu_backend;
extern const ingot_backend_class ingot_lowpower_backend;
extern const ingot_backend_class ingot_reference_backend;

#endif
