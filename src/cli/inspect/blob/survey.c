#include "cli/inspect/blob/survey.h"

#include "backends/npu/protocol/queue.h"
#include "base/cpu_budget.h"

#include <stdlib.h>

enum {
    BATCH_BYTES = 16 << 20,
    MOST_TURNS = 1 << 21, /* of the tables' loops, and one more for each byte of weights */
    LISTED_TASKS = 2,
    LISTED_COMMANDS = 20 /* of each */
};

typedef struct counter {
    survey *survey;
    ingot_npu_batch batch;
    stage_totals *totals;
    bool lists;
    int64_t turns_left;
} counter;

static ingot_status count_command(counter *self, size_t at, size_t place_in_task,
                                  const ingot_npu_command *command) {
    stage_totals *totals = self->totals;
    uint16_t type = command->header.type;
    totals->tasks += type == INGOT_NPU_TASK;
    totals->tiles += type == INGOT_NPU_EXECUTE;
    if (type == INGOT_NPU_DMA_IN || type == INGOT_NPU_DMA_OUT) {
        totals->bytes_moved += ingot_npu_reach_of(&command->dma).bytes;
    }
    bool is_between = type < INGOT_NPU_TASK;
    if (!self->lists ||
        (!is_between && (totals->tasks > LISTED_TASKS || place_in_task > LISTED_COMMANDS + 1))) {
        return INGOT_OK;
    }
    ingot_buffer *lines = &self->survey->listing;
    return place_in_task > LISTED_COMMANDS && !is_between
               ? ingot_buffer_format(lines, "          ...\n")
               : list_command(&self->survey->blob.code, totals->batch_bytes + at, command, lines);
}

/* Counts what has been written since the last call. */
static ingot_status take_batch(void *user) {
    counter *self = user;
    const ingot_npu_batch *batch = &self->batch;
    ingot_npu_command command;
    size_t task_end = 0;
    size_t place = 0;
    for (size_t at = sizeof(ingot_npu_batch_header); at < batch->size; at += command.header.bytes) {
        ingot_string rest = {(const char *)batch->data + at, batch->size - at};
        INGOT_TRY(ingot_npu_decode(rest, at < task_end, &command));
        if (command.header.type == INGOT_NPU_TASK) {
            task_end = at + command.header.bytes + command.task.length;
            place = 0;
        }
        INGOT_TRY(count_command(self, at, place++, &command));
    }
    self->totals->batch_bytes += batch->size - sizeof(ingot_npu_batch_header);
    self->batch = ingot_npu_begin_batch(batch->data, batch->capacity);
    return INGOT_OK;
}

static ingot_status count_stage(counter *self, surveyed_graph *graph, size_t index) {
    const ingot_npu_stage *stage = &graph->table.stages.items[index];
    ingot_npu_emitter *emitter = &graph->emitter;
    self->totals = &graph->totals[index];
    *self->totals =
        (stage_totals){.fits = ingot_npu_check_fit(&emitter->values, stage) == INGOT_OK};
    emitter->batch = &self->batch;
    emitter->between_tasks = take_batch;
    emitter->user = self;
    emitter->values.fault = INGOT_FAULT_NONE;
    emitter->turns_left = self->turns_left;
    const ingot_status status =
        self->totals->fits ? ingot_npu_emit_stage(emitter, stage) : INGOT_OK;
    if ((self->turns_left = emitter->turns_left) < 0) {
        return ingot_fail(INGOT_LIMIT,
                          "at these sizes its loops take over %d turns, and one for each byte of "
                          "weights; --shape gives smaller ones",
                          MOST_TURNS);
    }
    INGOT_TRY(status);
    INGOT_TRY(take_batch(self));
    if (self->lists && self->totals->tasks > LISTED_TASKS) {
        INGOT_TRY(ingot_buffer_format(&self->survey->listing, "        ... %zu more tasks\n",
                                      (size_t)self->totals->tasks - LISTED_TASKS));
    }
    ingot_npu_put_barrier(&self->batch);
    return take_batch(self);
}

