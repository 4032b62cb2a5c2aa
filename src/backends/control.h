/* What can stop or pause an execution between two steps. */
#ifndef INGOT_BACKENDS_CONTROL_H
#define INGOT_BACKENDS_CONTROL_H

#include "base/thread.h"
#include "ingot/graph.h"

#include <stdatomic.h>

enum {
    INGOT_PRIORITY_COUNT = INGOT_PRIORITY_HIGH - INGOT_PRIORITY_LOW + 1
};

/* One backend's running executions. */
typedef struct ingot_gate_keeper {
    atomic_size_t running[INGOT_PRIORITY_COUNT]; /* from the lowest priority */
    pthread_mutex_t lock;
    pthread_cond_t one_ended;
} ingot_gate_keeper;

void ingot_gate_keeper_init(ingot_gate_keeper *keeper);
void ingot_gate_keeper_destroy(ingot_gate_keeper *keeper);

typedef struct ingot_control {
    atomic_bool is_cancelled;
    uint64_t deadline_ns; /* on ingot_clock_ns; zero for none */
    ingot_gate_keeper *keeper;
    size_t level;
} ingot_control;

void ingot_control_begin(ingot_control *control, ingot_gate_keeper *keeper,
                         ingot_priority priority);
void ingot_control_end(ingot_control *control);

/* Waits while an execution of a higher priority runs, and fails if this one is to stop. */
ingot_status ingot_control_check(ingot_control *control);

#endif
