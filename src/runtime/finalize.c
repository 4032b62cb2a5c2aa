#include "graph/op.h"
#include "runtime/runtime.h"

#include <string.h>

/* Each symbol must be readable off some binding's shape. Uses `sizes` as marks. */
static ingot_status check_symbols(const ingot_graph *graph, int64_t *sizes) {
    for (size_t id = 0; id < graph->tensor_count; id++) {
        const ingot_tensor *tensor = graph->tensors[id];
        bool gives_shape = tensor->kind == INGOT_TENSOR_INPUT || tensor->kind == INGOT_TENSOR_STATE;
        for (size_t i = 0; gives_shape && i < tensor->shape.rank; i++) {
            if (ingot_dim_is_symbol(&graph->dims, tensor->shape.dims[i])) {
                sizes[ingot_dim_index(tensor->shape.dims[i])] = 1;
            }
        }
    }
    for (size_t i = 0; i < graph->dims.count; i++) {
        if (graph->dims.entries[i].name && sizes[i] == 0) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "the symbol '%s' is no dimension of an input or a state",
                              graph->dims.entries[i].name);
        }
    }
    return INGOT_OK;
}

/* A symbol without a bound counts as 1. */
static ingot_status reserve_at_bounds(ingot_runnable *runnable) {
    const ingot_dims *dims = &runnable->graph.dims;
    for (size_t i = 0; i < dims->count; i++) {
        int64_t max = dims->entries[i].formula->max;
        runnable->sizes[i] = max > 0 ? max : 1;
    }
    INGOT_TRY(ingot_dims_bound(dims, runnable->sizes));
    return runnable->context->backend->class->reserve(runnable->program, runnable->sizes);
}

/* A fused node's name joins those of its sources with '+'. */
static void log_fusions(const ingot_logger *logger, const ingot_node_list *schedule) {
#define ADDRESS(name) &ingot_op_##name,
    static const ingot_op *const ops[] = {INGOT_OPS(ADDRESS)};
#undef ADDRESS
    for (size_t i = 0; i < INGOT_COUNT(ops); i++) {
        size_t fused = 0;
        for (size_t j = 0; j < schedule->count; j++) {
            fused += schedule->items[j]->op == ops[i] && strchr(schedule->items[j]->info.name, '+');
        }
        if (fused > 0) {
            ingot_log(logger, INGOT_LOG_INFO, "fused: %zu %s", fused, ops[i]->name);
        }
    }
}

static ingot_status compile(ingot_runnable *runnable) {
    ingot_graph *graph = &runnable->graph;
    ingot_backend *backend = runnable->context->backend;
    INGOT_TRY(ingot_run_passes(graph, &runnable->options, &runnable->schedule));
    ingot_log(&backend->logger, INGOT_LOG_INFO, "graph '%s': %zu nodes, %zu after the passes",
              graph->name, graph->nodes.count, runnable->schedule.count);
    log_fusions(&backend->logger, &runnable->schedule);

    runnable->program = ingot_alloc(1, backend->class->program_bytes);
    if (!runnable->program) {
        return ingot_fail_memory();
    }
    INGOT_TRY(backend->class->prepare(backend, graph, &runnable->schedule, runnable->program));

    /* Only now are all tensors and formulas known. */
    runnable->sizes = ingot_arena_alloc(&graph->arena, graph->dims.count, sizeof(int64_t));
    runnable->data = ingot_arena_alloc(&graph->arena, graph->tensor_count, sizeof(void *));
    runnable->is_bound = ingot_arena_alloc(&graph->arena, graph->tensor_count, sizeof(bool));
    if (!runnable->sizes || !runnable->data || !runnable->is_bound) {
        return ingot_fail_memory();
    }
    INGOT_TRY(check_symbols(graph, runnable->sizes));
    return reserve_at_bounds(runnable);
}

ingot_status ingot_graph_finalize(ingot_graph *graph) {
    INGOT_TRY(ingot_graph_check_open(graph));
    INGOT_TRY(ingot_graph_record(graph, compile(ingot_runnable_of(graph))));
    graph->finalized = true;
    return INGOT_OK;
}

const ingot_node_info *ingot_graph_node(const ingot_graph *graph, size_t index) {
    const ingot_node_list *schedule = &ingot_runnable_of(graph)->schedule;
    return graph->finalized && index < schedule->count ? &schedule->items[index]->info : NULL;
}
