/* What a branch or a loop's body has beyond an ordinary graph. */
#ifndef INGOT_GRAPH_SUBGRAPH_H
#define INGOT_GRAPH_SUBGRAPH_H

#include "graph/value.h"

typedef struct ingot_subgraph {
    ingot_graph *parent;

    /* The runtime's. Runs the graph on `arguments` and fills `results`, which last until the next
     * run. */
    ingot_status (*run)(ingot_graph *graph);
    ingot_value *arguments; /* by input */
    ingot_value *results;   /* by output */

    ingot_buffer *kept; /* by output: a loop's values, from one iteration to the next */
} ingot_subgraph;

/* Gives the subgraph to the node that `parent` is adding, which ends its building. */
ingot_status ingot_subgraph_claim(ingot_graph *parent, ingot_graph *graph);

#endif
