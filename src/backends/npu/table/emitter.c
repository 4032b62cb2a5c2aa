#include "backends/npu/table/emitter.h"

#include "backends/npu/protocol/queue.h"

#include <inttypes.h>

typedef struct stage_emitter {
    ingot_npu_emitter *emitter;
    ingot_npu_evaluator *values;
    const ingot_npu_table *table;
    const ingot_npu_stage *stage;
    uint64_t bank_offset; /* of the tile at hand */
} stage_emitter;

static bool take_turn(const stage_emitter *self) {
    return --self->emitter->turns_left >= 0;
}

static int64_t value_of(const stage_emitter *self, ingot_npu_value value) {
    return ingot_npu_evaluate(self->values, value);
}

static const ingot_npu_slot *slot_at(const stage_emitter *self, uint64_t index) {
    return &self->table->slots.items[self->stage->slots.first + index];
}

static uint32_t place_in_cmx(const stage_emitter *self, uint64_t index, ingot_npu_value offset) {
    const ingot_npu_slot *slot = slot_at(self, index);
    return (uint32_t)((uint64_t)value_of(self, slot->offset) + (uint64_t)value_of(self, offset) +
                      (slot->is_resident ? 0 : self->bank_offset));
}

/* Returns false if it moves nothing. */
static bool describe_dma(const stage_emitter *self, const ingot_npu_transfer *transfer,
                         ingot_npu_dma *dma) {
    dma->header.type = transfer->direction == INGOT_NPU_LOAD ? INGOT_NPU_DMA_IN : INGOT_NPU_DMA_OUT;
    dma->run = (uint32_t)value_of(self, transfer->run);
    dma->rank = 0;
    for (size_t i = 0; i < transfer->axes.count; i++) {
        const ingot_npu_axis *axis = &self->table->axes.items[transfer->axes.first + i];
        uint32_t count = (uint32_t)value_of(self, axis->count);
        if (count == 0) {
            return false;
        }
        if (count > 1) {
            dma->axes[dma->rank++] = (ingot_npu_dma_axis){
                count, (uint32_t)value_of(self, axis->cmx_stride), value_of(self, axis->stride)};
        }
    }
    dma->cmx = place_in_cmx(self, transfer->slot, transfer->cmx);
    dma->address = self->emitter->places[transfer->buffer].address +
                   (uint64_t)value_of(self, transfer->offset);
    return dma->run > 0;
}

static void emit_fill(const stage_emitter *self, const ingot_npu_transfer *transfer) {
    ingot_npu_fill fill = {{INGOT_NPU_FILL, sizeof fill},
                           place_in_cmx(self, transfer->slot, transfer->cmx),
                           (uint32_t)value_of(self, transfer->run),
                           (int32_t)value_of(self, transfer->offset),
                           .step = transfer->direction == INGOT_NPU_SET_RISING};
    ingot_npu_put_command(self->emitter->batch, &fill.header);
}

static void emit_transfer(const stage_emitter *self, const ingot_npu_transfer *transfer) {
    ingot_npu_dma_series series;
    series.steps.count = 0;
    int64_t repeats = value_of(self, transfer->repeats);
    for (int64_t repeat = 0; repeat < repeats && take_turn(self); repeat++) {
        ingot_npu_dma dma;
        ingot_npu_set_index(self->values, INGOT_NPU_PER_REPEAT, repeat);
        if (transfer->direction > INGOT_NPU_STORE) {
            emit_fill(self, transfer);
        } else if (describe_dma(self, transfer, &dma)) {
            ingot_npu_add_to_series(self->emitter->batch, &series, &dma);
        }
    }
    ingot_npu_end_series(self->emitter->batch, &series);
}

static void emit_transfers(const stage_emitter *self, bool stores, bool of_residents) {
    for (size_t i = 0; i < self->stage->transfers.count; i++) {
        const ingot_npu_transfer *transfer =
            &self->table->transfers.items[self->stage->transfers.first + i];
        if ((transfer->direction == INGOT_NPU_STORE) == stores &&
            (slot_at(self, transfer->slot)->is_resident != 0) == of_residents) {
            emit_transfer(self, transfer);
        }
    }
}

static void emit_execute(const stage_emitter *self) {
    const ingot_npu_stage *stage = self->stage;
    size_t bytes = stage->parameters.count * sizeof(uint64_t);
    ingot_npu_execute execute;
    execute.header = (ingot_npu_command_header){
        INGOT_NPU_EXECUTE, (uint16_t)(offsetof(ingot_npu_execute, parameters) + bytes)};
    execute.code = self->emitter->code;
    execute.kernel = (uint16_t)stage->kernel;
    execute.grid[0] = (uint16_t)value_of(self, stage->grid[0]);
    execute.grid[1] = (uint16_t)value_of(self, stage->grid[1]);
    execute.scratch = (uint32_t)value_of(self, stage->scratch);
    memcpy(execute.parameters, self->table->parameters.items + stage->parameters.first, bytes);
    for (size_t i = 0; i < stage->patches.count; i++) {
        const ingot_npu_patch *patch = &self->table->patches.items[stage->patches.first + i];
        execute.parameters[patch->word] = patch->is_slot
                                              ? place_in_cmx(self, (uint64_t)patch->value, 0)
                                              : (uint64_t)value_of(self, patch->value);
    }
    ingot_npu_put_command(self->emitter->batch, &execute.header);
}

