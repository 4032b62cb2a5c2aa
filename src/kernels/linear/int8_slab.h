/* An unpacked slab, as the integer loops take it. */
#ifndef INGOT_KERNELS_LINEAR_INT8_SLAB_H
#define INGOT_KERNELS_LINEAR_INT8_SLAB_H

#include "kernels/linear/tile.h"

enum {
    SLAB_SPANS = 8
};

_Static_assert(SLAB_SPANS *INGOT_SPAN % INGOT_MAX_GROUP == 0, "a slab holds whole groups");

typedef struct int8_slab {
    const linear_tile *tile;
    size_t panel;
    unpacked_span *weights; /* [spans], at the start of the tile's slab */
    size_t first_span;
    size_t spans;
    size_t group_spans;
    float plane_unit; /* see end_group */
    prefetcher ahead;
} int8_slab;

/* AMX, for whole scales. Returns how many of the tile's leading tokens it has done. */
size_t VARIANT(multiply_on_tiles)(int8_slab *slab);

#endif
