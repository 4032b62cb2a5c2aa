#include "backends/npu/protocol/queue.h"
#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/survey.h"
#include "cli/json_writer.h"

static void put_scratchpad(cli_json *json, surveyed_graph *graph, const ingot_npu_stage *stage) {
    cli_json_integer(json, "cmx_bytes", value_in(graph, stage->cmx_bytes));
    cli_json_integer(json, "banks", value_in(graph, stage->banks));
    cli_json_integer(json, "bank_bytes", value_in(graph, stage->bank_bytes));
    cli_json_open_array(json, "slots");
    for (size_t i = 0; i < stage->slots.count; i++) {
        const ingot_npu_slot *slot = &graph->table.slots.items[stage->slots.first + i];
        cli_json_open_object(json, NULL);
        cli_json_text(json, "name", name_in(graph, slot->name));
        cli_json_bool(json, "resident", slot->is_resident);
        cli_json_integer(json, "offset", value_in(graph, slot->offset));
        cli_json_integer(json, "bytes", value_in(graph, slot->bytes));
        cli_json_close_object(json);
    }
    cli_json_close_array(json);
}

static void put_stage(cli_json *json, const survey *self, surveyed_graph *graph, size_t index) {
    const ingot_npu_stage *stage = &graph->table.stages.items[index];
    const stage_totals *totals = &graph->totals[index];
    cli_json_open_object(json, NULL);
    cli_json_unsigned(json, "stage", graph->first_stage + index);
    cli_json_text(json, "node", name_in(graph, stage->name));
    cli_json_text(json, "kernel", list_kernel_name(&self->blob.code, stage->kernel).text);
    cli_json_bool(json, "fits", totals->fits);
    cli_json_unsigned(json, "tasks", totals->tasks);
    cli_json_unsigned(json, "tiles", totals->tiles);
    cli_json_unsigned(json, "bytes_moved", totals->bytes_moved);
    cli_json_unsigned(json, "batch_bytes", totals->batch_bytes);
    cli_json_open_array(json, "loops");
    for (const ingot_npu_loop *loop = stage->loops; loop < stage->loops + INGOT_NPU_LOOPS; loop++) {
        cli_json_open_object(json, NULL);
        cli_json_text(json, "first", list_value(&graph->table, loop->first).text);
        cli_json_text(json, "end", list_value(&graph->table, loop->end).text);
        cli_json_text(json, "step", list_value(&graph->table, loop->step).text);
        cli_json_close_object(json);
    }
    cli_json_close_array(json);
    put_scratchpad(json, graph, stage);
    cli_json_close_object(json);
}

static void put_graph(cli_json *json, const survey *self, surveyed_graph *graph) {
    const ingot_npu_table *table = &graph->table;
    cli_json_open_object(json, NULL);
    cli_json_text(json, "name", name_in(graph, 0));
    cli_json_open_array(json, "symbols");
    for (size_t i = 0; i < table->symbols.count; i++) {
        cli_json_open_object(json, NULL);
        cli_json_text(json, "name", name_in(graph, table->symbols.items[i].name));
        cli_json_integer(json, "bound", table->symbols.items[i].bound);
        cli_json_integer(json, "value", graph->emitter.values.symbols[i]);
        cli_json_close_object(json);
    }
    cli_json_close_array(json);
    cli_json_open_array(json, "formulas");
    for (size_t i = 0; i < table->formulas.count; i++) {
        cli_json_text(json, NULL, list_formula(table, i).text);
    }
    cli_json_close_array(json);
    cli_json_open_array(json, "stages");
    for (size_t i = 0; i < table->stages.count; i++) {
        put_stage(json, self, graph, i);
    }
    cli_json_close_array(json);
    cli_json_close_object(json);
}

static void put_listing(cli_json *json, const survey *self) {
    cli_json_open_object(json, "batch");
    cli_json_unsigned(json, "stage", self->chosen_graph->first_stage + self->chosen_stage);
    cli_json_open_array(json, "listing");
    for (const char *line = ingot_buffer_view(&self->listing).data; *line;) {
        size_t length = strcspn(line, "\n");
        cli_json_string(json, NULL, (ingot_string){line, length});
        line += length + 1;
    }
    cli_json_close_array(json);
    cli_json_close_object(json);
}

ingot_status survey_print_json(survey *self) {
    cli_json json;
    INGOT_TRY(cli_json_start(&json, true));
    cli_json_open_object(&json, NULL);
    blob_put_header(&json, &self->blob);
    cli_json_unsigned(&json, "cores", self->cores);
    cli_json_unsigned(&json, "cmx_bytes", INGOT_NPU_CMX_BYTES);
    cli_json_open_array(&json, "graphs");
    for (size_t i = 0; i < self->graph_count; i++) {
        put_graph(&json, self, &self->graphs[i]);
    }
    cli_json_close_array(&json);
    if (self->chosen_graph) {
        put_listing(&json, self);
    }
    cli_json_close_object(&json);
    return cli_json_finish(&json);
}
