#include "backends/npu/array/record.h"

#include "backends/npu/protocol/control_code.h"

ingot_status ingot_array_sizes_at_bounds(const ingot_dims *dims, int64_t **sizes) {
    if (!(*sizes = ingot_alloc(dims->count, sizeof **sizes))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < dims->count; i++) {
        const int64_t bound = dims->entries[i].formula->max;
        (*sizes)[i] = bound > 0 ? bound : 1;
    }
    if (ingot_dims_evaluate(dims, *sizes) != INGOT_OK) {
        ingot_free(*sizes);
        *sizes = NULL;
    }
    return INGOT_OK;
}

typedef struct recorder {
    const ingot_cpu_program *program;
    size_t columns;
    int64_t *sizes;
    ingot_array_store store;
    ingot_stream_writer steps;
    size_t step_count;
    uint64_t *keys; /* of those steps */
} recorder;

/* A step gives the number of the first that has its code, and the code if that is itself. */
static ingot_status record_step(recorder *self, size_t index) {
    ingot_array_step step;
    ingot_array_arguments arguments;
    if (ingot_array_describe_step(self->program, index, self->sizes, &step, &arguments) !=
        INGOT_OK) {
        return INGOT_OK;
    }
    const uint64_t key = self->keys[self->step_count] = ingot_array_key_of(&step, self->columns);
    size_t first = 0;
    while (self->keys[first] != key) {
        first++;
    }
    uint32_t offset = 0;
    if (first == self->step_count) {
        ingot_array_clear(&self->store);
        ingot_status status = ingot_array_provide(&self->store, &step, self->columns, &offset);
        if (status != INGOT_OK) {
            return status == INGOT_LIMIT ? INGOT_OK : status;
        }
    }
    const ingot_step *planned = &self->program->plan.steps[index];
    ingot_put_text(&self->steps, ingot_cpu_node_of(self->program, planned)->info.name);
    ingot_put_word(&self->steps, key);
    ingot_put_word(&self->steps, arguments.count);
    ingot_put_word(&self->steps, first);
    if (first == self->step_count++) {
        ingot_string code = ingot_array_code_at(&self->store, offset);
        ingot_put_string(&self->steps, code.data, code.size);
    }
    return self->steps.status;
}

static ingot_status record_steps(recorder *self) {
    const ingot_plan *plan = &self->program->plan;
    INGOT_TRY(ingot_array_sizes_at_bounds(&self->program->source->graph->dims, &self->sizes));
    INGOT_TRY(ingot_pages_alloc(INGOT_ARRAY_INSTRUCTION_BYTES, false, &self->store.room));
    if (!(self->keys = ingot_alloc(plan->step_count, sizeof *self->keys))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; self->sizes && i < plan->step_count; i++) {
        INGOT_TRY(record_step(self, i));
    }
    return INGOT_OK;
}

ingot_status ingot_array_write_record(const ingot_cpu_program *program, uint64_t fingerprint,
                                      size_t columns, ingot_stream_writer *out) {
    recorder self = {program, .columns = columns};
    ingot_status status = record_steps(&self);
    ingot_put_text(out, program->source->graph->name);
    ingot_put_word(out, fingerprint);
    ingot_put_word(out, columns);
    ingot_put_word(out, self.step_count);
    ingot_put_bytes(out, self.steps.bytes.data, self.steps.bytes.size);
    ingot_buffer_free(&self.steps.bytes);
    ingot_array_clear(&self.store);
    ingot_pages_free(&self.store.room);
    ingot_free(self.sizes);
    ingot_free(self.keys);
    return status;
}

static bool is_whole(ingot_string code) {
    ingot_npu_batch_header header = {0};
    memcpy(&header, code.data, code.size < sizeof header ? 0 : sizeof header);
    return header.magic == INGOT_NPU_BATCH_MAGIC && header.bytes == code.size;
}

ingot_status ingot_array_read_record(ingot_stream_reader *in, ingot_array_record *record) {
    *record = (ingot_array_record){.name = ingot_get_string(in).data};
    record->fingerprint = ingot_get_word(in);
    record->columns = ingot_get_below(in, INGOT_ARRAY_MOST_COLUMNS + 1);
    record->step_count = ingot_get_below(in, in->rest.size / sizeof(uint64_t) + 1);
    if (!(record->steps = ingot_alloc(record->step_count, sizeof *record->steps))) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < record->step_count && !in->is_malformed; i++) {
        ingot_array_recorded_step *step = &record->steps[i];
        step->node = ingot_get_string(in).data;
        step->key = ingot_get_word(in);
        step->argument_count = ingot_get_below(in, INGOT_NPU_MOST_ARGUMENTS + 1);
        size_t first = ingot_get_below(in, i + 1);
        step->code = first == i ? ingot_get_string(in) : record->steps[first].code;
        in->is_malformed |= !is_whole(step->code);
    }
    return in->is_malformed
               ? ingot_fail(INGOT_BAD_FILE, "the blob is damaged: its control code is malformed")
               : INGOT_OK;
}
