/* What every kernel is given and returns. */
#ifndef INGOT_KERNELS_TILE_H
#define INGOT_KERNELS_TILE_H

#include "base/size.h"

/* Indices come from the caller at run time, so the kernel that follows them checks them. */
typedef enum ingot_fault {
    INGOT_FAULT_NONE,
    INGOT_FAULT_ROW,
    INGOT_FAULT_SEQUENCE,
    INGOT_FAULT_POSITION,
    INGOT_FAULT_PAGE,
    INGOT_FAULT_EXPERT,
    INGOT_FAULT_STATE,
} ingot_fault;

typedef struct ingot_tile {
    size_t x;
    size_t y;
    void *scratch;  /* aligned to 64 bytes; for the kernels that state a need */
    size_t workers; /* how many share the grid; it may change a kernel's speed, never its result */
} ingot_tile;

/* Unless a kernel says otherwise, x counts blocks of this many rows and y is zero. */
enum {
    INGOT_TILE_ROWS = 16
};

/* The part of [0, total) that the tile at `index` covers. */
typedef struct ingot_range {
    size_t first;
    size_t end;
} ingot_range;

static inline ingot_range ingot_tile_range(size_t index, size_t size, size_t total) {
    return (ingot_range){index * size, ingot_min((index + 1) * size, total)};
}

#endif
