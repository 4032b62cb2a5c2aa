/* cmocka's assertions belong to the main thread, so tasks only keep records. */
#include "support/graph_affinity.h"

#include "base/cpu_budget.h"
#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MOST_TASKS = 1000,
    MOST_THREADS = 7,
    PATIENCE_SECONDS = 120 /* turns a hang into a failure */
};

static ingot_pool *create(size_t threads) {
    ingot_pool *pool;
    assert_ok(ingot_pool_create(threads, &pool));
    return pool;
}

typedef struct tally {
    size_t threads;
    atomic_int runs[MOST_TASKS];
    atomic_bool busy[MOST_THREADS];
    atomic_bool wrong;
} tally;

static void count_run(void *job, size_t index, size_t thread) {
    tally *self = job;
    if (index >= MOST_TASKS || thread >= self->threads ||
        atomic_exchange(&self->busy[thread], true)) {
        self->wrong = true;
        return;
    }
    if (index % 64 == 63) {
        sched_yield(); /* lets the others in, even on one processor */
    }
    self->runs[index]++;
    self->busy[thread] = false;
}

static bool runs_each_task_once(ingot_pool *pool, size_t count) {
    tally job = {.threads = ingot_pool_threads(pool)};
    ingot_pool_run(pool, count_run, &job, count);
    for (size_t i = 0; i < MOST_TASKS; i++) {
        if (job.runs[i] != (i < count)) {
            return false;
        }
    }
    return !job.wrong;
}

static void every_task_runs_exactly_once(void **state) {
    (void)state;
    const size_t thread_counts[] = {1, 2, 3, MOST_THREADS};
    for (size_t i = 0; i < INGOT_COUNT(thread_counts); i++) {
        ingot_pool *pool = create(thread_counts[i]);
        assert_int_equal(ingot_pool_threads(pool), thread_counts[i]);
        for (size_t count = 0; count <= MOST_TASKS; count += 1 + count / 16) {
            require(runs_each_task_once(pool, count), "%zu tasks on %zu threads", count,
                    thread_counts[i]);
        }
        ingot_pool_free(pool);
    }
}

typedef struct meeting {
    pthread_barrier_t barrier;
    cpu_set_t affinities[MOST_THREADS];
    sigset_t blocked_signals[MOST_THREADS];
} meeting;

static void attend(void *job, size_t index, size_t thread) {
    (void)index;
    meeting *self = job;
    sched_getaffinity(0, sizeof(cpu_set_t), &self->affinities[thread]);
    pthread_sigmask(SIG_BLOCK, NULL, &self->blocked_signals[thread]);
    pthread_barrier_wait(&self->barrier);
}

/* Returns only once every thread of the pool is in a task at the same time. */
static void meet(ingot_pool *pool, meeting *job) {
    size_t threads = ingot_pool_threads(pool);
    *job = (meeting){0};
    assert_int_equal(pthread_barrier_init(&job->barrier, NULL, (unsigned)threads), 0);
    ingot_pool_run(pool, attend, job, threads);
    pthread_barrier_destroy(&job->barrier);
    for (size_t thread = 0; thread < threads; thread++) {
        require(CPU_COUNT(&job->affinities[thread]) > 0, "thread %zu ran no task", thread);
    }
}

/* Workers poll for a millisecond, so the pauses find them awake, dozing off and asleep. */
static void sleeping_workers_wake_for_a_job_and_for_the_end(void **state) {
    (void)state;
    ingot_pool *pool = create(3);
    for (useconds_t pause = 0; pause < 4000; pause += 100) {
        meeting job;
        meet(pool, &job);
        usleep(pause);
    }
    ingot_pool_free(pool);
}

static void workers_take_no_signals(void **state) {
    (void)state;
    ingot_pool *pool = create(2);
    meeting job;
    meet(pool, &job);
    assert_false(sigismember(&job.blocked_signals[0], SIGUSR1));
    assert_true(sigismember(&job.blocked_signals[1], SIGUSR1));
    assert_true(sigismember(&job.blocked_signals[1], SIGINT));
    ingot_pool_free(pool);
}

