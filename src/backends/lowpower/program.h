/* A graph on the low-power backend: its image, and the runner that executes that here. */
#ifndef INGOT_BACKENDS_LOWPOWER_PROGRAM_H
#define INGOT_BACKENDS_LOWPOWER_PROGRAM_H

#include "backends/backend.h"
#include "backends/lowpower/runner/format.h"

typedef struct ingot_lowpower_program {
    const ingot_graph *graph;
    ingot_pages image;
    ingot_runner runner;
    ingot_kernel kernels[INGOT_IMAGE_KERNEL_COUNT];
    ingot_arena memory; /* the runner's buffers, and these two, by port: */
    const ingot_tensor **tensors;
    void **elements;
} ingot_lowpower_program;

/* How many bytes of a file are an image; zero if it starts with none. */
size_t ingot_lowpower_image_bytes(ingot_mapping file);

#endif
