/* One tile of a matmul: its sums in scratch memory, and their write-out. */
#ifndef INGOT_KERNELS_LINEAR_TILE_H
#define INGOT_KERNELS_LINEAR_TILE_H

#include "kernels/linear/panel.h"
#include "kernels/variant.h"

enum {
    /* Room for one panel's unpacked weights over a stretch of the depth: a slab. */
    SLAB_BYTES = 64 << 10,
    CACHE_LINE = 64
};

typedef struct linear_tile {
    const ingot_linear_args *args;
    ingot_range panels;
    ingot_range tokens;
    void *slab;
    float *sums;         /* [panels, tokens, INGOT_PANEL_ROWS] */
    size_t panel_stride; /* of `sums` */
} linear_tile;

/* The sums start at zero. */
linear_tile VARIANT(begin_tile)(const ingot_linear_args *args, ingot_tile tile);

/* Applies the multipliers, and the GLU if the matrix is gated, and stores the tile. */
void VARIANT(write_tile)(const linear_tile *tile);

static inline const ingot_panel *tile_panel(const linear_tile *tile, size_t panel) {
    return ingot_panel_at(tile->args->panels, tile->args->type, tile->args->input.width, panel);
}

static inline float *tile_sums(const linear_tile *tile, size_t panel, size_t token) {
    return tile->sums + (panel - tile->panels.first) * tile->panel_stride +
           (token - tile->tokens.first) * INGOT_PANEL_ROWS;
}

/* The address may lie past the weights' end: a prefetch never faults. */
INGOT_INLINE void prefetch_lines(const void *start, size_t offset, size_t lines) {
    for (size_t line = 0; line < lines; line++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)((uintptr_t)start + offset + line * CACHE_LINE), 0, 2);
    }
}

#endif
