/* The ops that slide a window over an image. */
#ifndef INGOT_GRAPH_OPS_WINDOW_H
#define INGOT_GRAPH_OPS_WINDOW_H

#include "graph/op.h"
#include "ingot/tensor_ops.h"

/* A node's window as if it had three spatial axes: those that it lacks come first, with size 1. */
typedef struct ingot_full_window {
    ingot_window window;
    ingot_dim input[INGOT_MAX_SPATIAL];
    ingot_dim output[INGOT_MAX_SPATIAL];
    size_t taps;
    size_t groups;
} ingot_full_window;

ingot_full_window ingot_window_of(const ingot_node *node);

#endif
