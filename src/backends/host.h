/* What every backend does with a node on the host. */
#ifndef INGOT_BACKENDS_HOST_H
#define INGOT_BACKENDS_HOST_H

#include "backends/backend.h"

/* If the node measures symbols, sets them and all sizes that waited for them. */
ingot_status ingot_measure_node(const ingot_graph *graph, const ingot_node *node,
                                const ingot_value *inputs, int64_t *sizes);

ingot_status ingot_observe_node(const ingot_debug_callback *debug, const ingot_node *node,
                                const ingot_value *outputs);

#endif
