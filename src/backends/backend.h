/* What a backend implements. A new one is an ingot_backend_class and a row in backend.c. */
#ifndef INGOT_BACKENDS_BACKEND_H
#define INGOT_BACKENDS_BACKEND_H

#include "graph/graph.h"

/* The first member of each backend's own struct. */
struct ingot_backend {
    const struct ingot_backend_class *class;
    ingot_logger logger;
};

/* One execution's checked arguments. */
typedef struct ingot_arguments {
    const int64_t *sizes; /* by formula */
    void *const *data;    /* by tensor id, for inputs, states and outputs */
} ingot_arguments;

/* `create` and `prepare` fill zeroed memory of the sizes given here. `destroy` and `release` are
 * called on it after a failure too. */
typedef struct ingot_backend_class {
    ingot_backend_info info;
    size_t backend_bytes;
    size_t program_bytes;
    ingot_status (*create)(ingot_backend *backend, const ingot_config *configs);
    void (*destroy)(ingot_backend *backend);

    /* The graph and the schedule outlive the program. */
    ingot_status (*prepare)(ingot_backend *backend, ingot_graph *graph,
                            const ingot_node_list *schedule, void *program);
    void (*release)(void *program);

    /* Sets aside what an execution with these sizes needs. */
    ingot_status (*reserve)(void *program, const int64_t *sizes);

    /* Follows `reserve`. A program runs one execution at a time. */
    ingot_status (*execute)(void *program, const ingot_arguments *arguments);
} ingot_backend_class;

extern const ingot_backend_class ingot_cpu_backend;
extern const ingot_backend_class ingot_reference_backend;

#endif
