#include "backends/npu/protocol/batch.h"

#include <string.h>

static void resize(ingot_npu_batch *batch, size_t size) {
    const ingot_npu_batch_header header = {INGOT_NPU_BATCH_MAGIC, (uint32_t)size};
    memcpy(batch->data, &header, sizeof header);
    batch->size = size;
}

ingot_npu_batch ingot_npu_begin_batch(void *data, size_t capacity) {
    ingot_npu_batch batch = {data, .capacity = capacity};
    resize(&batch, sizeof(ingot_npu_batch_header));
    return batch;
}

void ingot_npu_put_command(ingot_npu_batch *batch, const ingot_npu_command_header *header) {
    batch->overflows |= header->bytes > batch->capacity - batch->size;
    if (!batch->overflows) {
        memcpy(batch->data + batch->size, header, header->bytes);
        resize(batch, batch->size + header->bytes);
    }
}

void ingot_npu_put_barrier(ingot_npu_batch *batch) {
    const ingot_npu_signal barrier = {.header = {INGOT_NPU_BARRIER, sizeof(uint64_t)}};
    ingot_npu_put_command(batch, &barrier.header);
}

void ingot_npu_put_signal(ingot_npu_batch *batch, ingot_npu_command_type type, uint64_t address,
                          uint64_t value) {
    const ingot_npu_signal signal = {{type, sizeof signal}, .address = address, .value = value};
    ingot_npu_put_command(batch, &signal.header);
}

static void remove_axis(ingot_npu_dma *dma, size_t index) {
    dma->rank--;
    memmove(&dma->axes[index], &dma->axes[index + 1], (dma->rank - index) * sizeof *dma->axes);
}

static bool continues(const ingot_npu_dma_axis *outer, ingot_npu_dma_axis inner) {
    return (uint64_t)outer->stride == (uint64_t)inner.stride * inner.count &&
           outer->cmx_stride == (uint64_t)inner.cmx_stride * inner.count;
}

/* Returns false if there are no two to join. */
static bool join_axes(ingot_npu_dma *dma) {
    for (size_t i = dma->rank; i-- > 0;) {
        if (continues(&dma->axes[i], (ingot_npu_dma_axis){dma->run, 1, 1})) {
            dma->run *= dma->axes[i].count;
        } else if (i + 1 < dma->rank && continues(&dma->axes[i], dma->axes[i + 1])) {
            dma->axes[i + 1].count *= dma->axes[i].count;
        } else {
            continue;
        }
        remove_axis(dma, i);
        return true;
    }
    return false;
}

void ingot_npu_put_dma(ingot_npu_batch *batch, ingot_npu_dma *dma) {
    while (join_axes(dma)) {
    }
    dma->header.bytes = (uint16_t)(offsetof(ingot_npu_dma, axes) + dma->rank * sizeof *dma->axes);
    ingot_npu_put_command(batch, &dma->header);
}

size_t ingot_npu_begin_task(ingot_npu_batch *batch, uint32_t live_bytes, uint32_t tag) {
    size_t start = batch->size;
    const ingot_npu_task task = {{INGOT_NPU_TASK, sizeof task}, 0, live_bytes, tag};
    ingot_npu_put_command(batch, &task.header);
    return start;
}

void ingot_npu_end_task(ingot_npu_batch *batch, size_t task) {
    if (!batch->overflows) {
        uint32_t length = (uint32_t)(batch->size - task - sizeof(ingot_npu_task));
        memcpy(batch->data + task + offsetof(ingot_npu_task, length), &length, sizeof length);
    }
}

void ingot_npu_drop_task(ingot_npu_batch *batch, size_t task) {
    batch->overflows = false;
    resize(batch, task);
}

static bool extends(ingot_npu_dma_series *series, const ingot_npu_dma *dma) {
    const ingot_npu_dma *first = &series->first;
    ingot_npu_dma_axis *steps = &series->steps;
    if (steps->count == 0 || dma->run != first->run || dma->rank != first->rank ||
        dma->rank == INGOT_NPU_DMA_AXES || dma->cmx <= first->cmx ||
        memcmp(dma->axes, first->axes, dma->rank * sizeof *dma->axes) != 0) {
        return false;
    }
    if (steps->count == 1) {
        steps->cmx_stride = dma->cmx - first->cmx;
        steps->stride = (int64_t)(dma->address - first->address);
    }
    return dma->cmx == first->cmx + (uint64_t)steps->count * steps->cmx_stride &&
           dma->address == first->address + steps->count * (uint64_t)steps->stride;
}

void ingot_npu_add_to_series(ingot_npu_batch *batch, ingot_npu_dma_series *series,
                             const ingot_npu_dma *dma) {
    if (!extends(series, dma)) {
        ingot_npu_end_series(batch, series);
        memcpy(&series->first, dma, offsetof(ingot_npu_dma, axes) + dma->rank * sizeof *dma->axes);
    }
    series->steps.count++;
}

void ingot_npu_end_series(ingot_npu_batch *batch, ingot_npu_dma_series *series) {
    ingot_npu_dma *dma = &series->first;
    if (series->steps.count > 1) {
        memmove(dma->axes + 1, dma->axes, dma->rank++ * sizeof *dma->axes);
        dma->axes[0] = series->steps;
    }
    if (series->steps.count > 0) {
        ingot_npu_put_dma(batch, dma);
    }
    series->steps.count = 0;
}
