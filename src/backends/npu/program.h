/* A graph on the NPU: the CPU's plan, with a tiling table for the steps that the device runs. All
 * buffers lie in shared memory, so a step on the host needs no copies. */
#ifndef INGOT_BACKENDS_NPU_PROGRAM_H
#define INGOT_BACKENDS_NPU_PROGRAM_H

#include "backends/cpu/program.h"
#include "backends/npu/context.h"
#include "backends/npu/table/emitter.h"

typedef struct ingot_npu_buffer {
    ingot_npu_memory own; /* stands in for the caller's memory, unless that is lent */
    bool is_lent;
    uint64_t written_in; /* the stream's job that last stores to it, from 1 */
} ingot_npu_buffer;

typedef struct ingot_npu_program {
    ingot_cpu_program host; /* first, for its hooks */
    ingot_npu_context *context;
    ingot_npu_table table;
    ingot_npu_emitter emitter;
    bool has_code;
    bool has_warned;        /* of a tile that outgrew the scratchpad */
    ingot_control *control; /* of the execution under way */

    ingot_npu_place *places; /* these two by buffer */
    ingot_npu_buffer *buffers;
    ingot_npu_memory *pools; /* for the late buffers */
    ingot_npu_memory arena;
    ingot_npu_memory packed; /* the weights that were prepared here */
    ingot_npu_memory file;   /* the blob or context binary, if its weights are used */
    ingot_npu_memory copies; /* of the constants that lie in neither */
} ingot_npu_program;

/* The members of the backend's class. */
ingot_status ingot_npu_prepare(ingot_backend *backend, const ingot_program_source *source,
                               void *program);
void ingot_npu_release_program(void *program);
ingot_status ingot_npu_reserve(void *program, const int64_t *sizes);
ingot_status ingot_npu_run(void *program, const ingot_arguments *arguments);
ingot_status ingot_npu_wrap_binary(void *context, const ingot_binary_parts *parts,
                                   ingot_output_file *file);

/* The stages of a step. `next` is the first that no earlier step has, and moves on. */
ingot_npu_rows ingot_npu_stages_of(const ingot_npu_program *self, size_t step, size_t *next);

/* With the evaluator's symbols. */
ingot_status ingot_npu_check_stages(ingot_npu_program *self, ingot_npu_rows stages);

/* ---- memory.c. The caller holds the context's lock. ---- */

ingot_status ingot_npu_load_weights(ingot_npu_program *self);
void ingot_npu_free_memory(ingot_npu_program *self);

/* The first places every buffer and copies in the inputs; the second copies out the results. */
ingot_status ingot_npu_bring_arguments(ingot_npu_program *self, const ingot_arguments *arguments);
void ingot_npu_return_results(const ingot_npu_program *self, const ingot_arguments *arguments);

#endif
