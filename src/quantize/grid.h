/* The block formats as the quantizer sees them: groups of weights, each rounded to the levels of
 * one of several candidate scales. */
#ifndef INGOT_QUANTIZE_GRID_H
#define INGOT_QUANTIZE_GRID_H

#include "ingot/core.h"

enum {
    INGOT_GRID_CANDIDATES = 16,
    INGOT_GRID_LARGEST_GROUP = 32
};

/* weight = level * scale - offset */
typedef struct ingot_grid_candidates {
    float scales[INGOT_GRID_CANDIDATES];
    float offsets[INGOT_GRID_CANDIDATES];
    int codes[INGOT_GRID_CANDIDATES]; /* the two, as the format stores them */
} ingot_grid_candidates;

typedef struct ingot_grid {
    ingot_type type;
    size_t group;
    float lowest; /* level; they are whole numbers, but for NVFP4's */
    float highest;

    /* Sets the scales that all groups of a zeroed block share. NULL if there are none. */
    void (*share_scales)(const float *values, void *block);
    void (*propose)(const void *block, const float *group, ingot_grid_candidates *candidates);

    /* Once for each group of a block, in any order. */
    void (*store)(void *block, size_t part, int code, const float *levels);
} ingot_grid;

/* NULL for a type without one. */
const ingot_grid *ingot_grid_of(ingot_type type);

/* Prepares the blocks of `count` values for their groups. */
void ingot_grid_start_blocks(const ingot_grid *grid, const float *values, void *encoded,
                             size_t count);

#endif
