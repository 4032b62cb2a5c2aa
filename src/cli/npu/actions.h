#ifndef INGOT_CLI_NPU_ACTIONS_H
#define INGOT_CLI_NPU_ACTIONS_H

#include "backends/npu/driver/device.h"
#include "ingot/npu.h"

#include <time.h>

/* Zeros take the action's default. */
typedef struct npu_settings {
    bool json;
    int64_t count;
    double interval_ms;
    int band;
} npu_settings;

ingot_status npu_top(const npu_settings *settings);
ingot_status npu_ping(const npu_settings *settings);

static inline void npu_pause(double milliseconds) {
    int64_t nanoseconds = (int64_t)(milliseconds * 1e6);
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
}

#endif
