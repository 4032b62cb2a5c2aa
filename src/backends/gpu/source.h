/* The whole text of a kernel, from its file and a dispatch of it. */
#ifndef INGOT_BACKENDS_GPU_SOURCE_H
#define INGOT_BACKENDS_GPU_SOURCE_H

#include "backends/gpu/dispatch.h"

typedef struct ingot_gpu_file {
    const char *name;
    const char *text;
} ingot_gpu_file;

/* Those of kernels/, which the build embeds. They end with {0}. */
extern const ingot_gpu_file ingot_gpu_files[];

/* Of all the files, and of the constants that every kernel gets. */
uint64_t ingot_gpu_hash_of_files(void);

/* Tells one package's kernels apart. */
uint64_t ingot_gpu_key_of(const ingot_gpu_dispatch *dispatch);

/* The entry point's name is INGOT_GPU_ENTRY_PREFIX and then the kernel's. */
#define INGOT_GPU_ENTRY_PREFIX "ingot_"
ingot_status ingot_gpu_write_source(const ingot_gpu_dispatch *dispatch, ingot_buffer *source);

#endif
