/* A graph's own state: its first failure, its sizes and its lists. */
#include "graph/graph.h"

#include <stdio.h>
#include <string.h>

void ingot_graph_release(ingot_graph *graph) {
    ingot_free(graph->nodes.items);
    ingot_free(graph->tensors);
    ingot_free(graph->inputs.items);
    ingot_free(graph->outputs.items);
    for (size_t i = 0; i < graph->file_count; i++) {
        ingot_file_unmap(&graph->files[i]);
    }
    ingot_free(graph->files);
    ingot_string_map_free(&graph->bound_by_name);
    ingot_dims_free(&graph->dims);
    ingot_arena_free(&graph->arena);
}

const char *ingot_graph_name(const ingot_graph *graph) {
    return graph->name;
}

ingot_status ingot_graph_map_file(ingot_graph *graph, const char *path, ingot_mapping *mapping) {
    INGOT_TRY(INGOT_GROW(graph->files, graph->file_capacity, graph->file_count + 1));
    INGOT_TRY(ingot_file_map(path, mapping));
    graph->files[graph->file_count++] = *mapping;
    return INGOT_OK;
}

ingot_status ingot_graph_status(const ingot_graph *graph) {
    return graph->status == INGOT_OK ? INGOT_OK : ingot_fail(graph->status, "%s", graph->error);
}

ingot_status ingot_graph_check_open(ingot_graph *graph) {
    if (graph->finalized) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the graph '%s' is already finalized", graph->name);
    }
    if (graph->is_sealed) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the subgraph '%s' is already in use", graph->name);
    }
    return ingot_graph_status(graph);
}

ingot_status ingot_graph_record(ingot_graph *graph, ingot_status status) {
    if (status != INGOT_OK && graph->status == INGOT_OK && !graph->finalized) {
        graph->status = status;
        snprintf(graph->error, sizeof graph->error, "%s", ingot_last_error());
    }
    return status;
}

ingot_status ingot_node_list_append(ingot_node_list *list, const ingot_node *node) {
    INGOT_TRY(INGOT_GROW(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = node;
    return INGOT_OK;
}

ingot_status ingot_tensor_list_append(ingot_tensor_list *list, ingot_tensor *tensor) {
    INGOT_TRY(INGOT_GROW(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = tensor;
    return INGOT_OK;
}

void ingot_graph_set_scope(ingot_graph *graph, const char *scope) {
    graph->scope = scope ? ingot_arena_text(&graph->arena, scope, strlen(scope)) : NULL;
    if (scope && !graph->scope) {
        ingot_graph_record(graph, ingot_fail_memory());
    }
}

ingot_dim ingot_graph_symbol(ingot_graph *graph, const char *name, int64_t max) {
    ingot_dim symbol = 0;
    if (ingot_graph_check_open(graph) == INGOT_OK) {
        ingot_graph_record(graph, ingot_dims_symbol(&graph->dims, name, max, &symbol));
    }
    return symbol;
}

typedef ingot_status (*dim_operation)(ingot_dims *, ingot_dim, ingot_dim, ingot_dim *);

static ingot_dim combine(ingot_graph *graph, dim_operation operation, ingot_dim a, ingot_dim b) {
    ingot_dim result = 0;
    if (ingot_graph_check_open(graph) == INGOT_OK) {
        ingot_graph_record(graph, operation(&graph->dims, a, b, &result));
    }
    return result;
}

ingot_dim ingot_dim_add(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return combine(graph, ingot_dims_add, a, b);
}

ingot_dim ingot_dim_mul(ingot_graph *graph, ingot_dim a, ingot_dim b) {
    return combine(graph, ingot_dims_mul, a, b);
}

ingot_dim ingot_dim_div(ingot_graph *graph, ingot_dim dividend, int64_t divisor) {
    return combine(graph, ingot_dims_div, dividend, divisor);
}

ingot_status ingot_graph_check_shape(ingot_graph *graph, const ingot_shape *shape) {
    if (shape->rank > INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "rank %zu exceeds %d", shape->rank, INGOT_MAX_RANK);
    }
    for (size_t i = 0; i < shape->rank; i++) {
        INGOT_TRY(ingot_dims_check(&graph->dims, shape->dims[i]));
        if (shape->dims[i] < 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the shape %s has a negative size",
                              ingot_shape_format(&graph->dims, shape).text);
        }
        ingot_dims_use_as_size(&graph->dims, shape->dims[i]);
    }
    return INGOT_OK;
}

ingot_status ingot_shape_product(ingot_graph *graph, const ingot_shape *shape, size_t skipped,
                                 ingot_dim *product) {
    *product = 1;
    for (size_t i = 0; i + skipped < shape->rank; i++) {
        INGOT_TRY(ingot_dims_mul(&graph->dims, *product, shape->dims[i], product));
    }
    return INGOT_OK;
}

bool ingot_shape_equal(const ingot_shape *a, const ingot_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}
