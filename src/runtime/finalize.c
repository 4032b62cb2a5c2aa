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
        if (graph->dims.entries[i].formula->kind == INGOT_FORMULA_SYMBOL && sizes[i] == 0) {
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
    const ingot_backend_class *class = runnable->context->backend->class;
    return class->reserve ? class->reserve(runnable->program, runnable->sizes) : INGOT_OK;
}

/* A fused node's name joins those of its sources with '+'. */
static void log_fusions(const ingot_logger *logger, const ingot_node_list *schedule) {
    for (size_t i = 0; ingot_op_at(i); i++) {
        size_t fused = 0;
        for (size_t j = 0; j < schedule->count; j++) {
            fused += schedule->items[j]->op == ingot_op_at(i) &&
                     strchr(schedule->items[j]->info.name, '+');
        }
        if (fused > 0) {
            ingot_log(logger, INGOT_LOG_INFO, "fused: %zu %s", fused, ingot_op_at(i)->name);
        }
    }
}

/* Input scales say that the model was calibrated for W4A4. */
static ingot_activations default_activations(const ingot_graph *graph, uint32_t tensor_cores) {
    for (size_t i = 0; (tensor_cores & INGOT_CORES_NVFP4) && i < graph->nodes.count; i++) {
        const ingot_node *node = graph->nodes.items[i];
        if (ingot_op_is_matmul(node->op) && node->inputs[1]->type == INGOT_TYPE_NVFP4 &&
            node->inputs[1]->global_scale != 0) {
            return INGOT_ACTIVATIONS_A4;
        }
    }
    return INGOT_ACTIVATIONS_A8;
}

static ingot_status compile(ingot_runnable *runnable) {
    ingot_graph *graph = &runnable->graph;
    ingot_backend *backend = runnable->context->backend;
    if (runnable->options.activations == INGOT_ACTIVATIONS_OPEN) {
        runnable->options.activations = default_activations(graph, backend->tensor_cores);
    }
    runnable->source.options.activations = runnable->options.activations;
    ingot_pass_options options = runnable->options;
    options.tensor_cores = backend->tensor_cores;
    options.is_fixed_point = backend->is_fixed_point;
    options.writes_cache_apart = backend->writes_cache_apart;
    options.keeps_floats = runnable->source.options.precision == INGOT_PRECISION_FP32;
    options.fusions &= ~backend->class->lacks_fusions;
    INGOT_TRY(ingot_run_passes(graph, &options, &runnable->source.schedule));
    ingot_log(&backend->logger, INGOT_LOG_INFO, "graph '%s': %zu nodes, %zu after the passes",
              graph->name, graph->nodes.count, runnable->source.schedule.count);
    log_fusions(&backend->logger, &runnable->source.schedule);

    runnable->program = ingot_alloc(1, backend->class->program_bytes);
    if (!runnable->program) {
        return ingot_fail_memory();
    }
    INGOT_TRY(backend->class->prepare(backend, &runnable->source, runnable->program));

    /* Only now are all tensors and formulas known. */
    runnable->sizes = ingot_arena_alloc(&graph->arena, graph->dims.count, sizeof(int64_t));
    runnable->data = ingot_arena_alloc(&graph->arena, graph->tensor_count, sizeof(void *));
    runnable->ports = ingot_arena_alloc(&graph->arena, graph->tensor_count, sizeof(ingot_port));
    runnable->bindings =
        ingot_arena_alloc(&graph->arena, graph->bound_by_name.count, sizeof(ingot_binding));
    if (!runnable->bindings || !runnable->sizes || !runnable->data || !runnable->ports) {
        return ingot_fail_memory();
    }
    INGOT_TRY(check_symbols(graph, runnable->sizes));
    return reserve_at_bounds(runnable);
}

static ingot_status finalize(ingot_runnable *runnable) {
    for (ingot_runnable *inner = runnable->subgraphs; inner; inner = inner->next) {
        if (inner->graph.is_sealed) {
            inner->graph.is_sealed = false;
            INGOT_TRY_WITHIN(finalize(inner), "subgraph '%s'", inner->graph.name);
        }
    }
    INGOT_TRY(compile(runnable));
    runnable->graph.finalized = true;
    return INGOT_OK;
}

ingot_status ingot_graph_finalize(ingot_graph *graph) {
    INGOT_TRY(ingot_graph_check_open(graph));
    if (graph->as_subgraph) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the subgraph '%s' is finalized with its parent",
                          graph->name);
    }
    return ingot_graph_record(graph, finalize(ingot_runnable_of(graph)));
}

ingot_prepared_weights ingot_weights_of(const ingot_graph *graph) {
    const ingot_runnable *runnable = ingot_runnable_of(graph);
    const ingot_backend_class *class = runnable->context->backend->class;
    return class->weights && graph->finalized ? class->weights(runnable->program)
                                              : (ingot_prepared_weights){0};
}

const ingot_node_info *ingot_graph_node(const ingot_graph *graph, size_t index) {
    const ingot_node_list *schedule = &ingot_runnable_of(graph)->source.schedule;
    return graph->finalized && index < schedule->count ? &schedule->items[index]->info : NULL;
}
