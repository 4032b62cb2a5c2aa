/* Checking a caller's bindings, and finding the sizes that they imply. */
#include "dtype/blocks.h"
#include "dtype/dtype.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

enum {
    UNKNOWN = -1
};

static bool gives_shape(const ingot_binding *binding) {
    return binding->shape.rank > 0 && binding->tensor->kind != INGOT_TENSOR_OUTPUT;
}

static ingot_shape shape_under(const ingot_tensor *tensor, const int64_t *sizes) {
    ingot_shape shape = tensor->shape;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = (ingot_dim)ingot_dim_value(sizes, shape.dims[i]);
    }
    return shape;
}

static ingot_status fail_shape(const ingot_binding *binding, const ingot_shape *expected) {
    const ingot_dims *dims = &binding->tensor->graph->dims;
    return ingot_fail(INGOT_BAD_ARGUMENT, "'%s': expected the shape %s, found %s",
                      binding->tensor->name, ingot_shape_format(dims, expected).text,
                      ingot_shape_format(dims, &binding->shape).text);
}

static ingot_status read_symbols(const ingot_dims *dims, const ingot_binding *binding,
                                 int64_t *sizes) {
    const ingot_shape *declared = &binding->tensor->shape;
    if (binding->shape.rank != declared->rank) {
        return fail_shape(binding, declared);
    }
    for (size_t i = 0; i < declared->rank; i++) {
        if (!ingot_dim_is_symbol(dims, declared->dims[i])) {
            continue;
        }
        size_t symbol = ingot_dim_index(declared->dims[i]);
        int64_t value = binding->shape.dims[i];
        int64_t max = dims->entries[symbol].formula->max;
        if (value < 0 || value >= INGOT_DIM_LIMIT) {
            return fail_shape(binding, declared);
        }
        if (max > 0 && value > max) {
            return ingot_fail(INGOT_LIMIT, "'%s': %s is %" PRId64 ", above its bound of %" PRId64,
                              binding->tensor->name, dims->entries[symbol].name, value, max);
        }
        sizes[symbol] = sizes[symbol] == UNKNOWN ? value : sizes[symbol];
    }
    return INGOT_OK;
}

static ingot_status resolve_sizes(ingot_runnable *runnable, const ingot_binding *bindings,
                                  size_t count) {
    const ingot_graph *graph = &runnable->graph;
    int64_t *sizes = runnable->sizes;
    runnable->has_results = false;
    for (size_t i = 0; i < graph->dims.count; i++) {
        sizes[i] = UNKNOWN;
    }
    for (size_t i = 0; i < count; i++) {
        const ingot_tensor *tensor = bindings[i].tensor;
        if (!tensor || tensor->graph != graph || !ingot_tensor_is_bound(tensor)) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "binding %zu is for no input, state or output of '%s'", i,
                              graph->name);
        }
        if (gives_shape(&bindings[i])) {
            INGOT_TRY(read_symbols(&graph->dims, &bindings[i], sizes));
        }
    }
    for (size_t i = 0; i < graph->dims.count; i++) {
        if (graph->dims.entries[i].formula->kind == INGOT_FORMULA_SYMBOL && sizes[i] == UNKNOWN) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "no binding's shape gives the value of '%s'",
                              graph->dims.entries[i].name);
        }
    }
    INGOT_TRY(ingot_dims_evaluate(&graph->dims, sizes));
    for (size_t i = 0; i < count; i++) {
        ingot_shape expected = shape_under(bindings[i].tensor, sizes);
        if (gives_shape(&bindings[i]) &&
            memcmp(expected.dims, bindings[i].shape.dims, expected.rank * sizeof(ingot_dim)) != 0) {
            return fail_shape(&bindings[i], &expected);
        }
    }
    return INGOT_OK;
}

static size_t bytes_under(const ingot_tensor *tensor, const int64_t *sizes) {
    return ingot_encoded_bytes(tensor->type, ingot_tensor_elements(tensor, sizes));
}

/* Checks the caller's memory against the tensor's size, or finds some of the graph's own. */
static ingot_status place(const ingot_tensor *tensor) {
    ingot_runnable *runnable = ingot_runnable_of(tensor->graph);
    ingot_port *port = &runnable->ports[tensor->id];
    size_t needed = bytes_under(tensor, runnable->sizes);
    if (port->given_bytes == INGOT_GRAPH_MEMORY) {
        INGOT_TRY(ingot_pages_fit(needed, &port->lent));
        runnable->data[tensor->id] = port->lent.data;
    } else if (port->given_bytes < needed) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' needs %zu bytes, and its binding has %zu",
                          tensor->name, needed, port->given_bytes);
    }
    return INGOT_OK;
}

static ingot_status bind_memory(ingot_runnable *runnable, const ingot_binding *binding) {
    const ingot_tensor *tensor = binding->tensor;
    ingot_port *port = &runnable->ports[tensor->id];
    size_t alignment =
        ingot_type_is_blocked(tensor->type) ? sizeof(uint16_t) : ingot_type_size(tensor->type);
    bool borrows = binding->bytes == INGOT_GRAPH_MEMORY;
    if (borrows && (tensor->kind != INGOT_TENSOR_OUTPUT || binding->data)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "'%s': the graph supplies memory only for an output without data",
                          tensor->name);
    }
    if ((uintptr_t)binding->data % alignment != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is not aligned to %zu bytes", tensor->name,
                          alignment);
    }
    if (port->is_bound) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' has two bindings", tensor->name);
    }
    port->is_bound = true;
    port->given_bytes = binding->data || borrows ? binding->bytes : 0;
    runnable->data[tensor->id] = binding->data;
    return ingot_tensor_is_late(tensor) ? INGOT_OK : place(tensor);
}

