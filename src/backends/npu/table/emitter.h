/* From a stage of the tiling table to the commands of a batch buffer. */
#ifndef INGOT_BACKENDS_NPU_TABLE_EMITTER_H
#define INGOT_BACKENDS_NPU_TABLE_EMITTER_H

#include "backends/npu/protocol/batch.h"
#include "backends/npu/table/evaluator.h"

/* Where one of the plan's buffers lies, for the device and for the host. */
typedef struct ingot_npu_place {
    uint64_t address;
    ingot_string bytes;
} ingot_npu_place;

typedef struct ingot_npu_emitter {
    ingot_npu_evaluator values;
    const ingot_npu_place *places; /* by buffer */
    uint16_t code;
    ingot_npu_batch *batch;

    /* Called at each turn of the tasks' loops. It may submit the batch and start another. */
    ingot_status (*between_tasks)(void *user);
    void *user;

    /* Each turn of any loop takes one, and running out is INGOT_LIMIT. A stored table may claim any
     * counts. */
    int64_t turns_left;
} ingot_npu_emitter;

/* With the evaluator's symbols. Fails with the size that a tile would need. */
ingot_status ingot_npu_check_fit(ingot_npu_evaluator *values, const ingot_npu_stage *stage);

/* Adds the stage's tasks. The consulted buffers must hold their final contents. After an index that
 * is out of range it stops, with `values.fault` set, and returns INGOT_OK. */
ingot_status ingot_npu_emit_stage(ingot_npu_emitter *self, const ingot_npu_stage *stage);

#endif
