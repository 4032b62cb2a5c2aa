/* The page that the scheduler shares with one context's worker process.
 *
 * The scheduler gives the worker turns on the cores. A turn ends when the queue stays empty, or
 * when the worker is asked to yield. The worker runs foreign code, so nothing that it writes here
 * can do more than mislabel its own context. */
#ifndef INGOT_NPUD_CONTROL_H
#define INGOT_NPUD_CONTROL_H

#include "backends/npu/protocol/messages.h"

typedef struct npud_core_report {
    _Alignas(64) _Atomic uint64_t command; /* the address of the one under way, or zero */
    _Atomic uint32_t type;
    _Atomic uint32_t tag;
    char kernel[24];
    _Atomic uint64_t commands_done;
    _Atomic uint64_t tiles;
    _Atomic uint64_t dma_bytes;
} npud_core_report;

typedef struct npud_control {
    _Atomic uint32_t turns_given;
    _Atomic uint32_t must_yield;

    _Atomic uint32_t turns_ended; /* the worker's, as is all that follows */
    _Atomic uint32_t job;
    _Atomic uint64_t busy_since_ns; /* zero between jobs */
    _Atomic uint64_t busy_ns;
    _Atomic uint64_t jobs;
    _Atomic uint64_t preemptions;
    _Atomic uint64_t mapped_bytes;

    _Atomic uint32_t failed_core; /* from 1 */
    char cause[448];
    npud_core_report cores[INGOT_NPU_MAX_CORES];
} npud_control;

/* For a counter with one writer. */
static inline void npud_count(_Atomic uint64_t *counter, uint64_t amount) {
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

#endif
