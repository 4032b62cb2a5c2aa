/* What a backend implements. A new one is an ingot_backend_class and a row in backend.c. */
#ifndef INGOT_BACKENDS_BACKEND_H
#define INGOT_BACKENDS_BACKEND_H

#include "backends/control.h"
#include "base/pool.h"
#include "graph/packages.h"
#include "ingot/cpu.h"

/* The first member of each backend's own struct. */
struct ingot_backend {
    const struct ingot_backend_class *class;
    ingot_logger logger;
    ingot_pool *pool; /* its threads on the host; may be NULL */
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

/* All of it outlives the program. */
typedef struct ingot_program_source {
    ingot_graph *graph;
    ingot_node_list schedule;
    ingot_debug_callback debug;
    ingot_prepared_weights stored; /* used in place if the fingerprint fits */
} ingot_program_source;

/* One execution's checked arguments. */
typedef struct ingot_arguments {
    int64_t *sizes; /* by formula; the backend fills in the late ones */
    void **data;    /* by tensor id, for inputs, states and outputs */
    ingot_control *control;

    /* Sets the `data` of an output whose shape is late, once that is known. */
    ingot_status (*place_output)(const ingot_tensor *output);
} ingot_arguments;

/* `create` and `prepare` fill zeroed memory of the sizes given here. `release` is
 * called on it after a failure too. */
typedef struct ingot_backend_class {
    ingot_backend_info info;
    size_t backend_bytes;
    size_t program_bytes;
    ingot_status (*create)(ingot_backend *backend, const ingot_config *configs);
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

extern const ingot_backend_class ingot_cpu_backend;
extern const ingot_backend_class ingot_reference_backend;

#endif
