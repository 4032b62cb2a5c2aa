/* A graph together with what runs it. */
#ifndef INGOT_RUNTIME_RUNTIME_H
#define INGOT_RUNTIME_RUNTIME_H

#include "backends/backend.h"
#include "graph/subgraph.h"
#include "passes/passes.h"

/* One execution's memory for an input, a state or an output. */
typedef struct ingot_port {
    bool is_bound;
    size_t given_bytes; /* or INGOT_GRAPH_MEMORY, and then: */
    ingot_pages lent;
} ingot_port;

/* Mapped until its last user lets go. */
typedef struct ingot_shared_file {
    ingot_mapping mapping;
    int descriptor; /* through which a device maps it too */
    size_t users;
} ingot_shared_file;

void ingot_shared_file_release(ingot_shared_file *file); /* accepts NULL */

/* A graph's options have this if none were asked for, until it is finalized. */
#define INGOT_ACTIVATIONS_OPEN ((ingot_activations)(INGOT_ACTIVATIONS_A16 + 1))

/* Every public ingot_graph is the first member of one of these. */
typedef struct ingot_runnable {
    ingot_graph graph;
    ingot_context *context;
    struct ingot_runnable *next; /* in the context, or among its parent's subgraphs */
    struct ingot_runnable *subgraphs;
    ingot_subgraph as_subgraph;
    ingot_pass_options options;
    ingot_program_source source;
    void *program;             /* the backend's */
    ingot_shared_file *binary; /* that it was loaded from, if any */
    bool is_closing;           /* under the queue's lock: it takes no more jobs */

    pthread_mutex_t turn;    /* guards the program and what follows */
    int64_t *sizes;          /* by formula */
    void **data;             /* by tensor id */
    ingot_port *ports;       /* by tensor id */
    ingot_binding *bindings; /* room for a subgraph's */
    ingot_control *control;
    bool has_results;
} ingot_runnable;

/* The executions of ingot/async.h. */
typedef struct ingot_queue {
    pthread_mutex_t lock; /* guards the rest, and the jobs */
    pthread_cond_t changed;
    struct ingot_job *first; /* the one that is running, if any is */
    struct ingot_job *last;
    size_t length;
    size_t depth;
    bool has_thread;
    bool is_closing;
    pthread_t thread;
} ingot_queue;

struct ingot_context {
    ingot_backend *backend;
    void *own; /* the backend's part; may be NULL */
    ingot_runnable *graphs;
    ingot_priority priority;
    ingot_queue queue;
};

static inline ingot_runnable *ingot_runnable_of(const ingot_graph *graph) {
    return (ingot_runnable *)graph;
}

ingot_status ingot_check_finalized(const ingot_graph *graph);

/* Of a finalized graph; empty if its backend keeps none. */
ingot_prepared_weights ingot_weights_of(const ingot_graph *graph);

/* As ingot_graph_execute, under a control of the caller's that has not begun. */
ingot_status ingot_execute_under(ingot_control *control, ingot_graph *graph,
                                 const ingot_binding *bindings, size_t count);

/* The `run` of every ingot_subgraph. */
ingot_status ingot_run_subgraph(ingot_graph *graph);

void ingot_queue_init(ingot_queue *queue, size_t depth);

/* Cancels the jobs of a graph, or of all of them, and waits for them. */
void ingot_queue_drain(ingot_queue *queue, const ingot_graph *graph);
void ingot_queue_close(ingot_queue *queue);

#endif
