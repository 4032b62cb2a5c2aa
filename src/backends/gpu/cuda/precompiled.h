/* The kernels that the build has compiled with nvcc, and embedded. Without nvcc there are none. */
#ifndef INGOT_BACKENDS_GPU_CUDA_PRECOMPILED_H
#define INGOT_BACKENDS_GPU_CUDA_PRECOMPILED_H

#include <stdint.h>

typedef struct ingot_cuda_fatbin {
    uint64_t key; /* of its dispatch */
    const char *start;
    const char *end;
} ingot_cuda_fatbin;

extern const ingot_cuda_fatbin ingot_cuda_fatbins[]; /* ends with {0} */

#endif