static ingot_status bind_all(ingot_runnable *runnable, const ingot_binding *bindings,
                             size_t count) {
    const ingot_graph *graph = &runnable->graph;
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(bind_memory(runnable, &bindings[i]));
    }
    for (size_t id = 0; count < graph->bound_by_name.count && id < graph->tensor_count; id++) {
        if (ingot_tensor_is_bound(graph->tensors[id]) && !runnable->ports[id].is_bound) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' has no binding", graph->tensors[id]->name);
        }
    }
    return INGOT_OK;
}

static ingot_status execute(ingot_runnable *runnable, ingot_control *control,
                            const ingot_binding *bindings, size_t count) {
    const ingot_backend_class *class = runnable->context->backend->class;
    INGOT_TRY(ingot_control_check(control));
    INGOT_TRY(resolve_sizes(runnable, bindings, count));
    ingot_status status = bind_all(runnable, bindings, count);
    for (size_t i = 0; i < count; i++) {
        runnable->ports[bindings[i].tensor->id].is_bound = false;
    }
    INGOT_TRY(status);
    INGOT_TRY(class->reserve ? class->reserve(runnable->program, runnable->sizes) : INGOT_OK);
    runnable->control = control;
    INGOT_TRY(class->execute(runnable->program,
                             &(ingot_arguments){runnable->sizes, runnable->data, control, place}));
    runnable->has_results = true;
    return INGOT_OK;
}

ingot_status ingot_check_finalized(const ingot_graph *graph) {
    INGOT_TRY(ingot_graph_status(graph));
    if (!graph->finalized) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the graph '%s' is not finalized", graph->name);
    }
    if (graph->as_subgraph) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "only its parent runs the subgraph '%s'",
                          graph->name);
    }
    return INGOT_OK;
}

ingot_status ingot_execute_under(ingot_control *control, ingot_graph *graph,
                                 const ingot_binding *bindings, size_t count) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    ingot_context *context = runnable->context;
    INGOT_TRY(ingot_check_finalized(graph));
    pthread_mutex_lock(&runnable->turn);
    runnable->has_results = false;
    ingot_control_begin(control, &context->backend->priorities, context->priority);
    ingot_status status = execute(runnable, control, bindings, count);
    ingot_control_end(control);
    pthread_mutex_unlock(&runnable->turn);
    return status;
}

ingot_status ingot_graph_execute(ingot_graph *graph, const ingot_binding *bindings, size_t count) {
    return ingot_execute_under(&(ingot_control){0}, graph, bindings, count);
}

ingot_status ingot_run_subgraph(ingot_graph *graph) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    const ingot_subgraph *subgraph = graph->as_subgraph;
    ingot_binding *binding = runnable->bindings;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const ingot_value *value = &subgraph->arguments[i];
        *binding++ = (ingot_binding){graph->inputs.items[i], value->data, ingot_value_bytes(value),
                                     ingot_value_shape(value)};
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        *binding++ = (ingot_binding){graph->outputs.items[i], .bytes = INGOT_GRAPH_MEMORY};
    }
    INGOT_TRY(execute(runnable, ingot_runnable_of(subgraph->parent)->control, runnable->bindings,
                      (size_t)(binding - runnable->bindings)));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const ingot_tensor *output = graph->outputs.items[i];
        subgraph->results[i] = ingot_value_of(output, runnable->data[output->id], runnable->sizes);
    }
    return INGOT_OK;
}

static ingot_status check_own(const ingot_graph *graph, const ingot_tensor *tensor) {
    INGOT_TRY(ingot_check_finalized(graph));
    if (!tensor || tensor->graph != graph) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the tensor is not of the graph '%s'", graph->name);
    }
    return INGOT_OK;
}

ingot_status ingot_graph_resolve_shape(ingot_graph *graph, const ingot_binding *bindings,
                                       size_t count, const ingot_tensor *tensor,
                                       ingot_shape *shape) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    INGOT_TRY(check_own(graph, tensor));
    if (ingot_tensor_is_late(tensor)) {
        return ingot_fail(INGOT_UNSUPPORTED, "the shape of '%s' depends on the data", tensor->name);
    }
    pthread_mutex_lock(&runnable->turn);
    ingot_status status = resolve_sizes(runnable, bindings, count);
    if (status == INGOT_OK) {
        *shape = shape_under(tensor, runnable->sizes);
    }
    pthread_mutex_unlock(&runnable->turn);
    return status;
}

ingot_status ingot_graph_result(ingot_graph *graph, const ingot_tensor *output,
                                ingot_binding *result) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    INGOT_TRY(check_own(graph, output));
    pthread_mutex_lock(&runnable->turn);
    bool exists = runnable->has_results && output->kind == INGOT_TENSOR_OUTPUT;
    if (exists) {
        *result = (ingot_binding){output, runnable->data[output->id],
                                  bytes_under(output, runnable->sizes),
                                  shape_under(output, runnable->sizes)};
    }
    pthread_mutex_unlock(&runnable->turn);
    return exists ? INGOT_OK
                  : ingot_fail(INGOT_BAD_ARGUMENT,
                               "'%s' is no result of an execution that has just succeeded",
                               output->name);
}
