#ifndef INGOT_BASE_THREAD_H
#define INGOT_BASE_THREAD_H

#include <pthread.h>
#include <stdint.h>

/* As pthread_create, for a thread that takes none of the program's signals. */
int ingot_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* As pthread_cond_wait, for at most this long. */
void ingot_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t nanoseconds);

#endif
