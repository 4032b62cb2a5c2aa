/* Finding lanes for streams, and writing control code. */
#ifndef INGOT_BACKENDS_NPU_ARRAY_ROUTER_H
#define INGOT_BACKENDS_NPU_ARRAY_ROUTER_H

#include "backends/npu/array/compile.h"
#include "backends/npu/protocol/control_code.h"

/* Sets the command's size from the end of its last member. */
void array_put(ingot_array_writer *out, ingot_array_command *command, const void *end);

#define ARRAY_PUT(out, command, last) array_put(out, &(command), &(command).last + 1)

/* Start from {out, columns}. */
typedef struct array_router {
    ingot_array_writer *out;
    size_t columns;
    uint8_t lanes_taken[INGOT_ARRAY_MOST_COLUMNS][INGOT_ARRAY_ROW_COUNT][INGOT_ARRAY_SIDES];
} array_router;

/* A tree from one tile's outbound channel to the same inbound channel of each of `sinks`. */
ingot_status array_route(array_router *self, ingot_array_tile source, size_t outbound,
                         ingot_array_tiles sinks, size_t inbound);

#endif
