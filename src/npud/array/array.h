/* A context's partition of the tile array.
 *
 * Programs and streams do all that their locks allow, and then return. The worker's threads go
 * round the columns and call them, until nothing moves: the stage has then ended, or it is
 * deadlocked. */
#ifndef INGOT_NPUD_ARRAY_ARRAY_H
#define INGOT_NPUD_ARRAY_ARRAY_H

#include "backends/npu/protocol/switches.h"
#include "npud/worker.h"

typedef struct npud_channel {
    uint32_t count; /* of descriptors */
    uint32_t next;
    uint32_t at; /* a shim's has a queue in their place, which lies here in the control code */
    uint32_t end;
    ingot_array_descriptor descriptors[INGOT_ARRAY_MOST_DESCRIPTORS];
} npud_channel;

typedef struct npud_tile {
    _Alignas(64) ingot_array_lock locks[INGOT_ARRAY_MOST_LOCKS];
    npud_channel channels[2][INGOT_ARRAY_MOST_LANES]; /* inbound, outbound */
    uint8_t *memory;
    const ingot_npu_kernel *program; /* NULL once it is done */
    int awaited;                     /* the lock that it last returned with; -1 before it starts */
} npud_tile;

typedef struct npud_column {
    npud_tile tiles[INGOT_ARRAY_ROW_COUNT];
    _Atomic bool is_taken; /* by a thread, to run its programs and the streams that start here */
    size_t first_stream;
    size_t stream_end;
} npud_column;

typedef struct npud_array {
    npud_column columns[INGOT_ARRAY_MOST_COLUMNS];
    ingot_array_switches switches;
    ingot_array_streams streams;

    ingot_npu_start start; /* these four of the one under way */
    size_t argument_count;
    ingot_string control;
    const npud_code *code;

    size_t columns_used;
    size_t threads;
    _Atomic uint64_t moves; /* how often a visit to a column has changed something */
    _Atomic bool is_still;
} npud_array;

static inline npud_tile *npud_tile_at(npud_array *self, ingot_array_tile tile) {
    return &self->columns[tile.column].tiles[tile.row];
}

static inline npud_channel *npud_channel_at(npud_array *self, ingot_array_end end,
                                            bool is_outbound) {
    return &npud_tile_at(self, end.tile)->channels[is_outbound][end.channel];
}

/* control.c. The first comes before the sandbox. The second returns when the code has ended. */
ingot_status npud_make_array(npud_worker *worker);
ingot_status npud_start_array(npud_worker *worker, const ingot_npu_start *start);

/* sweep.c. Runs the configured array until nothing moves, or the job is aborted. */
ingot_status npud_run_array(npud_worker *worker);

/* streams.c. Whether the channel could move a packet now. */
bool npud_is_ready(npud_array *self, ingot_array_end end, bool is_outbound);

/* Moves packets while all of the stream's ends are ready, and counts them. */
ingot_status npud_run_stream(npud_worker *worker, npud_core *core, const ingot_array_stream *stream,
                             size_t *packets);

/* deadlock.c. Of an array in which nothing moves: fails unless all has ended. */
ingot_status npud_check_end(npud_array *self);

#endif
