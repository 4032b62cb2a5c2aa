#include "cli/inspect/blob/header.h"
#include "cli/inspect/blob/placement.h"

static void put_stage(ingot_json_writer *json, const placement *self, size_t index) {
    const placed_stage *stage = &self->stages[index];
    ingot_json_open_object(json, NULL);
    ingot_json_put_unsigned(json, "stage", index);
    ingot_json_put_text(json, "node", stage->node);
    ingot_json_put_text(json, "program", stage->program);
    ingot_json_put_unsigned(json, "columns", stage->columns);
    ingot_json_put_unsigned(json, "cores", stage->cores);
    ingot_json_put_unsigned(json, "data_bytes", stage->data_bytes);
    ingot_json_put_unsigned(json, "streams", stage->stream_count);
    ingot_json_put_unsigned(json, "packets", stage->packets);
    ingot_json_put_unsigned(json, "bytes_moved", stage->bytes_moved);
    ingot_json_put_unsigned(json, "control_bytes", stage->control_bytes);
    ingot_json_close_object(json);
}

static void put_graph(ingot_json_writer *json, const placement *self, const placed_graph *graph) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "name", graph->name);
    ingot_json_put_unsigned(json, "columns", graph->columns);
    ingot_json_put_unsigned(json, "control_bytes", graph->control_bytes);
    ingot_json_put_unsigned(json, "submit_bytes", graph->submit_bytes);
    ingot_json_open_array(json, "stages");
    for (size_t i = graph->first_stage; i < graph->stage_end; i++) {
        put_stage(json, self, i);
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}

static void put_place(ingot_json_writer *json, ingot_array_tile tile) {
    ingot_json_put_unsigned(json, "column", tile.column);
    ingot_json_put_unsigned(json, "row", tile.row);
}

static void put_end(ingot_json_writer *json, const char *key, ingot_array_end end) {
    ingot_json_open_object(json, key);
    put_place(json, end.tile);
    ingot_json_put_unsigned(json, "channel", end.channel);
    ingot_json_close_object(json);
}

static void put_layout(ingot_json_writer *json, const placement *self) {
    const stage_layout *layout = &self->layout;
    ingot_json_open_object(json, "placement");
    ingot_json_put_unsigned(json, "stage", self->chosen_stage);
    ingot_json_open_array(json, "tiles");
    INGOT_ARRAY_FOR_TILES (ingot_array_all(self->chosen_columns), place) {
        const placed_tile *tile = &layout->tiles[place.column][place.row];
        if (tile->bytes > 0) {
            ingot_json_open_object(json, NULL);
            put_place(json, place);
            ingot_json_put_unsigned(json, "blocks", tile->jobs);
            ingot_json_put_unsigned(json, "bytes", tile->bytes);
            ingot_json_close_object(json);
        }
    }
    ingot_json_close_array(json);
    ingot_json_open_array(json, "streams");
    for (size_t i = 0; i < layout->streams.count; i++) {
        const ingot_array_stream *stream = &layout->streams.items[i];
        ingot_json_open_object(json, NULL);
        put_end(json, "from", stream->source);
        ingot_json_open_array(json, "to");
        for (size_t k = 0; k < stream->sink_count; k++) {
            put_end(json, NULL, stream->sinks[k]);
        }
        ingot_json_close_array(json);
        ingot_json_close_object(json);
    }
    ingot_json_close_array(json);
    ingot_json_close_object(json);
}

ingot_status placement_print_json(const placement *self) {
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    blob_put_header(&json, self->blob);
    ingot_json_open_array(&json, "graphs");
    for (size_t i = 0; i < self->graph_count; i++) {
        put_graph(&json, self, &self->graphs[i]);
    }
    ingot_json_close_array(&json);
    if (self->stage_count > 0) {
        put_layout(&json, self);
    }
    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}
