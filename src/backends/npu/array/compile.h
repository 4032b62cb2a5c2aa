/* The tile array's compiler: from one step of a plan, at given sizes, to its control code. */
#ifndef INGOT_BACKENDS_NPU_ARRAY_COMPILE_H
#define INGOT_BACKENDS_NPU_ARRAY_COMPILE_H

#include "backends/cpu/program.h"
#include "backends/npu/protocol/batch.h"
#include "kernels/array/args.h"

/* All that decides the code, so that equal layers share theirs. It has no padding of its own. */
typedef struct ingot_array_step {
    /* A pointer here is a device address whose buffer object is one more than the number of an
     * argument of the `start`. */
    ingot_kernel_args args;
    size_t grid[2];
    size_t kernel;
    size_t zero;                                /* of an image's codes */
    size_t weight_types[INGOT_MAX_PROJECTIONS]; /* of a language model's matmul */
} ingot_array_step;

typedef struct ingot_array_arguments {
    size_t buffers[INGOT_NPU_MOST_ARGUMENTS];
    size_t count;
} ingot_array_arguments;

/* Without `sizes` it gives enough to tell the programs. Fails with INGOT_UNSUPPORTED, and
 * the cause, if no program takes the step. */
ingot_status ingot_array_describe_step(const ingot_cpu_program *program, size_t index,
                                       const int64_t *sizes, ingot_array_step *step,
                                       ingot_array_arguments *arguments);

/* A step runs as this many stages, each with one program. */
size_t ingot_array_count_parts(const ingot_array_step *step);
ingot_array_program_id ingot_array_program_of(const ingot_array_step *step, size_t part);

/* It goes on counting past its room. */
typedef struct ingot_array_writer {
    ingot_npu_batch code;
    size_t needed;
} ingot_array_writer;

ingot_array_writer ingot_array_begin(void *room, size_t bytes);

/* Fails with INGOT_LIMIT, and the size, if a buffer does not fit its tile. */
ingot_status ingot_array_compile(const ingot_array_step *step, size_t columns,
                                 ingot_array_writer *out);

/* Equal for steps that have the same code. */
uint64_t ingot_array_key_of(const ingot_array_step *step, size_t columns);

#endif