static const ingot_npu_loop *loop_at(const stage_emitter *self, size_t level) {
    return &self->stage->loops[level - INGOT_NPU_PER_TASK];
}

static int64_t index_after(const stage_emitter *self, size_t level) {
    int64_t step = value_of(self, loop_at(self, level)->step);
    int64_t next;
    return __builtin_add_overflow(self->values->indices[level], step > 0 ? step : 1, &next)
               ? INT64_MAX
               : next;
}

static void go_to_tile(stage_emitter *self, int64_t index, uint64_t bank_offset) {
    ingot_npu_set_index(self->values, INGOT_NPU_PER_TILE, index);
    self->bank_offset = bank_offset;
}

static ingot_status emit_task(stage_emitter *self) {
    const ingot_npu_stage *stage = self->stage;
    ingot_npu_batch *batch = self->emitter->batch;
    int64_t tile = value_of(self, loop_at(self, INGOT_NPU_PER_TILE)->first);
    int64_t end = value_of(self, loop_at(self, INGOT_NPU_PER_TILE)->end);
    if (tile >= end) {
        return INGOT_OK;
    }
    bool loads_ahead = value_of(self, stage->banks) > 1;
    uint64_t second_bank = loads_ahead ? (uint64_t)value_of(self, stage->bank_bytes) : 0;
    size_t task = ingot_npu_begin_task(batch, (uint32_t)value_of(self, stage->live_bytes),
                                       (uint32_t)stage->step);
    go_to_tile(self, tile, 0);
    emit_transfers(self, false, true);
    for (size_t turn = 0; tile < end && take_turn(self) && !batch->overflows; turn++) {
        uint64_t bank = turn % 2 * second_bank;
        go_to_tile(self, tile, bank);
        int64_t next = index_after(self, INGOT_NPU_PER_TILE);
        if (turn == 0 || !loads_ahead) {
            emit_transfers(self, false, false);
        }
        if (loads_ahead && next < end) {
            go_to_tile(self, next, second_bank - bank);
            emit_transfers(self, false, false);
            go_to_tile(self, tile, bank);
        }
        if (stage->kernel != INGOT_NPU_NONE) {
            emit_execute(self);
        }
        emit_transfers(self, true, false);
        tile = next;
    }
    emit_transfers(self, true, true);
    ingot_npu_end_task(batch, task);
    if (self->emitter->turns_left < 0 || batch->overflows || self->values->fault) {
        ingot_npu_drop_task(batch, task);
        return self->values->fault ? INGOT_OK
                                   : ingot_fail(INGOT_LIMIT, "a task outgrows the batch buffer");
    }
    return INGOT_OK;
}

static ingot_status emit_loop(stage_emitter *self, size_t level) {
    if (level == INGOT_NPU_PER_TILE) {
        return emit_task(self);
    }
    int64_t end = value_of(self, loop_at(self, level)->end);
    for (int64_t index = value_of(self, loop_at(self, level)->first);
         index < end && !self->values->fault; index = index_after(self, level)) {
        INGOT_TRY(self->emitter->between_tasks(self->emitter->user));
        if (!take_turn(self)) {
            return ingot_fail(INGOT_LIMIT, "its loops take too many turns");
        }
        ingot_npu_set_index(self->values, level, index);
        INGOT_TRY(emit_loop(self, level + 1));
    }
    return INGOT_OK;
}

ingot_status ingot_npu_check_fit(ingot_npu_evaluator *values, const ingot_npu_stage *stage) {
    uint64_t bytes = (uint64_t)ingot_npu_evaluate(values, stage->cmx_bytes);
    return bytes <= INGOT_NPU_CMX_BYTES
               ? INGOT_OK
               : ingot_fail(INGOT_LIMIT,
                            "its smallest tile takes %" PRIu64 " bytes, and the scratchpad has %d",
                            bytes, INGOT_NPU_CMX_BYTES);
}

ingot_status ingot_npu_emit_stage(ingot_npu_emitter *self, const ingot_npu_stage *stage) {
    for (size_t i = 0; i < INGOT_NPU_MOST_CONSULTED; i++) {
        self->values.consulted[i] = stage->consulted[i] == INGOT_NPU_NONE
                                        ? (ingot_string){0}
                                        : self->places[stage->consulted[i]].bytes;
    }
    ingot_npu_set_index(&self->values, INGOT_NPU_PER_STAGE, 0);
    return emit_loop(&(stage_emitter){self, &self->values, self->values.table, stage, 0},
                     INGOT_NPU_PER_TASK);
}
