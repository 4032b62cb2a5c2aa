/* The tile array's switches, as `connect` commands set them. A stream is a tree through them, from
 * an outbound DMA channel to inbound ones. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_SWITCHES_H
#define INGOT_BACKENDS_NPU_PROTOCOL_SWITCHES_H

#include "backends/npu/protocol/control_code.h"

typedef struct ingot_array_switch {
    bool is_fed[INGOT_ARRAY_SIDES][INGOT_ARRAY_MOST_LANES]; /* both by the port that leads out */
    ingot_array_port feeds[INGOT_ARRAY_SIDES][INGOT_ARRAY_MOST_LANES];
} ingot_array_switch;

/* Start from {0}. */
typedef struct ingot_array_switches {
    ingot_array_switch at[INGOT_ARRAY_MOST_COLUMNS][INGOT_ARRAY_ROW_COUNT];
} ingot_array_switches;

typedef struct ingot_array_end {
    ingot_array_tile tile;
    uint8_t channel;
} ingot_array_end;

enum {
    INGOT_ARRAY_MOST_STREAMS = INGOT_ARRAY_MOST_COLUMNS * 16, /* one for each outbound channel */
    INGOT_ARRAY_MOST_SINKS = INGOT_ARRAY_MOST_COLUMNS * INGOT_ARRAY_CORE_ROWS
};

typedef struct ingot_array_stream {
    ingot_array_end source;
    uint8_t sink_count;
    ingot_array_end sinks[INGOT_ARRAY_MOST_SINKS];
} ingot_array_stream;

typedef struct ingot_array_streams {
    size_t count;
    ingot_array_stream items[INGOT_ARRAY_MOST_STREAMS];
} ingot_array_streams;

/* Takes a decoded `connect`. */
void ingot_array_connect(ingot_array_switches *self, const ingot_array_command *command);

/* In the order of their sources' tiles. A route that leads back to no channel is no stream. */
ingot_status ingot_array_trace_streams(const ingot_array_switches *self,
                                       ingot_array_streams *streams);

#endif
