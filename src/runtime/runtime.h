/* A graph together with what runs it. */
#ifndef INGOT_RUNTIME_RUNTIME_H
#define INGOT_RUNTIME_RUNTIME_H

#include "backends/backend.h"
#include "passes/passes.h"

#include <pthread.h>

/* Every public ingot_graph is the first member of one of these. */
typedef struct ingot_runnable {
    ingot_graph graph;
    ingot_context *context;
    struct ingot_runnable *next; /* in the context */
    ingot_pass_options options;
    ingot_node_list schedule;
    void *program; /* the backend's */

    pthread_mutex_t turn; /* guards the program and what follows */
    int64_t *sizes;       /* by formula */
    void **data;          /* by tensor id */
    bool *is_bound;       /* by tensor id */
} ingot_runnable;

struct ingot_context {
    ingot_backend *backend;
    ingot_runnable *graphs;
};

static inline ingot_runnable *ingot_runnable_of(const ingot_graph *graph) {
    return (ingot_runnable *)graph;
}

#endif
