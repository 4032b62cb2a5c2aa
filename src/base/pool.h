/* A pool of threads that share out the tasks of one job at a time. */
#ifndef INGOT_BASE_POOL_H
#define INGOT_BASE_POOL_H

#include "base/status.h"

enum {
    INGOT_MAX_THREADS = 1024
};

typedef struct ingot_pool ingot_pool;

/* `threads` counts the caller; zero takes the process's CPU budget. Workers inherit the caller's
 * affinity, are not pinned within it, and take no signals. */
ingot_status ingot_pool_create(size_t threads, ingot_pool **created);
void ingot_pool_free(ingot_pool *pool);
size_t ingot_pool_threads(const ingot_pool *pool);

/* How long an idle worker stays awake for the next job. */
void ingot_pool_set_polling(ingot_pool *pool, uint64_t nanoseconds);

/* `thread` is below the thread count, and no two of a job's running tasks share it. */
typedef void (*ingot_task)(void *job, size_t index, size_t thread);

/* Runs tasks [0, count) and returns when all have ended. Callers on several threads take turns. */
void ingot_pool_run(ingot_pool *pool, ingot_task task, void *job, size_t count);

#endif
