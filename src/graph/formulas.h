/* Arithmetic on sizes that needs no checks, like ingot_dim_add: the graph keeps the first failure,
 * and the results are then zero. A truth is 0 or 1. */
#ifndef INGOT_GRAPH_FORMULAS_H
#define INGOT_GRAPH_FORMULAS_H

#include "graph/graph.h"

static inline ingot_dim ingot_dim_apply(ingot_graph *graph, ingot_formula_kind kind, ingot_dim a,
                                        ingot_dim b, ingot_dim c) {
    ingot_dim result = 0;
    if (graph->status == INGOT_OK) {
        ingot_graph_record(graph,
                           ingot_dims_apply(&graph->dims, kind, (ingot_dim[]){a, b, c}, &result));
    }
    return result;
}

static inline ingot_dim ingot_dim_sub(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return ingot_dim_add(graph, a, ingot_dim_mul(graph, b, -1));
}

static inline ingot_dim ingot_dim_floor_div(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return ingot_dim_apply(graph, INGOT_FORMULA_QUOTIENT, a, b, 0);
}

static inline ingot_dim ingot_dim_ceil_div(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    if (ingot_dim_is_natural(&graph->dims, b)) {
        return ingot_dim_floor_div(graph, ingot_dim_add(graph, a, ingot_dim_add(graph, b, -1)), b);
    }
    return ingot_dim_mul(graph, ingot_dim_floor_div(graph, ingot_dim_mul(graph, a, -1), b), -1);
}

static inline ingot_dim ingot_dim_min(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return ingot_dim_apply(graph, INGOT_FORMULA_MINIMUM, a, b, 0);
}

static inline ingot_dim ingot_dim_max(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return ingot_dim_apply(graph, INGOT_FORMULA_MAXIMUM, a, b, 0);
}

static inline ingot_dim ingot_dim_if_less(ingot_graph *graph, ingot_dim a, ingot_dim b,
                                          ingot_dim then, ingot_dim otherwise) {
    return ingot_dim_apply(graph, INGOT_FORMULA_CHOICE, ingot_dim_sub(graph, a, b), then,
                           otherwise);
}

static inline ingot_dim ingot_dim_if_equal(ingot_graph *graph, ingot_dim a, ingot_dim b,
                                           ingot_dim then, ingot_dim otherwise) {
    return ingot_dim_if_less(graph, a, b, otherwise,
                             ingot_dim_if_less(graph, b, a, otherwise, then));
}

/* The product of the dimensions [first, end). */
static inline ingot_dim ingot_dim_product(ingot_graph *graph, const ingot_shape *shape,
                                          size_t first, size_t end) {
    ingot_dim product = 1;
    for (size_t i = first; i < end && i < shape->rank; i++) {
        product = ingot_dim_mul(graph, product, shape->dims[i]);
    }
    return product;
}

#endif
