/* The host's side of one context on the device: its address space, its code and its job queue. One
 * thread at a time may use it. */
#ifndef INGOT_BACKENDS_NPU_DRIVER_DRIVER_H
#define INGOT_BACKENDS_NPU_DRIVER_DRIVER_H

#include "backends/control.h"
#include "backends/npu/code/code.h"
#include "backends/npu/driver/device.h"
#include "base/memory.h"
#include "ingot/npu.h"

/* A buffer object. Start from {0}. */
typedef struct ingot_npu_memory {
    ingot_pages pages; /* empty for an imported file */
    uint64_t address;
} ingot_npu_memory;

typedef struct ingot_npu_driver {
    int channel;
    int doorbell;
    ingot_pages queue_pages;
    ingot_npu_queue *queue;
    size_t cores;
    size_t columns;
    ingot_npu_power power; /* of the jobs to come */
    uint32_t poll_us;      /* before a wait for them sleeps */
    uint32_t jobs_submitted;
    ingot_npu_memory primary; /* jobs run in order, so they share one pair of preemption buffers */
    ingot_npu_memory secondary;
    ingot_npu_memory instructions; /* the array's control code */
    size_t last_number; /* of a buffer object; they go round, so a stale address tends to fault */
    bool is_mapped[INGOT_NPU_MAX_BUFFERS];
} ingot_npu_driver;

/* With `columns` it gets that many of the tile array, and no vector cores. The caller closes it
 * after a failure too. */
ingot_status ingot_npu_open(const ingot_npu_device *device, ingot_npu_band band, size_t columns,
                            ingot_npu_driver *self);
void ingot_npu_close(ingot_npu_driver *self);

extern const char *const ingot_npu_power_mode_names[]; /* ends with NULL */

/* For the jobs that are submitted from now on. */
void ingot_npu_set_power(ingot_npu_driver *driver, ingot_npu_power_mode mode);

/* The host may always write. The memory is zeroed, and takes room only once it is touched. */
ingot_status ingot_npu_allocate(ingot_npu_driver *self, size_t bytes, bool device_writes,
                                ingot_npu_memory *memory);

/* Replaces the memory, and forgets its contents, if it holds less than `bytes`. */
ingot_status ingot_npu_fit(ingot_npu_driver *self, size_t bytes, ingot_npu_memory *memory);

/* Lets the device read a file where it lies, so that all its users share one copy. */
ingot_status ingot_npu_import(ingot_npu_driver *self, int descriptor, size_t bytes,
                              ingot_npu_memory *memory);

/* No job may still use it. */
void ingot_npu_release(ingot_npu_driver *self, ingot_npu_memory *memory);

/* INGOT_UNSUPPORTED says that the device does not trust the code, or cannot run it. */
ingot_status ingot_npu_load_code(ingot_npu_driver *self, const ingot_npu_code *code,
                                 uint16_t *number);
void ingot_npu_unload_code(ingot_npu_driver *self, uint16_t number);

/* Writes a ring entry and rings the doorbell. A full ring gives INGOT_LIMIT and harms nothing. */
ingot_status ingot_npu_submit(ingot_npu_driver *self, uint64_t batch, uint32_t flags,
                              uint64_t tracking_id);

/* Until the fence reaches `value`. If `control`, which may be NULL, says to stop, this starts
 * aborting, and gives the control's status once the fence is reached. */
ingot_status ingot_npu_wait(ingot_npu_driver *self, const _Atomic uint64_t *fence, uint64_t value,
                            ingot_control *control);

/* Has the queued jobs skip their remaining tiles, or no longer. */
void ingot_npu_set_aborting(ingot_npu_driver *self, bool is_aborting);

#endif
