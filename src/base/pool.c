#include "base/pool.h"

#include "base/clock.h"
#include "base/cpu_budget.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/thread.h"

#include <stdatomic.h>
#include <string.h>

enum {
    /* Waking a sleeper costs more than many steps of a decode, so an idle worker first polls for
     * about as long as the gap between two tokens. */
    POLL_NS = 1000000
};

typedef struct worker {
    ingot_pool *pool;
    pthread_t handle;
    size_t share_end;        /* of its stretch of the job's tasks */
    atomic_size_t unclaimed; /* how many of those are left, counting back from the end */
    char padding[128];       /* keeps the counter off the cache lines of the next worker's */
} worker;

/* Each thread starts on its own stretch of the tasks, so neighbouring tasks, and the memory that
 * they stream, stay on one core. Then it helps the others.
 *
 * A job waits for its tasks, never for the workers, so one that the system has set aside holds
 * nothing up unless it has claimed a task. */
struct ingot_pool {
    ingot_task task; /* these two and the shares are stable while any task is unfinished */
    void *job;
    atomic_size_t jobs_begun;
    atomic_size_t unfinished;
    atomic_size_t sleepers;
    atomic_bool stopping;
    _Atomic uint64_t poll_ns;

    pthread_mutex_t turn; /* held by the caller whose job is running */
    pthread_mutex_t sleep_lock;
    pthread_cond_t wake;
    atomic_size_t threads;
    worker workers[]; /* [0] stands for the caller */
};

static void run_unclaimed(ingot_pool *pool, size_t thread) {
    size_t threads = atomic_load(&pool->threads);
    for (size_t i = 0; i < threads; i++) {
        worker *owner = &pool->workers[(thread + i) % threads];
        size_t done = 0;
        size_t left = atomic_load(&owner->unclaimed);
        while (left > 0) {
            if (atomic_compare_exchange_weak(&owner->unclaimed, &left, left - 1)) {
                pool->task(pool->job, owner->share_end - left, thread);
                left--;
                done++;
            }
        }
        if (done > 0) {
            atomic_fetch_sub(&pool->unfinished, done);
        }
    }
}

static bool has_news(ingot_pool *pool, size_t jobs_seen) {
    return atomic_load(&pool->jobs_begun) != jobs_seen || atomic_load(&pool->stopping);
}

static void sleep_until_news(ingot_pool *pool, size_t jobs_seen) {
    pthread_mutex_lock(&pool->sleep_lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (!has_news(pool, jobs_seen)) {
        pthread_cond_wait(&pool->wake, &pool->sleep_lock);
    }
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->sleep_lock);
}

static void wake_sleepers(ingot_pool *pool) {
    if (atomic_load(&pool->sleepers) > 0) {
        pthread_mutex_lock(&pool->sleep_lock);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->sleep_lock);
    }
}

static void await_news(ingot_pool *pool, size_t jobs_seen) {
    uint64_t deadline = ingot_clock_ns() + pool->poll_ns;
    for (size_t polls = 1; !has_news(pool, jobs_seen); polls++) {
        if (polls % INGOT_POLLS_PER_YIELD == 0 && ingot_clock_ns() > deadline) {
            sleep_until_news(pool, jobs_seen);
            return;
        }
        ingot_relax(polls);
    }
}

static void *work(void *argument) {
    worker *self = argument;
    ingot_pool *pool = self->pool;
    while (!atomic_load(&pool->stopping)) {
        size_t jobs_seen = atomic_load(&pool->jobs_begun);
        run_unclaimed(pool, (size_t)(self - pool->workers));
        await_news(pool, jobs_seen);
    }
    return NULL;
}

static void share_out(ingot_pool *pool, size_t count) {
    size_t threads = pool->threads;
    size_t end = 0;
    for (size_t i = 0; i < threads; i++) {
        size_t share = (count - end) / (threads - i);
        end += share;
        pool->workers[i].share_end = end;
        atomic_store(&pool->workers[i].unclaimed, share);
    }
}

void ingot_pool_run(ingot_pool *pool, ingot_task task, void *job, size_t count) {
    if (count == 1) {
        task(job, 0, 0);
        return;
    }
    pthread_mutex_lock(&pool->turn);
    pool->task = task;
    pool->job = job;
    atomic_store(&pool->unfinished, count);
    share_out(pool, count);
    atomic_fetch_add(&pool->jobs_begun, 1);
    wake_sleepers(pool);
    run_unclaimed(pool, 0);
    for (size_t polls = 1; atomic_load(&pool->unfinished) > 0; polls++) {
        ingot_relax(polls);
    }
    pthread_mutex_unlock(&pool->turn);
}

/* Returns an errno value. `pool->threads` counts those that did start. */
static int start_workers(ingot_pool *pool, size_t threads) {
    int error = 0;
    while (pool->threads < threads && error == 0) {
        worker *next = &pool->workers[pool->threads];
        next->pool = pool;
        error = ingot_thread_start(&next->handle, work, next);
        pool->threads += error == 0;
    }
    return error;
}

ingot_status ingot_pool_create(size_t threads, ingot_pool **created) {
    if (threads > INGOT_MAX_THREADS) {
        return ingot_fail(INGOT_LIMIT, "%zu threads exceed the limit of %d", threads,
                          INGOT_MAX_THREADS);
    }
    if (threads == 0) {
        threads = ingot_min(ingot_cpu_budget_read("").threads, INGOT_MAX_THREADS);
    }
    ingot_pool *pool = ingot_alloc(1, sizeof *pool + threads * sizeof(worker));
    if (!pool) {
        return ingot_fail_memory();
    }
    pthread_mutex_init(&pool->turn, NULL);
    pthread_mutex_init(&pool->sleep_lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pool->threads = 1;
    pool->poll_ns = POLL_NS;
    int error = start_workers(pool, threads);
    if (error != 0) {
        ingot_pool_free(pool);
        return ingot_fail(INGOT_IO_ERROR, "cannot start %zu threads: %s", threads, strerror(error));
    }
    *created = pool;
    return INGOT_OK;
}

void ingot_pool_free(ingot_pool *pool) {
    if (!pool) {
        return;
    }
    atomic_store(&pool->stopping, true);
    wake_sleepers(pool);
    for (size_t i = 1; i < pool->threads; i++) {
        pthread_join(pool->workers[i].handle, NULL);
    }
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->sleep_lock);
    pthread_mutex_destroy(&pool->turn);
    ingot_free(pool);
}

size_t ingot_pool_threads(const ingot_pool *pool) {
    return pool->threads;
}

void ingot_pool_set_polling(ingot_pool *pool, uint64_t nanoseconds) {
    pool->poll_ns = nanoseconds;
}
