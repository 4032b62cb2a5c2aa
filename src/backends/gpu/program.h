/* A plan that the device and the CPU share out between them. */
#ifndef INGOT_BACKENDS_GPU_PROGRAM_H
#define INGOT_BACKENDS_GPU_PROGRAM_H

#include "backends/cpu/program.h"
#include "backends/gpu/context.h"

/* The device's side of one of the plan's buffers. */
typedef struct ingot_gpu_buffer {
    ingot_gpu_place place;
    ingot_gpu_memory *own; /* unless it lies in the arena or is a loan */
    size_t capacity;
    unsigned users;        /* the sides whose steps use it */
    bool is_narrow;        /* floats, which the device stores as halves */
    bool needs_range;      /* floats that halves could not hold, such as squares and their sums */
    bool needs_file_order; /* weights that a kernel without tensor cores reads */

    /* In this execution. */
    unsigned sides;
    ingot_gpu_loan *loan;
} ingot_gpu_buffer;

typedef struct ingot_gpu_step {
    bool is_on_device;
    bool misses_cores;
    ingot_gpu_code *codes[INGOT_GPU_MAX_DISPATCHES];
} ingot_gpu_step;

/* The steps after the host's last, as one recording. A fingerprint is of all that their launches
 * depend on: the sizes, and where the buffers lie. */
typedef struct ingot_gpu_replay {
    size_t first_step; /* the count of steps if nothing is to be replayed */
    uint64_t latest_fingerprint;
    uint64_t recorded_fingerprint;
    ingot_gpu_recording *recording;
} ingot_gpu_replay;

typedef struct ingot_gpu_program {
    ingot_cpu_program host;
    ingot_program_source source; /* the caller's, less the stored weights, which are the CPU's */
    ingot_gpu_context *context;
    ingot_gpu_settings settings;
    ingot_gpu_step *steps;
    ingot_gpu_buffer *buffers;
    void **places;           /* by buffer */
    ingot_gpu_memory **kept; /* the constants */
    size_t kept_count;
    size_t kept_capacity;

    ingot_plan device_plan; /* only its buffers, with the sizes that they have on the device */
    ingot_layout layout;
    ingot_gpu_memory *arena;
    size_t arena_bytes;
    ingot_gpu_place faults;
    bool has_clean_faults;
    ingot_gpu_place partials; /* of attention, if it is split */
    ingot_gpu_replay replay;
    ingot_gpu_work work;
    ingot_arena storage; /* of all the above */
} ingot_gpu_program;

/* The buffers that a step reads or writes, by index; INGOT_GPU_NO_BUFFER for an index that holds
 * none. */
#define INGOT_GPU_NO_BUFFER SIZE_MAX
size_t ingot_gpu_count_uses(const ingot_gpu_program *self, size_t step);
size_t ingot_gpu_buffer_used(const ingot_gpu_program *self, size_t step, size_t index);

static inline const ingot_node *ingot_gpu_node_of(const ingot_gpu_program *self, size_t step) {
    return self->source.schedule.items[self->host.plan.steps[step].node];
}

static inline const ingot_tensor *ingot_gpu_tensor_of(const ingot_gpu_program *self,
                                                      size_t buffer) {
    return self->source.graph->tensors[self->host.plan.buffers[buffer].tensors[0]];
}

/* placement.c: which side runs each step. */
ingot_status ingot_gpu_place_steps(ingot_gpu_program *self);

/* precision.c: how the device stores each buffer. */
void ingot_gpu_choose_types(ingot_gpu_program *self);

/* tensor_cores.c: which activations are packed, and which weights lie in fragments. */
void ingot_gpu_choose_cores(ingot_gpu_program *self);

/* constants.c: loads them on the sides that use them. */
ingot_status ingot_gpu_load_constants(ingot_gpu_program *self);

/* transfers.c */
ingot_status ingot_gpu_reserve(ingot_gpu_program *self, const int64_t *sizes);
void ingot_gpu_begin_transfers(ingot_gpu_program *self, const ingot_arguments *arguments);

/* Brings a step's buffers to its side, and notes which it will change. */
ingot_status ingot_gpu_bring_buffers(ingot_gpu_program *self, size_t step, const int64_t *sizes);

/* Brings the outputs, and the states that are not lent, back to the caller. */
ingot_status ingot_gpu_end_transfers(ingot_gpu_program *self, const int64_t *sizes);

/* Of activations and weights, each buffer once. */
size_t ingot_gpu_bytes_used(const ingot_gpu_program *self, size_t step, const int64_t *sizes);

/* replay.c */
void ingot_gpu_plan_replay(ingot_gpu_program *self);

/* Runs the steps from replay.first_step on, unless they differ from the last execution's. */
ingot_status ingot_gpu_try_replay(ingot_gpu_program *self, const ingot_arguments *arguments,
                                  bool *has_run);

/* program.c: the functions of ingot_backend_class. */
ingot_status ingot_gpu_prepare(ingot_backend *backend, const ingot_program_source *source,
                               void *memory);
void ingot_gpu_release(void *memory);
ingot_status ingot_gpu_reserve_program(void *memory, const int64_t *sizes);

/* execute.c */
ingot_status ingot_gpu_execute(void *memory, const ingot_arguments *arguments);

/* With `event`, it waits, and counts the launches and their time there. */
ingot_status ingot_gpu_launch_step(ingot_gpu_program *self, size_t step, const int64_t *sizes,
                                   ingot_step_event *event);

/* Fills in self->work. */
ingot_status ingot_gpu_describe_step(ingot_gpu_program *self, size_t step, const int64_t *sizes);

#endif
