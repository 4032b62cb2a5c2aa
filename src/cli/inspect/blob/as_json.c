#include "backends/npu/protocol/queue.h"
#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/survey.h"
#include "cli/json_output.h"

static void put_scratchpad(ingot_json_writer *json, surveyed_graph *graph,
                           const ingot_npu_stage *stage) {
    ingot_json_put_integer(json, "cmx_bytes", value_in(graph, stage->cmx_bytes));
    ingot_json_put_integer(json, "banks", value_in(graph, stage->banks));
    ingot_json_put_integer(json, "bank_bytes", value_in(graph, stage->bank_bytes));
    ingot_json_open_array(json, "slots");
    for (size_t i = 0; i < stage->slots.count; i++) {
        const ingot_npu_slot *slot = &graph->table.slots.items[stage->slots.first + i];
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "name", name_in(graph, slot->name));
        ingot_json_put_bool(json, "resident", slot->is_resident);
        ingot_json_put_integer(json, "offset", value_in(graph, slot->offset));
        ingot_json_put_integer(json, "bytes", value_in(graph, slot->bytes));
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
}

static void put_stage(ingot_json_writer *json, const survey *self, surveyed_graph *graph,
                      size_t index) {
    const ingot_npu_stage *stage = &graph->table.stages.items[index];
    const stage_totals *totals = &graph->totals[index];
    ingot_json_open_object(json, NULL);
    ingot_json_put_unsigned(json, "stage", graph->first_stage + index);
    ingot_json_put_text(json, "node", name_in(graph, stage->name));
    ingot_json_put_text(json, "kernel", list_kernel_name(&self->blob.code, stage->kernel).text);
    ingot_json_put_bool(json, "fits", totals->fits);
    ingot_json_put_unsigned(json, "tasks", totals->tasks);
    ingot_json_put_unsigned(json, "tiles", totals->tiles);
    ingot_json_put_unsigned(json, "bytes_moved", totals->bytes_moved);
    ingot_json_put_unsigned(json, "batch_bytes", totals->batch_bytes);
    ingot_json_open_array(json, "loops");
    for (const ingot_npu_loop *loop = stage->loops; loop < stage->loops + INGOT_NPU_LOOPS; loop++) {
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "first", list_value(&graph->table, loop->first).text);
        ingot_json_put_text(json, "end", list_value(&graph->table, loop->end).text);
        ingot_json_put_text(json, "step", list_value(&graph->table, loop->step).text);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
    put_scratchpad(json, graph, stage);
    ingot_json_close_object(json);
}

static void put_graph(ingot_json_writer *json, const survey *self, surveyed_graph *graph) {
    const ingot_npu_table *table = &graph->table;
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "name", name_in(graph, 0));
    ingot_json_open_array(json, "symbols");
    for (size_t i = 0; i < table->symbols.count; i++) {
        ingot_json_open_object(json, NULL);
        ingot_json_put_text(json, "name", name_in(graph, table->symbols.items[i].name));
        ingot_json_put_integer(json, "bound", table->symbols.items[i].bound);
        ingot_json_put_integer(json, "value", graph->emitter.values.symbols[i]);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "formulas");
    for (size_t i = 0; i < table->formulas.count; i++) {
        ingot_json_put_text(json, NULL, list_formula(table, i).text);
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "stages");
    for (size_t i = 0; i < table->stages.count; i++) {
        put_stage(json, self, graph, i);
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}

static void put_listing(ingot_json_writer *json, const survey *self) {
    ingot_json_open_object(json, "batch");
    ingot_json_put_unsigned(json, "stage", self->chosen_graph->first_stage + self->chosen_stage);
    ingot_json_open_array(json, "listing");
    for (const char *line = ingot_buffer_view(&self->listing).data; *line;) {
        size_t length = strcspn(line, "\n");
        ingot_json_put_string(json, NULL, (ingot_string){line, length});
        line += length + 1;
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}

ingot_status survey_print_json(survey *self) {
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    blob_put_header(&json, &self->blob);
    ingot_json_put_unsigned(&json, "cores", self->cores);
    ingot_json_put_unsigned(&json, "cmx_bytes", INGOT_NPU_CMX_BYTES);
    ingot_json_open_array(&json, "graphs");
    for (size_t i = 0; i < self->graph_count; i++) {
        put_graph(&json, self, &self->graphs[i]);
    }
    ingot_json_close_array(&json);
    if (self->chosen_graph) {
        put_listing(&json, self);
    }
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}
