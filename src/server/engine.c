#include "server/engine.h"

#include "base/clock.h"
#include "base/thread.h"

#include <string.h>

typedef struct job_queue {
    server_job *first;
    server_job *last;
} job_queue;

struct server_engine {
    server_state *server;
    pthread_t thread;
    job_queue stepping; /* the encoders' jobs, which take turns */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t has_news;
    job_queue inbox;
    bool must_stop;
};

static void push(job_queue *queue, server_job *job) {
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
}

static server_job *pop(job_queue *queue) {
    server_job *job = queue->first;
    queue->first = job->next;
    return job;
}

/* False once it must stop. */
static bool take_inbox(server_engine *engine, bool is_idle) {
    pthread_mutex_lock(&engine->lock);
    while (is_idle && !engine->inbox.first && !engine->must_stop) {
        pthread_cond_wait(&engine->has_news, &engine->lock);
    }
    job_queue arrived = engine->inbox;
    engine->inbox = (job_queue){0};
    const bool goes_on = !engine->must_stop;
    pthread_mutex_unlock(&engine->lock);

    while (arrived.first) {
        server_job *job = pop(&arrived);
        if (job->kind->submit) {
            job->kind->submit(job);
        } else {
            push(&engine->stepping, job);
        }
    }
    return goes_on;
}

static bool has_work(const server_model *model) {
    if (!model->scheduler) {
        return false;
    }
    const ingot_scheduler_counts counts = ingot_scheduler_count(model->scheduler);
    return counts.running + counts.waiting > 0;
}

/* Whether any has more to do. */
static bool step_language_models(server_state *server) {
    bool any_work = false;
    for (server_model *model = server->models; model < server->models + server->model_count;
         model++) {
        if (has_work(model)) {
            ingot_scheduler_step(model->scheduler); /* its requests report a failure */
            server_metrics_follow(&model->metrics, ingot_scheduler_count(model->scheduler));
            any_work |= has_work(model);
        }
    }
    return any_work;
}

/* One text at least, and then as long as the language models just took. */
static void step_encoders(server_engine *engine, uint64_t nanoseconds) {
    const uint64_t deadline = ingot_clock_ns() + nanoseconds;
    for (bool has_time = true; has_time && engine->stepping.first;
         has_time = ingot_clock_ns() < deadline) {
        server_job *job = pop(&engine->stepping);
        bool is_done = false;
        const ingot_status status = job->is_cancelled
                                        ? ingot_fail(INGOT_CANCELLED, "the request was cancelled")
                                        : job->kind->step(job, &is_done);
        if (is_done || status != INGOT_OK) {
            server_job_finish(job, status);
        } else {
            push(&engine->stepping, job);
        }
    }
}

static void *run(void *argument) {
    server_engine *engine = argument;
    bool is_generating = false;
    while (take_inbox(engine, !is_generating && !engine->stepping.first)) {
        const uint64_t start = ingot_clock_ns();
        is_generating = step_language_models(engine->server);
        step_encoders(engine, ingot_clock_ns() - start);
    }
    return NULL;
}

ingot_status server_engine_start(server_state *server) {
    server_engine *engine = ingot_alloc(1, sizeof *engine);
    if (!engine) {
        return ingot_fail_memory();
    }
    *engine = (server_engine){server, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER};
    const int error = ingot_thread_start(&engine->thread, run, engine);
    if (error != 0) {
        ingot_free(engine);
        return ingot_fail(INGOT_IO_ERROR, "cannot start a thread: %s", strerror(error));
    }
    server->engine = engine;
    return INGOT_OK;
}

void server_engine_stop(server_engine *engine) {
    if (!engine) {
        return;
    }
    pthread_mutex_lock(&engine->lock);
    engine->must_stop = true;
    pthread_cond_signal(&engine->has_news);
    pthread_mutex_unlock(&engine->lock);
    pthread_join(engine->thread, NULL);
    ingot_free(engine);
}

ingot_status server_engine_submit(server_engine *engine, server_job *job) {
    server_model *model = job->model;
    pthread_mutex_lock(&engine->lock);
    const ingot_status status =
        model->places_taken + job->places <= model->places
            ? server_job_open(job)
            : ingot_fail(INGOT_LIMIT,
                         "the queue is full, with %zu of %zu places taken; try again later",
                         (size_t)model->places_taken, model->places);
    if (status == INGOT_OK) {
        model->places_taken += job->places;
        push(&engine->inbox, job);
        pthread_cond_signal(&engine->has_news);
    }
    pthread_mutex_unlock(&engine->lock);
    return status;
}
