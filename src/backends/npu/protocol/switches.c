#include "backends/npu/protocol/switches.h"

#include <string.h>

void ingot_array_connect(ingot_array_switches *self, const ingot_array_command *command) {
    const ingot_array_port to = command->connection.to;
    INGOT_ARRAY_FOR_TILES (command->tiles, tile) {
        ingot_array_switch *own = &self->at[tile.column][tile.row];
        own->is_fed[to.side][to.lane] = true;
        own->feeds[to.side][to.lane] = command->connection.from;
    }
}

static bool find_source(const ingot_array_switches *self, ingot_array_end sink,
                        ingot_array_end *source) {
    ingot_array_tile tile = sink.tile;
    ingot_array_port port = {INGOT_ARRAY_DMA, sink.channel};
    for (size_t hops = 0; hops < INGOT_ARRAY_MOST_COLUMNS * INGOT_ARRAY_ROW_COUNT; hops++) {
        const ingot_array_switch *own = &self->at[tile.column][tile.row];
        if (!own->is_fed[port.side][port.lane]) {
            return false;
        }
        const ingot_array_port from = own->feeds[port.side][port.lane];
        if (from.side == INGOT_ARRAY_DMA) {
            *source = (ingot_array_end){tile, from.lane};
            return true;
        }
        tile = ingot_array_neighbour(tile, from.side);
        port = (ingot_array_port){(uint8_t)ingot_array_opposite(from.side), from.lane};
    }
    return false;
}

static int rank_of(ingot_array_end end) {
    return (end.tile.column * INGOT_ARRAY_ROW_COUNT + end.tile.row) * INGOT_ARRAY_MOST_LANES +
           end.channel;
}

/* Adds it if it is new. */
static ingot_array_stream *stream_from(ingot_array_streams *streams, ingot_array_end source) {
    size_t place = streams->count;
    while (place > 0 && rank_of(streams->items[place - 1].source) >= rank_of(source)) {
        place--;
    }
    ingot_array_stream *stream = &streams->items[place];
    if (place == streams->count || rank_of(stream->source) != rank_of(source)) {
        memmove(stream + 1, stream, (streams->count++ - place) * sizeof *stream);
        stream->source = source;
        stream->sink_count = 0;
    }
    return stream;
}

ingot_status ingot_array_trace_streams(const ingot_array_switches *self,
                                       ingot_array_streams *streams) {
    streams->count = 0;
    INGOT_ARRAY_FOR_TILES (ingot_array_all(INGOT_ARRAY_MOST_COLUMNS), tile) {
        const size_t channels = ingot_array_kind_of(tile.row).channels;
        for (ingot_array_end sink = {tile, 0}, source; sink.channel < channels; sink.channel++) {
            if (!find_source(self, sink, &source)) {
                continue;
            }
            ingot_array_stream *stream = stream_from(streams, source);
            if (stream->sink_count == INGOT_ARRAY_MOST_SINKS) {
                return ingot_fail(INGOT_LIMIT, "a stream has at most %d ends",
                                  INGOT_ARRAY_MOST_SINKS);
            }
            stream->sinks[stream->sink_count++] = sink;
        }
    }
    return INGOT_OK;
}
