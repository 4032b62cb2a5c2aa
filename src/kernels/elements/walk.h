/* A tile's part of a walk, in runs along the innermost axis. */
#ifndef INGOT_KERNELS_ELEMENTS_WALK_H
#define INGOT_KERNELS_ELEMENTS_WALK_H

#include "kernels/variant.h"

typedef struct walker {
    const ingot_walk *walk;
    size_t index[INGOT_MAX_RANK];
    size_t at[2];    /* where the run starts in each operand */
    size_t position; /* and in the box */
    size_t count;    /* zero after the last run */
    size_t end;
} walker;

static inline void measure_run(walker *self) {
    size_t last = self->walk->rank - 1;
    self->count =
        ingot_min(self->walk->shape[last] - self->index[last], self->end - self->position);
}

static inline void begin_walk(walker *self, const ingot_walk *walk, size_t tile) {
    size_t total = 1;
    size_t rest = tile * INGOT_TILE_ELEMENTS;
    self->walk = walk;
    self->position = rest;
    self->at[0] = walk->starts[0];
    self->at[1] = walk->starts[1];
    for (size_t axis = walk->rank; axis-- > 0;) {
        total *= walk->shape[axis];
        self->index[axis] = rest % walk->shape[axis];
        rest /= walk->shape[axis];
        self->at[0] += self->index[axis] * walk->strides[0][axis];
        self->at[1] += self->index[axis] * walk->strides[1][axis];
    }
    self->end = ingot_min(self->position + INGOT_TILE_ELEMENTS, total);
    measure_run(self);
}

static inline void next_run(walker *self) {
    const ingot_walk *walk = self->walk;
    size_t steps = self->count;
    self->position += steps;
    for (size_t axis = walk->rank; axis-- > 0; steps = 1) {
        bool wraps = self->index[axis] + steps == walk->shape[axis];
        steps -= wraps ? walk->shape[axis] : 0;
        self->index[axis] += steps;
        self->at[0] += steps * walk->strides[0][axis];
        self->at[1] += steps * walk->strides[1][axis];
        if (!wraps) {
            break;
        }
    }
    measure_run(self);
}

#endif
