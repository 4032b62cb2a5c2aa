/* A line's elements from the best to the worst, one at a time, without allocating. */
#ifndef INGOT_GRAPH_OPS_RANKING_H
#define INGOT_GRAPH_OPS_RANKING_H

#include "graph/value.h"

typedef struct ingot_ranking {
    const ingot_value *values; /* index i stands for its element first + i * stride */
    size_t first;
    size_t stride;
    bool largest_first;
    int64_t *heap; /* the indices that are left */
    size_t count;
} ingot_ranking;

/* Call it once `heap` holds the candidates, in any order. */
void ingot_ranking_start(ingot_ranking *ranking);

/* The lower index comes first among equals. */
size_t ingot_ranking_next(ingot_ranking *ranking);

#endif
