#include "backends/gpu/tiling.h"

#include "kernels/activations.h"

/* The first of each list has the fewest items, and this one fits 32 KB of local memory. */
static const ingot_gpu_tiling for_gpus[] = {
    {8, 8, 4, 2, 4}, {8, 16, 4, 1, 4},  {16, 16, 2, 1, 4},
    {8, 8, 8, 2, 4}, {16, 16, 4, 1, 4}, {16, 16, 8, 2, 4},
};

/* A CPU runs the items one after another, so each should fill its vector registers. */
static const ingot_gpu_tiling for_cpus[] = {
    {16, 4, 4, 2, 8},
    {16, 8, 6, 2, 8},
    {8, 8, 4, 2, 8},
    {8, 8, 4, 2, 4},
};

static size_t local_bytes(ingot_gpu_family family, const ingot_gpu_tiling *tiling) {
    const size_t staged = INGOT_SPAN + 4;
    size_t for_each_row = staged + 4 + (family == INGOT_GPU_GEMM ? 0 : INGOT_MAX_GROUP);
    return sizeof(float) *
           (ingot_gpu_tile_rows(tiling) * for_each_row + ingot_gpu_tile_columns(tiling) * staged);
}

const ingot_gpu_tiling *ingot_gpu_tiling_at(const ingot_gpu_device *device, ingot_gpu_family family,
                                            size_t index) {
    const ingot_gpu_tiling *tilings = device->info.is_cpu ? for_cpus : for_gpus;
    size_t count = device->info.is_cpu ? INGOT_COUNT(for_cpus) : INGOT_COUNT(for_gpus);
    for (const ingot_gpu_tiling *tiling = tilings; tiling < tilings + count; tiling++) {
        if ((size_t)tiling->down * tiling->across <= device->most_items &&
            local_bytes(family, tiling) <= device->local_bytes && index-- == 0) {
            return tiling;
        }
    }
    return NULL;
}

void ingot_gpu_pass_tiling(ingot_gpu_dispatch *d, const ingot_gpu_tiling *tiling) {
    d->launch.items = (size_t)tiling->down * tiling->across;
    ingot_gpu_constant(d, "ITEMS_ACROSS", tiling->across);
    ingot_gpu_constant(d, "ROWS", tiling->rows);
    ingot_gpu_constant(d, "VECTORS", tiling->vectors);
    ingot_gpu_constant(d, "LANES", tiling->lanes);
}
