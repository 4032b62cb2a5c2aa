#include "backends/npu/driver/stream.h"

#include <stdio.h>

enum {
    BATCH_BYTES = 16 << 20,
    TRACE_BYTES = 16 << 20
};

static void begin_batch(ingot_npu_stream *self) {
    const ingot_pages *pages = &self->buffers[self->submitted % 2].pages;
    self->batch = ingot_npu_begin_batch(pages->data, pages->size - sizeof(ingot_npu_signal));
    if (self->trace.address != 0) {
        ingot_npu_put_signal(&self->batch, INGOT_NPU_TRACE, self->trace.address, TRACE_BYTES);
    }
}

static bool is_empty(const ingot_npu_stream *self) {
    return self->batch.size == sizeof(ingot_npu_batch_header) +
                                   (self->trace.address != 0 ? sizeof(ingot_npu_signal) : 0);
}

ingot_status ingot_npu_open_stream(ingot_npu_driver *driver, bool traces, ingot_npu_stream *self) {
    *self = (ingot_npu_stream){.driver = driver};
    for (size_t i = 0; i < INGOT_COUNT(self->buffers); i++) {
        INGOT_TRY(ingot_npu_allocate(driver, BATCH_BYTES, false, &self->buffers[i]));
    }
    INGOT_TRY(ingot_npu_allocate(driver, sizeof *self->signals, true, &self->signal_memory));
    INGOT_TRY(traces ? ingot_npu_allocate(driver, TRACE_BYTES, true, &self->trace) : INGOT_OK);
    self->signals = (ingot_npu_signals *)self->signal_memory.pages.data;
    begin_batch(self);
    return INGOT_OK;
}

void ingot_npu_close_stream(ingot_npu_stream *self) {
    for (size_t i = 0; i < INGOT_COUNT(self->buffers); i++) {
        ingot_npu_release(self->driver, &self->buffers[i]);
    }
    ingot_npu_release(self->driver, &self->signal_memory);
    ingot_npu_release(self->driver, &self->trace);
}

void ingot_npu_put_timestamp(ingot_npu_stream *self, size_t which) {
    uint64_t offset = offsetof(ingot_npu_signals, timestamps) + which * sizeof(uint64_t);
    ingot_npu_put_signal(&self->batch, INGOT_NPU_TIMESTAMP, self->signal_memory.address + offset,
                         0);
}

ingot_status ingot_npu_flush(ingot_npu_stream *self, ingot_control *control) {
    if (self->batch.overflows) {
        return ingot_fail(INGOT_LIMIT, "the commands outgrow the batch buffer");
    }
    self->batch.capacity += sizeof(ingot_npu_signal); /* kept for this */
    ingot_npu_put_signal(&self->batch, INGOT_NPU_FENCE, self->signal_memory.address,
                         self->submitted + 1);
    INGOT_TRY(ingot_npu_submit(self->driver, self->buffers[self->submitted % 2].address, 0,
                               self->tracking_id));
    self->submitted++;
    INGOT_TRY(ingot_npu_wait(self->driver, &self->signals->fence, self->submitted - 1, control));
    begin_batch(self);
    return INGOT_OK;
}

ingot_status ingot_npu_finish(ingot_npu_stream *self, ingot_control *control) {
    INGOT_TRY(is_empty(self) ? INGOT_OK : ingot_npu_flush(self, control));
    return ingot_npu_wait(self->driver, &self->signals->fence, self->submitted, control);
}

void ingot_npu_abandon(ingot_npu_stream *self) {
    char cause[INGOT_MAX_ERROR_BYTES];
    snprintf(cause, sizeof cause, "%s", ingot_last_error());
    ingot_npu_set_aborting(self->driver, true);
    ingot_npu_wait(self->driver, &self->signals->fence, self->submitted, NULL);
    ingot_npu_set_aborting(self->driver, false);
    self->driver->queue->kernel_fault = 0;
    begin_batch(self);
    ingot_error_set("%s", cause);
}
