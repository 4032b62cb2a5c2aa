/* Narrowing the processors that graphs may run on, as a container does. */
#ifndef INGOT_TESTS_GRAPH_AFFINITY_H
#define INGOT_TESTS_GRAPH_AFFINITY_H

#include "support/check.h"

#include <sched.h>

/* Keeps the last `count` processors of this thread's mask, and returns the new mask. Skips the test
 * if there are fewer. */
cpu_set_t test_restrict_cpus(int count);

/* The cmocka teardown for a test that called it. */
int test_restore_cpus(void **state);

#endif
