/* A program on the vector cores: each execution's batches are written from its tiling table. */
#include "backends/npu/program.h"
#include "backends/npu/tiling/compile.h"

enum {
    MOST_TURNS_OF_A_TASK = 1 << 21, /* far more than a batch buffer holds */
    LONGEST_STAGE_BYTES = 4 << 20   /* of a job, which then ends in the middle of a stage */
};

static ingot_status between_tasks(void *user) {
    ingot_npu_program *self = user;
    self->emitter.turns_left = MOST_TURNS_OF_A_TASK;
    INGOT_TRY(ingot_control_check(self->control));
    return ingot_npu_flush_past(self, LONGEST_STAGE_BYTES);
}

static void take_sizes(ingot_npu_program *self, const int64_t *sizes) {
    const ingot_dims *dims = &self->host.source->graph->dims;
    int64_t *symbol = self->emitter.values.symbols;
    for (ingot_formula_kind kind = INGOT_FORMULA_SYMBOL; kind <= INGOT_FORMULA_MEASURED; kind++) {
        for (size_t i = 0; i < dims->count; i++) {
            if (dims->entries[i].formula->kind == kind) {
                *symbol++ = sizes[i];
            }
        }
    }
    ingot_npu_take_symbols(&self->emitter.values);
}

static bool awaits_indices(const ingot_npu_program *self, const ingot_npu_stage *stage) {
    bool awaits = false;
    for (size_t i = 0; i < INGOT_NPU_MOST_CONSULTED; i++) {
        awaits |=
            stage->consulted[i] != INGOT_NPU_NONE &&
            self->buffers[stage->consulted[i]].written_in > self->context->stream.signals->fence;
    }
    return awaits;
}

static ingot_status add_stage(ingot_npu_program *self, const ingot_npu_stage *stage) {
    ingot_npu_stream *stream = &self->context->stream;
    bool consults = stage->consulted[0] != INGOT_NPU_NONE;
    INGOT_TRY(awaits_indices(self, stage) ? ingot_npu_catch_up(self) : INGOT_OK);
    INGOT_TRY(consults ? ingot_npu_name_failure(self, INGOT_OK)
                       : INGOT_OK); /* they may be left unwritten */
    ingot_status status = ingot_npu_emit_stage(&self->emitter, stage);
    if (status == INGOT_OK && self->emitter.values.fault) {
        return ingot_npu_fail_at(self, stage->step, ingot_fail_fault(self->emitter.values.fault));
    }
    INGOT_TRY(status);
    ingot_npu_put_barrier(&stream->batch);
    for (size_t i = 0; i < stage->transfers.count; i++) {
        const ingot_npu_transfer *transfer =
            &self->table.transfers.items[stage->transfers.first + i];
        if (transfer->direction == INGOT_NPU_STORE) {
            self->buffers[transfer->buffer].written_in = stream->submitted + 1;
        }
    }
    return INGOT_OK;
}

static ingot_npu_rows stages_of(const ingot_npu_program *self, size_t step) {
    const ingot_npu_stage *all = self->table.stages.items;
    const size_t count = self->table.stages.count;
    ingot_npu_rows stages = {0};
    for (size_t end = count; stages.first < end;) {
        size_t middle = (stages.first + end) / 2;
        if (all[middle].step < step) {
            stages.first = middle + 1;
        } else {
            end = middle;
        }
    }
    while (stages.first + stages.count < count && all[stages.first + stages.count].step == step) {
        stages.count++;
    }
    return stages;
}

static ingot_status check_step(ingot_npu_program *self, size_t step) {
    const ingot_npu_rows stages = stages_of(self, step);
    if (stages.count == 0) {
        const char *obstacle =
            ingot_cpu_node_of(&self->host, &self->host.plan.steps[step])->obstacle;
        return ingot_fail(INGOT_UNSUPPORTED, "%s",
                          obstacle ? obstacle : "it has no kernel for this form");
    }
    for (size_t i = 0; i < stages.count; i++) {
        INGOT_TRY(ingot_npu_check_fit(&self->emitter.values,
                                      &self->table.stages.items[stages.first + i]));
    }
    return INGOT_OK;
}

static ingot_status add_step(ingot_npu_program *self, size_t step) {
    const ingot_npu_rows stages = stages_of(self, step);
    self->emitter.code = self->code;
    for (size_t i = 0; i < stages.count; i++) {
        INGOT_TRY(add_stage(self, &self->table.stages.items[stages.first + i]));
    }
    return INGOT_OK;
}

static ingot_status start_emitter(ingot_npu_program *self) {
    ingot_npu_evaluator_free(&self->emitter.values);
    self->emitter = (ingot_npu_emitter){.places = self->places,
                                        .batch = &self->context->stream.batch,
                                        .between_tasks = between_tasks,
                                        .user = self};
    INGOT_TRY(ingot_npu_evaluator_init(&self->emitter.values, &self->table));
    ingot_npu_take_bounds(&self->emitter.values, self->context->driver.cores);
    return INGOT_OK;
}

static ingot_status compile(ingot_npu_program *self, ingot_npu_linker *linker) {
    ingot_npu_table_free(&self->table);
    INGOT_TRY(ingot_npu_compile(&self->host, linker, &self->table));
    return start_emitter(self);
}

static size_t count_symbols(const ingot_dims *dims) {
    size_t count = 0;
    for (size_t i = 0; i < dims->count; i++) {
        count += dims->entries[i].formula->kind <= INGOT_FORMULA_MEASURED;
    }
    return count;
}

static ingot_status use_blob(ingot_npu_program *self, const ingot_npu_blob *blob) {
    const ingot_program_source *source = self->host.source;
    const ingot_npu_table *table = &self->table;
    INGOT_TRY(ingot_npu_blob_table(blob, source->origin.number, &self->table));
    if (table->fingerprint != ingot_npu_fingerprint(&self->host) ||
        table->buffer_count != self->host.plan.buffer_count ||
        table->symbols.count != count_symbols(&source->graph->dims)) {
        return ingot_npu_fail_other_plan();
    }
    return start_emitter(self);
}

static ingot_status save(const ingot_npu_program *self, ingot_npu_linker *linker,
                         ingot_stream_writer *tiling, ingot_stream_writer *layout) {
    ingot_npu_table table = {0};
    ingot_status status = ingot_npu_compile(&self->host, linker, &table);
    ingot_npu_table_write(&table, tiling, layout);
    ingot_npu_table_free(&table);
    return status;
}

const ingot_npu_engine ingot_npu_table_engine = {
    ingot_npu_plan_options, compile, use_blob, save, take_sizes, check_step, add_step,
};
