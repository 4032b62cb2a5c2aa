#ifndef INGOT_BASE_THREAD_H
#define INGOT_BASE_THREAD_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>

/* As pthread_create, for a thread that takes none of the program's signals. */
int ingot_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

void ingot_recursive_lock_init(pthread_mutex_t *lock);

/* As pthread_cond_wait, for at most this long. */
void ingot_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds);

enum {
    INGOT_POLLS_PER_YIELD = 128
};

/* Between two polls. Now and then it yields, in case the awaited thread needs this processor. */
static inline void ingot_relax(size_t polls) {
    if (polls % INGOT_POLLS_PER_YIELD == 0) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
