/* A context's commands as one stream of jobs. One batch buffer is written while the other runs. */
#ifndef INGOT_BACKENDS_NPU_DRIVER_STREAM_H
#define INGOT_BACKENDS_NPU_DRIVER_STREAM_H

#include "backends/npu/driver/driver.h"
#include "backends/npu/protocol/batch.h"

/* What the device writes for the driver. */
typedef struct ingot_npu_signals {
    _Atomic uint64_t fence; /* how many of the stream's jobs have ended */
    uint64_t timestamps[2];
} ingot_npu_signals;

typedef struct ingot_npu_stream {
    ingot_npu_driver *driver;
    ingot_npu_batch batch; /* being written */
    ingot_npu_memory buffers[2];
    ingot_npu_memory signal_memory;
    ingot_npu_signals *signals;
    ingot_npu_memory trace; /* optional; every job records there */
    uint64_t submitted;
    uint64_t tracking_id;
} ingot_npu_stream;

/* The caller closes it after a failure too, and before the driver. */
ingot_status ingot_npu_open_stream(ingot_npu_driver *driver, bool traces, ingot_npu_stream *self);
void ingot_npu_close_stream(ingot_npu_stream *self);

void ingot_npu_put_timestamp(ingot_npu_stream *self, size_t which);

/* Submits the batch, and starts the next once its buffer is free. */
ingot_status ingot_npu_flush(ingot_npu_stream *self, ingot_control *control);

/* Submits what there is, and waits for all of it. */
ingot_status ingot_npu_finish(ingot_npu_stream *self, ingot_control *control);

/* After a failure: drops the batch, and waits until the device has let go of the rest. The last
 * error stays as it is. */
void ingot_npu_abandon(ingot_npu_stream *self);

#endif
