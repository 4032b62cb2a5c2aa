#include "ingot/async.h"

#include "base/clock.h"
#include "base/config.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

struct ingot_job {
    ingot_queue *queue;
    ingot_graph *graph;
    ingot_submission submission;
    ingot_control control;
    ingot_job *next;
    bool is_held; /* by the caller; whoever lets go last frees it */
    bool is_done;
    ingot_status status;
    char error[INGOT_MAX_ERROR_BYTES];
    ingot_binding bindings[];
};

void ingot_queue_init(ingot_queue *queue, size_t depth) {
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->depth = depth;
}

static void run_job(ingot_job *job) {
    job->status =
        ingot_execute_under(&job->control, job->graph, job->bindings, job->submission.count);
    if (job->status != INGOT_OK) {
        snprintf(job->error, sizeof job->error, "%s", ingot_last_error());
    }
    if (job->submission.on_done) {
        job->submission.on_done(job->submission.user, job->status);
    }
}

static void *serve(void *argument) {
    ingot_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->is_closing) {
        ingot_job *job = queue->first;
        if (!job) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        pthread_mutex_unlock(&queue->lock);
        run_job(job);
        pthread_mutex_lock(&queue->lock);
        queue->first = job->next;
        queue->length--;
        job->is_done = true;
        if (!job->is_held) {
            ingot_free(job);
        }
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static ingot_status enqueue(ingot_queue *queue, ingot_job *job) {
    if (queue->is_closing || ingot_runnable_of(job->graph)->is_closing) {
        return ingot_fail(INGOT_CANCELLED, "the graph is being freed");
    }
    if (queue->length > queue->depth) { /* the one that is running does not wait */
        return ingot_fail(INGOT_LIMIT, "the context's queue of %zu is full", queue->depth);
    }
    int error = queue->has_thread ? 0 : ingot_thread_start(&queue->thread, serve, queue);
    if (error != 0) {
        return ingot_fail(INGOT_IO_ERROR, "cannot start a thread: %s", strerror(error));
    }
    queue->has_thread = true;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->length++;
    pthread_cond_broadcast(&queue->changed);
    return INGOT_OK;
}

ingot_status ingot_graph_submit(ingot_graph *graph, const ingot_submission *submission,
                                ingot_job **job) {
    ingot_submission own;
    if (job) {
        *job = NULL;
    }
    INGOT_TRY(ingot_check_finalized(graph));
    INGOT_TRY(ingot_struct_read(submission, &own, sizeof own, "ingot_submission"));
    if (own.count > graph->bound_by_name.count || (own.count > 0 && !own.bindings)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %zu bindings", graph->bound_by_name.count);
    }
    ingot_job *created = ingot_alloc(1, sizeof *created + own.count * sizeof *own.bindings);
    if (!created) {
        return ingot_fail_memory();
    }
    ingot_queue *queue = &ingot_runnable_of(graph)->context->queue;
    *created = (ingot_job){queue, graph, own, .is_held = job != NULL};
    for (size_t i = 0; i < own.count; i++) {
        created->bindings[i] = own.bindings[i];
    }
    if (own.timeout_ns != 0 && own.timeout_ns <= INT64_MAX) {
        created->control.deadline_ns = ingot_clock_ns() + own.timeout_ns;
    }
    pthread_mutex_lock(&queue->lock);
    ingot_status status = enqueue(queue, created);
    if (status != INGOT_OK) {
        ingot_free(created);
    } else if (job) {
        *job = created;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

void ingot_job_cancel(ingot_job *job) {
    job->control.is_cancelled = true;
}

ingot_status ingot_job_wait(ingot_job *job) {
    pthread_mutex_lock(&job->queue->lock);
    while (!job->is_done) {
        pthread_cond_wait(&job->queue->changed, &job->queue->lock);
    }
    pthread_mutex_unlock(&job->queue->lock);
    return job->status == INGOT_OK ? INGOT_OK : ingot_fail(job->status, "%s", job->error);
}

void ingot_job_free(ingot_job *job) {
    if (!job) {
        return;
    }
    ingot_queue *queue = job->queue;
    pthread_mutex_lock(&queue->lock);
    job->is_held = false;
    if (job->is_done) {
        ingot_free(job);
    }
    pthread_mutex_unlock(&queue->lock);
}

/* Returns whether there were any. */
static bool cancel_jobs(ingot_queue *queue, const ingot_graph *graph) {
    bool found = false;
    for (ingot_job *job = queue->first; job; job = job->next) {
        if (!graph || job->graph == graph) {
            ingot_job_cancel(job);
            found = true;
        }
    }
    return found;
}

void ingot_queue_drain(ingot_queue *queue, const ingot_graph *graph) {
    pthread_mutex_lock(&queue->lock);
    ingot_runnable_of(graph)->is_closing = true;
    while (cancel_jobs(queue, graph)) {
        pthread_cond_wait(&queue->changed, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
}

void ingot_queue_close(ingot_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    cancel_jobs(queue, NULL);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread) {
        pthread_join(queue->thread, NULL);
    }
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
}
