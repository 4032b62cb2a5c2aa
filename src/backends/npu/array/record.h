/* What a blob keeps of one graph on the tile array, in .tiling_table: the control code of each
 * step, with every symbol at its bound. */
#ifndef INGOT_BACKENDS_NPU_ARRAY_RECORD_H
#define INGOT_BACKENDS_NPU_ARRAY_RECORD_H

#include "backends/npu/array/store.h"
#include "base/stream.h"

typedef struct ingot_array_recorded_step {
    const char *node;
    uint64_t key;
    size_t argument_count;
    ingot_string code; /* a header and commands; equal steps share theirs */
} ingot_array_recorded_step;

/* Its texts and its code are borrowed. */
typedef struct ingot_array_record {
    const char *name;
    uint64_t fingerprint;
    size_t columns;
    size_t step_count;
    ingot_array_recorded_step *steps; /* for ingot_free */
} ingot_array_record;

/* Gives `sizes`, for ingot_free, with 1 for a symbol that has no bound. They are NULL if the graph
 * cannot run with those. */
ingot_status ingot_array_sizes_at_bounds(const ingot_dims *dims, int64_t **sizes);

/* Leaves out the steps that the array does not take at those sizes. */
ingot_status ingot_array_write_record(const ingot_cpu_program *program, uint64_t fingerprint,
                                      size_t columns, ingot_stream_writer *out);

/* Reads the next. The commands are left for the device to check. */
ingot_status ingot_array_read_record(ingot_stream_reader *in, ingot_array_record *record);

#endif
