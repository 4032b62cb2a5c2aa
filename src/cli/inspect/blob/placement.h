/* Where a blob's control code puts its work on the tile array. It is read back from the commands,
 * so this is what the device will do. */
#ifndef INGOT_CLI_INSPECT_BLOB_PLACEMENT_H
#define INGOT_CLI_INSPECT_BLOB_PLACEMENT_H

#include "backends/npu/array/record.h"
#include "backends/npu/blob/blob.h"
#include "backends/npu/protocol/switches.h"
#include "cli/inspect/blob.h"

typedef struct placed_tile {
    bool has_program;
    uint32_t jobs;
    uint32_t bytes; /* where its last buffer ends */
} placed_tile;

/* From a `reset` to an `await`. */
typedef struct placed_stage {
    const char *node;
    char program[sizeof((ingot_npu_kernel){0}.name)];
    size_t columns;
    size_t cores;
    size_t data_bytes; /* of the fullest core */
    uint64_t packets;
    uint64_t bytes_moved; /* between memory and the array */
    size_t control_bytes;
    size_t stream_count;
} placed_stage;

typedef struct stage_layout {
    placed_tile tiles[INGOT_ARRAY_MOST_COLUMNS][INGOT_ARRAY_ROW_COUNT];
    ingot_array_switches switches;
    ingot_array_streams streams;
} stage_layout;

typedef struct placed_graph {
    const char *name;
    size_t columns;
    size_t first_stage;
    size_t stage_end;
    size_t control_bytes; /* in the instruction buffer, where equal steps share their code */
    size_t submit_bytes;  /* of one execution's `start` commands */
} placed_graph;

/* Start from {blob}. */
typedef struct placement {
    const ingot_npu_blob *blob;
    placed_graph *graphs;
    size_t graph_count;
    size_t graph_capacity;
    placed_stage *stages;
    size_t stage_count;
    size_t stage_capacity;

    size_t chosen_stage; /* these three are of one stage, if there is any */
    size_t chosen_columns;
    stage_layout layout;
} placement;

/* The caller frees it after a failure too. */
ingot_status placement_read(const inspect_blob_settings *settings, placement *self);
void placement_free(placement *self);

ingot_status placement_print_text(const placement *self);
ingot_status placement_print_json(const placement *self);

#endif