static ingot_status open_graph(survey *self, size_t number, surveyed_graph *graph) {
    const ingot_npu_table *table = &graph->table;
    INGOT_TRY(ingot_npu_blob_table(&self->blob, number, &graph->table));
    INGOT_TRY(ingot_npu_evaluator_init(&graph->emitter.values, table));
    graph->emitter.places = graph->places = ingot_alloc(table->buffer_count, sizeof *graph->places);
    graph->totals = ingot_alloc(table->stages.count, sizeof *graph->totals);
    if (!graph->places || !graph->totals) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < table->transfers.count; i++) {
        uint64_t buffer = table->transfers.items[i].buffer;
        graph->places[buffer].address = ingot_npu_address(buffer + 1);
    }
    graph->first_stage = number > 0 ? graph[-1].first_stage + graph[-1].table.stages.count : 0;
    ingot_npu_take_bounds(&graph->emitter.values, self->cores);
    return INGOT_OK;
}

static ingot_status set_size(surveyed_graph *graph, size_t index, const char *text) {
    const ingot_npu_symbol *symbol = &graph->table.symbols.items[index];
    long long most = symbol->bound ? symbol->bound : INT32_MAX;
    char *end;
    long long size = strtoll(text, &end, 10);
    if (size < 1 || size > most || *end != '\0') {
        return cli_fail_usage("--shape: expected 1 to %lld for %s, found '%s'", most,
                              name_in(graph, symbol->name), text);
    }
    graph->emitter.values.symbols[index] = size;
    ingot_npu_take_symbols(&graph->emitter.values);
    return INGOT_OK;
}

static ingot_status set_symbol(survey *self, const char *setting) {
    const char *sign = strrchr(setting, '=');
    ingot_string name = {setting, sign ? (size_t)(sign - setting) : 0};
    bool is_found = false;
    for (surveyed_graph *graph = self->graphs; graph < self->graphs + self->graph_count; graph++) {
        for (size_t i = 0; sign && i < graph->table.symbols.count; i++) {
            if (ingot_string_is(name, name_in(graph, graph->table.symbols.items[i].name))) {
                INGOT_TRY(set_size(graph, i, sign + 1));
                is_found = true;
            }
        }
    }
    return is_found ? INGOT_OK
                    : cli_fail_usage("--shape: expected SYMBOL=N, with a symbol that `inspect` "
                                     "lists above the tiling; found '%s'",
                                     setting);
}

static ingot_status count_all(counter *count, int64_t wanted) {
    survey *self = count->survey;
    uint64_t most_moved = 0;
    size_t stages = 0;
    for (surveyed_graph *graph = self->graphs; graph < self->graphs + self->graph_count; graph++) {
        for (size_t i = 0; i < graph->table.stages.count; i++, stages++) {
            INGOT_TRY_WITHIN(count_stage(count, graph, i), "stage %zu", stages);
            if (wanted < 0 ? !self->chosen_graph || graph->totals[i].bytes_moved > most_moved
                           : (size_t)wanted == stages) {
                most_moved = graph->totals[i].bytes_moved;
                self->chosen_graph = graph;
                self->chosen_stage = i;
            }
        }
    }
    if (!self->chosen_graph) {
        return wanted < 0 ? INGOT_OK : cli_fail_usage("--stage: the blob has %zu stages", stages);
    }
    count->lists = true;
    return count_stage(count, self->chosen_graph, self->chosen_stage);
}

ingot_status survey_blob(const inspect_blob_settings *settings, survey *self) {
    size_t count = ingot_npu_count_tables(&self->blob);
    if (!(self->graphs = ingot_alloc(count, sizeof *self->graphs))) {
        return ingot_fail_memory();
    }
    self->graph_count = count;
    self->cores = ingot_min(ingot_cpu_budget_read("").threads, INGOT_NPU_MAX_CORES);
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(open_graph(self, i, &self->graphs[i]));
    }
    for (size_t i = 0; i < settings->shapes->count; i++) {
        INGOT_TRY(set_symbol(self, settings->shapes->items[i]));
    }
    ingot_pages room;
    INGOT_TRY(ingot_pages_alloc(BATCH_BYTES, false, &room));
    counter all = {self, .batch = ingot_npu_begin_batch(room.data, room.size),
                   .turns_left = MOST_TURNS + (int64_t)self->blob.weights.size};
    ingot_status status = count_all(&all, settings->stage);
    ingot_pages_free(&room);
    return status;
}

void survey_free(survey *self) {
    for (size_t i = 0; i < self->graph_count; i++) {
        ingot_npu_evaluator_free(&self->graphs[i].emitter.values);
        ingot_npu_table_free(&self->graphs[i].table);
        ingot_free(self->graphs[i].places);
        ingot_free(self->graphs[i].totals);
    }
    ingot_free(self->graphs);
    ingot_buffer_free(&self->listing);
}
