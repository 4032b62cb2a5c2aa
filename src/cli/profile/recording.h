/* What --profile keeps while models run: totals for each step, and the first runs one by one. */
#ifndef INGOT_CLI_PROFILE_RECORDING_H
#define INGOT_CLI_PROFILE_RECORDING_H

#include "base/memory.h"
#include "ingot/cpu.h"

enum {
    PROFILE_MAX_SLICES = 200000,
    PROFILE_MAX_ACTIVITIES = 400000,
    PROFILE_CEILING_COUNT = INGOT_CEILING_AMX + 1
};

/* A language model's execution on one token is decode. Any other model has runs. */
typedef enum profile_phase {
    PROFILE_PREFILL,
    PROFILE_DECODE,
    PROFILE_RUN,
    PROFILE_PHASE_COUNT
} profile_phase;

extern const char *const profile_phase_names[PROFILE_PHASE_COUNT];
extern const char *const profile_ceiling_names[PROFILE_CEILING_COUNT];

typedef struct profile_totals {
    uint64_t calls;
    uint64_t duration_ns;
    uint64_t multiply_adds[PROFILE_CEILING_COUNT];
    uint64_t bytes_read;
    uint64_t bytes_moved; /* these two on an NPU */
    uint64_t code_bytes_fetched;
} profile_totals;

typedef struct profile_step {
    const char *label; /* the same in every layer; NULL until the step has run */
    const char *node;
    const char *op;
    const char *kernel;
    ingot_step_kind kind;
    profile_totals totals[PROFILE_PHASE_COUNT];
} profile_step;

/* One opening of a model. */
typedef struct profile_model {
    struct profile_recording *recording;
    struct profile_model *next;
    size_t number; /* from 1 */
    const char *path;
    const char *graph;                /* NULL until it has run */
    struct profile_model *next_graph; /* of the same file */
    bool has_tokens;
    bool used_device; /* so the CPU's ceilings say nothing */
    bool used_npu;
    size_t npu_cores; /* that have been seen at work */
    int64_t threads;  /* zero for the default */
    profile_step *steps;
    size_t step_count;
    profile_phase phase; /* of the execution under way */
    uint64_t tokens[PROFILE_PHASE_COUNT];
    ingot_cpu_ceilings ceilings; /* zeros until they are measured */
} profile_model;

/* One run of one step. */
typedef struct profile_slice {
    const profile_model *model;
    size_t step;
    size_t rows;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t multiply_adds;
    uint64_t bytes_read;
    uint64_t bytes_moved;
    size_t launches;
    uint64_t code_bytes_fetched;
    size_t first_activity;
    size_t activity_count;
    ingot_ceiling ceiling;
    profile_phase phase;
} profile_slice;

/* Start from {0}. Its models run on one thread. */
typedef struct profile_recording {
    ingot_arena arena;
    profile_model *models;
    profile_slice *slices;
    size_t slice_count;
    size_t slice_capacity;
    size_t steps_left_out; /* of the slices */
    ingot_step_activity *activities;
    size_t activity_count;
    size_t activity_capacity;
    bool out_of_memory;
} profile_recording;

ingot_status profile_add_model(profile_recording *recording, const char *path, int64_t threads,
                               bool has_tokens, ingot_profiler *profiler);
void profile_free(profile_recording *recording);

#endif
