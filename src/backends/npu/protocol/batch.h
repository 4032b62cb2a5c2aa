/* Writing a batch buffer. The calls need no checks: what has no room sets `overflows`. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_BATCH_H
#define INGOT_BACKENDS_NPU_PROTOCOL_BATCH_H

#include "backends/npu/protocol/commands.h"

typedef struct ingot_npu_batch {
    uint8_t *data; /* its header is always current */
    size_t size;
    size_t capacity;
    bool overflows;
} ingot_npu_batch;

ingot_npu_batch ingot_npu_begin_batch(void *data, size_t capacity);

/* `header` starts the command. */
void ingot_npu_put_command(ingot_npu_batch *batch, const ingot_npu_command_header *header);
void ingot_npu_put_barrier(ingot_npu_batch *batch);
void ingot_npu_put_signal(ingot_npu_batch *batch, ingot_npu_command_type type, uint64_t address,
                          uint64_t value);

/* Sets the size, and first joins the axes that continue the run or each other. */
void ingot_npu_put_dma(ingot_npu_batch *batch, ingot_npu_dma *dma);

/* Returns what the other two take. */
size_t ingot_npu_begin_task(ingot_npu_batch *batch, uint32_t live_bytes, uint32_t tag);
void ingot_npu_end_task(ingot_npu_batch *batch, size_t task);
void ingot_npu_drop_task(ingot_npu_batch *batch, size_t task);

/* Transfers of one shape at even distances, which become one with an axis more. Neighbouring
 * tokens and pages mostly are. Start with a count of zero. */
typedef struct ingot_npu_dma_series {
    ingot_npu_dma first;
    ingot_npu_dma_axis steps;
} ingot_npu_dma_series;

void ingot_npu_add_to_series(ingot_npu_batch *batch, ingot_npu_dma_series *series,
                             const ingot_npu_dma *dma);
void ingot_npu_end_series(ingot_npu_batch *batch, ingot_npu_dma_series *series);

#endif
