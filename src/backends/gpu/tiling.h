/* The tile sizes of the matmul kernels. No choice among them changes a result. */
#ifndef INGOT_BACKENDS_GPU_TILING_H
#define INGOT_BACKENDS_GPU_TILING_H

#include "backends/gpu/dispatch.h"

/* Each has a tiling of its own. */
typedef enum ingot_gpu_family {
    INGOT_GPU_GEMM,
    INGOT_GPU_PREFILL,
    INGOT_GPU_PREFILL_DOTS,
    INGOT_GPU_FAMILY_COUNT
} ingot_gpu_family;

/* A group's items form a grid, and each has `rows` by `vectors` sums of `lanes` floats. */
typedef struct ingot_gpu_tiling {
    uint32_t down;
    uint32_t across;
    uint32_t rows;
    uint32_t vectors;
    uint32_t lanes;
} ingot_gpu_tiling;

/* Those that the device has room for, with the likely best first; NULL after the last. */
const ingot_gpu_tiling *ingot_gpu_tiling_at(const ingot_gpu_device *device, ingot_gpu_family family,
                                            size_t index);

void ingot_gpu_pass_tiling(ingot_gpu_dispatch *d, const ingot_gpu_tiling *tiling);

static inline size_t ingot_gpu_tile_rows(const ingot_gpu_tiling *tiling) {
    return (size_t)tiling->down * tiling->rows;
}

static inline size_t ingot_gpu_tile_columns(const ingot_gpu_tiling *tiling) {
    return (size_t)tiling->across * tiling->vectors * tiling->lanes;
}

#endif
