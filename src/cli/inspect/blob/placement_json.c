#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/placement.h"

static void put_stage(cli_json *json, const placement *self, size_t index) {
    const placed_stage *stage = &self->stages[index];
    cli_json_open_object(json, NULL);
    cli_json_unsigned(json, "stage", index);
    cli_json_text(json, "node", stage->node);
    cli_json_text(json, "program", stage->program);
    cli_json_unsigned(json, "columns", stage->columns);
    cli_json_unsigned(json, "cores", stage->cores);
    cli_json_unsigned(json, "data_bytes", stage->data_bytes);
    cli_json_unsigned(json, "streams", stage->stream_count);
    cli_json_unsigned(json, "packets", stage->packets);
    cli_json_unsigned(json, "bytes_moved", stage->bytes_moved);
    cli_json_unsigned(json, "control_bytes", stage->control_bytes);
    cli_json_close_object(json);
}

static void put_graph(cli_json *json, const placement *self, const placed_graph *graph) {
    cli_json_open_object(json, NULL);
    cli_json_text(json, "name", graph->name);
    cli_json_unsigned(json, "columns", graph->columns);
    cli_json_unsigned(json, "control_bytes", graph->control_bytes);
    cli_json_unsigned(json, "submit_bytes", graph->submit_bytes);
    cli_json_open_array(json, "stages");
    for (size_t i = graph->first_stage; i < graph->stage_end; i++) {
        put_stage(json, self, i);
    }
    cli_json_close_array(json);
    cli_json_close_object(json);
}

static void put_place(cli_json *json, ingot_array_tile tile) {
    cli_json_unsigned(json, "column", tile.column);
    cli_json_unsigned(json, "row", tile.row);
}

static void put_end(cli_json *json, const char *key, ingot_array_end end) {
    cli_json_open_object(json, key);
    put_place(json, end.tile);
    cli_json_unsigned(json, "channel", end.channel);
    cli_json_close_object(json);
}

static void put_layout(cli_json *json, const placement *self) {
    const stage_layout *layout = &self->layout;
    cli_json_open_object(json, "placement");
    cli_json_unsigned(json, "stage", self->chosen_stage);
    cli_json_open_array(json, "tiles");
    INGOT_ARRAY_FOR_TILES (ingot_array_all(self->chosen_columns), place) {
        const placed_tile *tile = &layout->tiles[place.column][place.row];
        if (tile->bytes > 0) {
            cli_json_open_object(json, NULL);
            put_place(json, place);
            cli_json_unsigned(json, "blocks", tile->jobs);
            cli_json_unsigned(json, "bytes", tile->bytes);
            cli_json_close_object(json);
        }
    }
    cli_json_close_array(json);
    cli_json_open_array(json, "streams");
    for (size_t i = 0; i < layout->streams.count; i++) {
        const ingot_array_stream *stream = &layout->streams.items[i];
        cli_json_open_object(json, NULL);
        put_end(json, "from", stream->source);
        cli_json_open_array(json, "to");
        for (size_t k = 0; k < stream->sink_count; k++) {
            put_end(json, NULL, stream->sinks[k]);
        }
        cli_json_close_array(json);
        cli_json_close_object(json);
    }
    cli_json_close_array(json);
    cli_json_close_object(json);
}

ingot_status placement_print_json(const placement *self) {
    cli_json json;
    INGOT_TRY(cli_json_start(&json, true));
    cli_json_open_object(&json, NULL);
    blob_put_header(&json, self->blob);
    cli_json_open_array(&json, "graphs");
    for (size_t i = 0; i < self->graph_count; i++) {
        put_graph(&json, self, &self->graphs[i]);
    }
    cli_json_close_array(&json);
    if (self->stage_count > 0) {
        put_layout(&json, self);
    }
    cli_json_close_object(&json);
    return cli_json_finish(&json);
}
