/* A program on the tile array: a step is one `start`, which points into the instruction buffer. */
#include "backends/npu/array/record.h"
#include "backends/npu/program.h"
#include "backends/npu/tiling/compile.h"

static ingot_plan_options plan_options(ingot_isa isa) {
    return (ingot_plan_options){isa, .skips_winograd = true};
}

static ingot_status link_programs(const ingot_cpu_program *program, ingot_npu_linker *linker) {
    for (size_t i = 0; i < program->plan.step_count; i++) {
        ingot_array_step step;
        ingot_array_arguments arguments;
        bool is_taken = ingot_array_describe_step(program, i, NULL, &step, &arguments) == INGOT_OK;
        for (size_t part = 0; is_taken && part < ingot_array_count_parts(&step); part++) {
            ingot_array_program_id id = ingot_array_program_of(&step, part);
            size_t index;
            ingot_npu_kernel *linked;
            INGOT_TRY(id == INGOT_ARRAY_NO_PROGRAM ? INGOT_OK
                                                   : ingot_npu_link(linker, id, &index, &linked));
        }
    }
    return INGOT_OK;
}

static ingot_status take_bounds(ingot_npu_program *self) {
    ingot_free(self->bounds);
    ingot_status status =
        ingot_array_sizes_at_bounds(&self->host.source->graph->dims, &self->bounds);
    self->sizes = self->bounds;
    return status;
}

/* Control code depends on the sizes, so it is written when a step is first checked with them. */
static ingot_status compile(ingot_npu_program *self, ingot_npu_linker *linker) {
    INGOT_TRY(link_programs(&self->host, linker));
    return take_bounds(self);
}

static ingot_status adopt(ingot_npu_program *self, const ingot_array_record *record) {
    ingot_npu_context *context = self->context;
    if (record->fingerprint != ingot_npu_fingerprint(&self->host)) {
        return ingot_npu_fail_other_plan();
    }
    if (record->columns != context->driver.columns) {
        ingot_log(ingot_npu_logger(context), INGOT_LOG_INFO,
                  "npu: the blob was placed on %zu columns, and is placed again on %zu",
                  record->columns, context->driver.columns);
        return INGOT_OK;
    }
    for (size_t i = 0; i < record->step_count; i++) {
        INGOT_TRY(ingot_array_adopt(&context->store, record->steps[i].key, record->steps[i].code));
    }
    return INGOT_OK;
}

static ingot_status use_blob(ingot_npu_program *self, const ingot_npu_blob *blob) {
    ingot_stream_reader in = {blob->data[INGOT_NPU_TILING_TABLE], false};
    ingot_array_record record = {0};
    ingot_status status = INGOT_OK;
    for (size_t i = 0; status == INGOT_OK && i <= self->host.source->origin.number; i++) {
        ingot_free(record.steps);
        status = ingot_array_read_record(&in, &record);
    }
    status = status == INGOT_OK ? adopt(self, &record) : status;
    ingot_free(record.steps);
    return status == INGOT_OK ? take_bounds(self) : status;
}

static ingot_status save(const ingot_npu_program *self, ingot_npu_linker *linker,
                         ingot_stream_writer *tiling, ingot_stream_writer *layout) {
    (void)layout;
    INGOT_TRY(link_programs(&self->host, linker));
    return ingot_array_write_record(&self->host, ingot_npu_fingerprint(&self->host),
                                    self->context->driver.columns, tiling);
}

static void take_sizes(ingot_npu_program *self, const int64_t *sizes) {
    self->sizes = sizes;
}

static ingot_status check_step(ingot_npu_program *self, size_t index) {
    ingot_npu_context *context = self->context;
    const size_t columns = context->driver.columns;
    ingot_array_step step;
    INGOT_TRY(ingot_array_describe_step(&self->host, index, self->sizes, &step, &self->arguments));
    INGOT_TRY(ingot_array_provide(&context->store, &step, columns, &self->offset));
    if (self->offset != INGOT_ARRAY_NO_ROOM) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_npu_catch_up(self));
    ingot_log(ingot_npu_logger(context), INGOT_LOG_INFO,
              "npu: the instruction buffer is full, and is emptied");
    ingot_array_clear(&context->store);
    return ingot_array_provide(&context->store, &step, columns, &self->offset);
}

static ingot_status add_step(ingot_npu_program *self, size_t step) {
    const size_t count = self->arguments.count;
    const size_t bytes = offsetof(ingot_npu_start, arguments) + count * sizeof(uint64_t);
    ingot_npu_start start = {
        {INGOT_NPU_START, (uint16_t)bytes}, self->code, self->offset, .tag = (uint32_t)step};
    for (size_t i = 0; i < count; i++) {
        start.arguments[i] = self->places[self->arguments.buffers[i]].address;
    }
    ingot_npu_put_command(&self->context->stream.batch, &start.header);
    return INGOT_OK;
}

const ingot_npu_engine ingot_npu_array_engine = {
    plan_options, compile, use_blob, save, take_sizes, check_step, add_step,
};
