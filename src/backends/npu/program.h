/* A graph on the NPU: the CPU's plan, and an engine that makes commands of its steps. All
 * buffers lie in shared memory, so a step on the host needs no copies. */
#ifndef INGOT_BACKENDS_NPU_PROGRAM_H
#define INGOT_BACKENDS_NPU_PROGRAM_H

#include "backends/cpu/program.h"
#include "backends/npu/blob/blob.h"
#include "backends/npu/code/library.h"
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
    const struct ingot_npu_engine *engine;
    uint16_t code;
    bool has_code;
    bool has_warned;        /* of a step that outgrew the device */
    ingot_control *control; /* of the execution under way */

    ingot_npu_table table; /* these two for the vector cores */
    ingot_npu_emitter emitter;

    int64_t *bounds; /* these four for the tile array */
    const int64_t *sizes;
    uint32_t offset; /* of the step that was checked last, as are its arguments */
    ingot_array_arguments arguments;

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

/* What differs between the two designs: the vector cores get a batch that is written from a tiling
 * table for each execution, and the tile array a pointer to control code that is written once. */
typedef struct ingot_npu_engine {
    ingot_plan_options (*plan_options)(ingot_isa isa);

    /* This and the next also put every symbol at its bound. */
    ingot_status (*compile)(ingot_npu_program *self, ingot_npu_linker *linker);

    /* In place of compiling. INGOT_UNSUPPORTED says that it is for another plan. */
    ingot_status (*use_blob)(ingot_npu_program *self, const ingot_npu_blob *blob);

    /* Compiles afresh, and appends to a blob's two sections. */
    ingot_status (*save)(const ingot_npu_program *self, ingot_npu_linker *linker,
                         ingot_stream_writer *tiling, ingot_stream_writer *layout);

    /* For the steps to come. The sizes are borrowed. */
    void (*take_sizes)(ingot_npu_program *self, const int64_t *sizes);

    /* INGOT_UNSUPPORTED says that the device has no code for it, and INGOT_LIMIT that it does not
     * fit at these sizes. Otherwise the other may follow. */
    ingot_status (*check_step)(ingot_npu_program *self, size_t step);
    ingot_status (*add_step)(ingot_npu_program *self, size_t step);
} ingot_npu_engine;

extern const ingot_npu_engine ingot_npu_table_engine;
extern const ingot_npu_engine ingot_npu_array_engine;

#define ingot_npu_fail_other_plan()                                                                \
    ingot_fail(INGOT_UNSUPPORTED, "it was compiled with other options or another release")

/* ---- execute.c ---- */

/* Adds the step's node to the last error. */
ingot_status ingot_npu_fail_at(const ingot_npu_program *self, uint64_t step, ingot_status status);

/* The device runs behind the host, so it says itself which step its failure belongs to. */
ingot_status ingot_npu_name_failure(const ingot_npu_program *self, ingot_status status);

/* Submits the batch and waits for it; the second only submits, and only one that is longer. */
ingot_status ingot_npu_catch_up(const ingot_npu_program *self);
ingot_status ingot_npu_flush_past(const ingot_npu_program *self, size_t bytes);

/* ---- memory.c. The caller holds the context's lock. ---- */

ingot_status ingot_npu_load_weights(ingot_npu_program *self);
void ingot_npu_free_memory(ingot_npu_program *self);

/* The first places every buffer and copies in the inputs; the second copies out the results. */
ingot_status ingot_npu_bring_arguments(ingot_npu_program *self, const ingot_arguments *arguments);
void ingot_npu_return_results(const ingot_npu_program *self, const ingot_arguments *arguments);

#endif
