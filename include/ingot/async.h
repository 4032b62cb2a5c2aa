/* Executing without waiting. Each context has one queue and one thread, which takes its jobs in
 * order. Freeing a graph or a context cancels its jobs and waits for them. */
#ifndef INGOT_ASYNC_H
#define INGOT_ASYNC_H

#include "ingot/graph.h"

typedef struct ingot_job ingot_job;

typedef struct ingot_submission {
    size_t struct_size;
    const ingot_binding *bindings; /* copied; their memory must last until the job is done */
    size_t count;

    /* From now; zero for none. A job that is out of time stops before its next step, or when its
     * turn comes, with INGOT_TIMED_OUT. */
    uint64_t timeout_ns;

    /* Optional. Runs once, on the context's thread, where ingot_last_error has a failure's cause
     * and ingot_graph_result has the outputs. It may submit jobs, but must not wait for any, nor
     * free the graph or the context. */
    void (*on_done)(void *user, ingot_status status);
    void *user;
} ingot_submission;

/* Gives INGOT_LIMIT while the queue is full. `job` may be NULL; otherwise free it, before the
 * context. */
INGOT_API ingot_status ingot_graph_submit(ingot_graph *graph, const ingot_submission *submission,
                                          ingot_job **job);

/* The job stops before its next step, with INGOT_CANCELLED, unless it ends first. The outputs are
 * then undefined, and the graph stays usable. */
INGOT_API void ingot_job_cancel(ingot_job *job);

/* Returns the job's status, once its callback has returned. */
INGOT_API ingot_status ingot_job_wait(ingot_job *job);

/* Does not stop it. */
INGOT_API void ingot_job_free(ingot_job *job);

#endif
