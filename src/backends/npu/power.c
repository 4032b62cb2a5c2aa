/* The performance interface: a mode is a setting for each job, which the device follows. */
#include "backends/npu/context.h"

const char *const ingot_npu_power_mode_names[] = {"high_performance", "burst",           "balanced",
                                                  "power_saver",      "low_power_saver", NULL};

static const struct {
    uint8_t core_percent; /* rounded up to whole cores */
    uint8_t rest_percent;
    uint16_t device_poll_us;
    uint32_t host_poll_us;
} modes[] = {
    /* A short job ends within the host's polling, even on a device that was asleep. */
    [INGOT_NPU_HIGH_PERFORMANCE] = {100, 0, 500, 100},
    [INGOT_NPU_BURST] = {100, 0, 50000, 100},
    [INGOT_NPU_BALANCED] = {100, 0, 0, 0},
    [INGOT_NPU_POWER_SAVER] = {50, 0, 0, 0},
    [INGOT_NPU_LOW_POWER_SAVER] = {1, 50, 0, 0},
};

void ingot_npu_set_power(ingot_npu_driver *driver, ingot_npu_power_mode mode) {
    driver->power = (ingot_npu_power){
        .cores = (uint8_t)ingot_ceil_div(driver->cores * modes[mode].core_percent, 100),
        .rest_percent = modes[mode].rest_percent,
        .poll_us = modes[mode].device_poll_us,
    };
    driver->poll_us = modes[mode].host_poll_us;
}

static ingot_status set_power_mode(ingot_backend *backend, ingot_npu_power_mode mode) {
    if (!ingot_npu_get_info(backend) || (unsigned)mode >= INGOT_COUNT(modes)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "expected an NPU backend and an ingot_npu_power_mode");
    }
    ((ingot_npu_host *)backend)->power_mode = mode;
    return INGOT_OK;
}

static ingot_npu_power_mode get_power_mode(const ingot_backend *backend) {
    return ingot_npu_get_info(backend) ? ((const ingot_npu_host *)backend)->power_mode
                                       : INGOT_NPU_HIGH_PERFORMANCE;
}

const ingot_npu_performance *ingot_npu_get_performance(const ingot_backend *backend) {
    static const ingot_npu_performance interface = {sizeof interface, set_power_mode,
                                                    get_power_mode};
    return ingot_npu_get_info(backend) ? &interface : NULL;
}
