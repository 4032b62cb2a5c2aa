#ifndef INGOT_CLI_NPU_ACTIONS_H
#define INGOT_CLI_NPU_ACTIONS_H

#include "backends/npu/driver/device.h"
#include "ingot/npu.h"

/* Zeros take the action's default. */
typedef struct npu_settings {
    bool json;
    int64_t count;
    double interval_ms;
    int band;
} npu_settings;

ingot_status npu_top(const npu_settings *settings);
ingot_status npu_ping(const npu_settings *settings);

#endif
