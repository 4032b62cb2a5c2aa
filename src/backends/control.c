#include "backends/control.h"

#include "base/clock.h"
#include "base/status.h"

enum {
    PAUSE_NS = 2000000 /* how soon a paused execution notices that it is to stop */
};

void ingot_gate_keeper_init(ingot_gate_keeper *keeper) {
    pthread_mutex_init(&keeper->lock, NULL);
    pthread_cond_init(&keeper->one_ended, NULL);
}

void ingot_gate_keeper_destroy(ingot_gate_keeper *keeper) {
    pthread_cond_destroy(&keeper->one_ended);
    pthread_mutex_destroy(&keeper->lock);
}

void ingot_control_begin(ingot_control *control, ingot_gate_keeper *keeper,
                         ingot_priority priority) {
    control->keeper = keeper;
    control->level = (size_t)(priority - INGOT_PRIORITY_LOW);
    keeper->running[control->level]++;
}

void ingot_control_end(ingot_control *control) {
    ingot_gate_keeper *keeper = control->keeper;
    pthread_mutex_lock(&keeper->lock);
    keeper->running[control->level]--;
    pthread_cond_broadcast(&keeper->one_ended);
    pthread_mutex_unlock(&keeper->lock);
}

static bool must_yield(const ingot_control *control) {
    bool outranked = false;
    for (size_t level = control->level + 1; level < INGOT_PRIORITY_COUNT; level++) {
        outranked |= control->keeper->running[level] > 0;
    }
    return outranked;
}

ingot_status ingot_control_check(ingot_control *control) {
    while (true) {
        if (control->is_cancelled) {
            return ingot_fail(INGOT_CANCELLED, "the execution was cancelled");
        }
        if (control->deadline_ns != 0 && ingot_clock_ns() > control->deadline_ns) {
            return ingot_fail(INGOT_TIMED_OUT, "the execution ran out of time");
        }
        if (!must_yield(control)) {
            return INGOT_OK;
        }
        pthread_mutex_lock(&control->keeper->lock);
        if (must_yield(control)) {
            ingot_wait_at_most(&control->keeper->one_ended, &control->keeper->lock, PAUSE_NS);
        }
        pthread_mutex_unlock(&control->keeper->lock);
    }
}
