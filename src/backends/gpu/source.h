/* The whole text of a kernel, from its file and a dispatch of it. */
#ifndef INGOT_BACKENDS_GPU_SOURCE_H
#define INGOT_BACKENDS_GPU_SOURCE_H

#include "backends/gpu/dispatch.h"

typedef struct ingot_gpu_file {
    const char *name;
    const char *text;
    bool is_cuda; /* there it takes the place of another of its name */
} ingot_gpu_file;

/* Those of kernels/, which the build embeds. They end with {0}. */
extern const ingot_gpu_file ingot_gpu_files[];

/* Of all the files, and of the constants that every kernel gets. */
uint64_t ingot_gpu_hash_of_files(void);

/* Tells one package's kernels apart. */
uint64_t ingot_gpu_key_of(const ingot_gpu_dispatch *dispatch);

/* The entry point's name is INGOT_GPU_ENTRY_PREFIX and then the kernel's. In OpenCL its parameters
 * are a launch's buffers, and then a struct of its words. In CUDA its one parameter has, for each
 * launch that is joined, the two counts of groups and then `arguments` itself; z counts those. */
#define INGOT_GPU_ENTRY_PREFIX "ingot_"
ingot_status ingot_gpu_write_source(const ingot_gpu_dispatch *dispatch, ingot_gpu_dialect dialect,
                                    ingot_buffer *source);

/* In CUDA a module has this word, which gives the shared memory that its launches need. */
#define INGOT_GPU_SHARED_BYTES "shared_bytes"

#endif
