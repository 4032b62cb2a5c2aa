#include "base/thread.h"

#include "base/clock.h"

#include <signal.h>
#include <time.h>

int ingot_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

void ingot_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds) {
    const uint64_t second = 1000000000;
    uint64_t end = ingot_clock_ns() + nanoseconds;
    struct timespec deadline = {(time_t)(end / second), (long)(end % second)};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}

void ingot_recursive_lock_init(pthread_mutex_t *lock) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}
