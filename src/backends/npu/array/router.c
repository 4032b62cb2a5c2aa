#include "backends/npu/array/router.h"

#include <string.h>

void array_put(ingot_array_writer *out, ingot_array_command *command, const void *end) {
    size_t used = (size_t)((const char *)end - (const char *)command);
    command->header.bytes = (uint16_t)ingot_round_up(used, sizeof(uint64_t));
    memset((char *)command + used, 0, command->header.bytes - used);
    ingot_npu_put_command(&out->code, &command->header);
    out->needed += command->header.bytes;
}

/* Where a stream enters each tile that it has reached. */
typedef struct stream_tree {
    bool has_reached[INGOT_ARRAY_MOST_COLUMNS][INGOT_ARRAY_ROW_COUNT];
    ingot_array_port entries[INGOT_ARRAY_MOST_COLUMNS][INGOT_ARRAY_ROW_COUNT];
} stream_tree;

static void connect(array_router *self, const stream_tree *tree, ingot_array_tile tile,
                    ingot_array_port to) {
    ingot_array_command command = {{.type = INGOT_ARRAY_CONNECT},
                                   ingot_array_only(tile),
                                   .connection = {tree->entries[tile.column][tile.row], to}};
    ARRAY_PUT(self->out, command, connection);
}

/* Memory tiles have no lanes between them, so a stream changes columns in the row above them. */
static ingot_array_side side_towards(ingot_array_tile at, ingot_array_tile sink) {
    size_t row = at.column == sink.column ? sink.row : INGOT_ARRAY_FIRST_CORE_ROW;
    return at.row < row              ? INGOT_ARRAY_NORTH
           : at.row > row            ? INGOT_ARRAY_SOUTH
           : at.column < sink.column ? INGOT_ARRAY_EAST
                                     : INGOT_ARRAY_WEST;
}

static ingot_status extend(array_router *self, stream_tree *tree, ingot_array_tile at,
                           ingot_array_tile sink) {
    while (at.column != sink.column || at.row != sink.row) {
        const ingot_array_side side = side_towards(at, sink);
        const ingot_array_tile next = ingot_array_neighbour(at, side);
        if (!tree->has_reached[next.column][next.row]) {
            const uint8_t lane = self->lanes_taken[at.column][at.row][side]++;
            if (lane >= ingot_array_count_lanes(at, side, self->columns)) {
                return ingot_fail(INGOT_LIMIT, "no lane is left from tile (%u,%u) to (%u,%u)",
                                  at.column, at.row, next.column, next.row);
            }
            connect(self, tree, at, (ingot_array_port){(uint8_t)side, lane});
            tree->has_reached[next.column][next.row] = true;
            tree->entries[next.column][next.row] =
                (ingot_array_port){(uint8_t)ingot_array_opposite(side), lane};
        }
        at = next;
    }
    return INGOT_OK;
}

ingot_status array_route(array_router *self, ingot_array_tile source, size_t outbound,
                         ingot_array_tiles sinks, size_t inbound) {
    stream_tree tree = {0};
    tree.entries[source.column][source.row] =
        (ingot_array_port){INGOT_ARRAY_DMA, (uint8_t)outbound};
    INGOT_ARRAY_FOR_TILES (sinks, sink) {
        INGOT_TRY(extend(self, &tree, source, sink));
        connect(self, &tree, sink, (ingot_array_port){INGOT_ARRAY_DMA, (uint8_t)inbound});
    }
    return INGOT_OK;
}
