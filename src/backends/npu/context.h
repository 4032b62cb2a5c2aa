/* The NPU backend's own part of a backend and of a context. */
#ifndef INGOT_BACKENDS_NPU_CONTEXT_H
#define INGOT_BACKENDS_NPU_CONTEXT_H

#include "backends/cpu/device.h"
#include "backends/npu/array/store.h"
#include "backends/npu/driver/stream.h"

typedef struct ingot_npu_host {
    ingot_cpu_device cpu; /* packs the weights, and runs what falls back */
    ingot_npu_device device;
    ingot_npu_info info;
    ingot_isa isa; /* of the kernels that it compiles in */
    ingot_npu_target target;
    size_t columns; /* that each context takes of the tile array */
    _Atomic ingot_npu_power_mode power_mode;
} ingot_npu_host;

/* A state that lives in a buffer object, in place of the caller's memory. */
typedef struct ingot_npu_loan {
    void *data;
    size_t bytes;
    ingot_npu_memory memory;
} ingot_npu_loan;

typedef struct ingot_npu_context {
    ingot_npu_host *host;
    pthread_mutex_t lock; /* guards the rest; recursive, for subgraphs */
    ingot_npu_driver driver;
    ingot_npu_stream stream;
    ingot_array_store store;
    ingot_npu_loan *loans;
    size_t loan_count;
    size_t loan_capacity;
} ingot_npu_context;

static inline const ingot_logger *ingot_npu_logger(const ingot_npu_context *context) {
    return &context->host->cpu.base.logger;
}

#endif