static void workers_stay_within_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t mask = test_restrict_cpus(1);
    ingot_pool *chosen = create(0);
    assert_int_equal(ingot_pool_threads(chosen), 1);
    ingot_pool_free(chosen);

    ingot_pool *overridden = create(3);
    meeting job;
    meet(overridden, &job);
    for (size_t thread = 0; thread < 3; thread++) {
        assert_true(CPU_EQUAL(&job.affinities[thread], &mask));
    }
    ingot_pool_free(overridden);
}

/* Returns the pool if all went well. */
static void *run_many_jobs(void *pool) {
    for (size_t count = 0; count < 100; count++) {
        if (!runs_each_task_once(pool, count)) {
            return NULL;
        }
    }
    return pool;
}

static void several_callers_take_turns(void **state) {
    (void)state;
    ingot_pool *pool = create(2);
    pthread_t callers[3];
    for (size_t i = 0; i < INGOT_COUNT(callers); i++) {
        assert_int_equal(pthread_create(&callers[i], NULL, run_many_jobs, pool), 0);
    }
    for (size_t i = 0; i < INGOT_COUNT(callers); i++) {
        void *result;
        pthread_join(callers[i], &result);
        assert_non_null(result);
    }
    ingot_pool_free(pool);
}

static void the_thread_count_has_a_default_and_a_limit(void **state) {
    (void)state;
    ingot_pool *pool = create(0);
    assert_int_equal(ingot_pool_threads(pool), ingot_cpu_budget_read("").threads);
    ingot_pool_free(pool);
    ingot_pool_free(NULL);
    assert_fails(ingot_pool_create(INGOT_MAX_THREADS + 1, &pool), INGOT_LIMIT, "1025 threads");
}

enum {
    SHARERS = 3,
    SHARE = 10
};

typedef struct first_tasks {
    pthread_barrier_t all_have_one;
    bool started[SHARERS];
    size_t indices[SHARERS];
} first_tasks;

static void note_first_task(void *job, size_t index, size_t thread) {
    first_tasks *self = job;
    if (!self->started[thread]) {
        self->started[thread] = true;
        self->indices[thread] = index;
        pthread_barrier_wait(&self->all_have_one);
    }
}

static void each_thread_starts_on_its_own_share(void **state) {
    (void)state;
    ingot_pool *pool = create(SHARERS);
    first_tasks job = {0};
    assert_int_equal(pthread_barrier_init(&job.all_have_one, NULL, SHARERS), 0);
    ingot_pool_run(pool, note_first_task, &job, SHARERS * SHARE);
    pthread_barrier_destroy(&job.all_have_one);
    for (size_t thread = 0; thread < SHARERS; thread++) {
        assert_int_equal(job.indices[thread], thread * SHARE);
    }
    ingot_pool_free(pool);
}

typedef struct held_job {
    size_t held_task;
    atomic_size_t finished;
} held_job;

static void finish_last_if_held(void *job, size_t index, size_t thread) {
    (void)thread;
    held_job *self = job;
    while (index == self->held_task && self->finished < SHARERS * SHARE - 1) {
        sched_yield();
    }
    self->finished++;
}

/* The first task of a share waits for all other tasks, so other threads must take the rest of it.
 */
static void the_others_finish_the_share_of_a_slow_thread(void **state) {
    (void)state;
    ingot_pool *pool = create(SHARERS);
    for (size_t slow = 0; slow < SHARERS; slow++) {
        held_job job = {.held_task = slow * SHARE};
        ingot_pool_run(pool, finish_last_if_held, &job, SHARERS * SHARE);
        assert_int_equal(job.finished, SHARERS * SHARE);
    }
    ingot_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_exactly_once),
        cmocka_unit_test(sleeping_workers_wake_for_a_job_and_for_the_end),
        cmocka_unit_test(workers_take_no_signals),
        cmocka_unit_test_teardown(workers_stay_within_the_affinity_mask, test_restore_cpus),
        cmocka_unit_test(several_callers_take_turns),
        cmocka_unit_test(the_thread_count_has_a_default_and_a_limit),
        cmocka_unit_test(each_thread_starts_on_its_own_share),
        cmocka_unit_test(the_others_finish_the_share_of_a_slow_thread),
    };
    alarm(PATIENCE_SECONDS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
