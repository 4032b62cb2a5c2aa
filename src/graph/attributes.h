#ifndef INGOT_GRAPH_ATTRIBUTES_H
#define INGOT_GRAPH_ATTRIBUTES_H

#include "graph/op.h"

/* Checks the description's attributes against the node's op, and gives the node its own copies. */
ingot_status ingot_take_attributes(ingot_graph *graph, const ingot_node_desc *desc,
                                   ingot_node *node);

#endif
