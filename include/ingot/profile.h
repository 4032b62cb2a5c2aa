/* Profiling: an event for each step that a backend runs, with its time and its work. ingot/cpu.h
 * has the key that takes a profiler, and measures the ceilings to hold the work against. */
#ifndef INGOT_PROFILE_H
#define INGOT_PROFILE_H

#include "ingot/core.h"

typedef enum ingot_step_kind {
    INGOT_STEP_OTHER = 0,
    INGOT_STEP_MATMUL = 1, /* with all that is fused into it */
    INGOT_STEP_ATTENTION = 2,
} ingot_step_kind;

/* The units whose peak rate bounds a step's multiply-adds. */
typedef enum ingot_ceiling {
    INGOT_CEILING_NONE = 0,
    INGOT_CEILING_FP32 = 1,
    INGOT_CEILING_INT8 = 2,
    INGOT_CEILING_AMX = 3,
} ingot_ceiling;

/* On an NPU: one tile on a core, or that core's transfers between two tiles. */
typedef struct ingot_step_activity {
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t bytes; /* moved, or of kernel code fetched */
    uint32_t core;
    uint32_t is_dma;
} ingot_step_activity;

/* The library fills this in, so `struct_size` tells which fields its release has. */
typedef struct ingot_step_event {
    size_t struct_size;
    size_t step; /* an execution runs steps 0 to step_count - 1; a node may take several */
    size_t step_count;
    const char *node; /* this and `op` are those of ingot_graph_node */
    const char *op;
    const char *kernel;
    ingot_step_kind kind;
    const char *graph;
    const char *const *weights; /* the names of a matmul's matrices */
    size_t weight_count;
    size_t rows; /* the outermost dimension of the node's first output */

    uint64_t start_ns; /* on CLOCK_MONOTONIC */
    uint64_t duration_ns;

    /* The least work that gives the result; zero for INGOT_STEP_OTHER. Attention counts each token
     * up to its position, and a mixture only the experts that were chosen. The step can be no
     * faster than its multiply-adds at `ceiling`, nor than its bytes at the rate of memory, unless
     * they are in the processor's caches. */
    uint64_t multiply_adds;
    uint64_t bytes_read; /* of weights or of the KV cache, each byte once */
    ingot_ceiling ceiling;

    /* A GPU ran it, and `duration_ns` is by its clock. The work of paged attention and the experts'
     * bytes are then not counted. */
    bool is_on_device;

    /* An NPU ran it, and the rest is as that counted. The code fetched is modelled: a core holds
     * one kernel, and fetches all of another when a tile needs that. */
    bool is_on_npu;
    uint64_t bytes_moved; /* between memory and the scratchpads; for a GPU, see `launches` */
    uint64_t code_bytes_fetched;
    const ingot_step_activity *activities;
    size_t activity_count;

    /* Of kernels on a GPU. There `bytes_moved` is counted from the plan: the whole of each tensor
     * and weight that the step reads or writes, once, and no state. */
    size_t launches;
} ingot_step_event;

typedef struct ingot_profiler {
    size_t struct_size;
    /* Called after each step that succeeds, on the thread that executes the graph. Its own time
     * counts towards no step. The event and its texts last until it returns. It must not use the
     * graph. */
    void (*on_step)(void *user, const ingot_step_event *event);
    void *user;
} ingot_profiler;

#endif
