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
        if (graph->dims.entries[i].name && sizes[i] == UNKNOWN) {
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

static ingot_status bind_memory(ingot_runnable *runnable, const ingot_binding *binding) {
    const ingot_tensor *tensor = binding->tensor;
    size_t needed =
        ingot_encoded_bytes(tensor->type, ingot_tensor_elements(tensor, runnable->sizes));
    bool has_words = tensor->type == INGOT_TYPE_F32 || tensor->type == INGOT_TYPE_I32;
    size_t alignment = has_words ? sizeof(uint32_t) : sizeof(uint16_t);
    size_t given = binding->data ? binding->bytes : 0;
    if (given < needed) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' needs %zu bytes, and its binding has %zu",
                          tensor->name, needed, given);
    }
    if ((uintptr_t)binding->data % alignment != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is not aligned to %zu bytes", tensor->name,
                          alignment);
    }
    if (runnable->is_bound[tensor->id]) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' has two bindings", tensor->name);
    }
    runnable->is_bound[tensor->id] = true;
    runnable->data[tensor->id] = binding->data;
    return INGOT_OK;
}

static ingot_status execute(ingot_runnable *runnable, const ingot_binding *bindings, size_t count) {
    const ingot_graph *graph = &runnable->graph;
    INGOT_TRY(resolve_sizes(runnable, bindings, count));
    memset(runnable->is_bound, 0, graph->tensor_count * sizeof *runnable->is_bound);
    for (size_t i = 0; i < count; i++) {
        INGOT_TRY(bind_memory(runnable, &bindings[i]));
    }
    for (size_t id = 0; count < graph->bound_by_name.count && id < graph->tensor_count; id++) {
        if (ingot_tensor_is_bound(graph->tensors[id]) && !runnable->is_bound[id]) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' has no binding", graph->tensors[id]->name);
        }
    }
    const ingot_backend_class *class = runnable->context->backend->class;
    INGOT_TRY(class->reserve(runnable->program, runnable->sizes));
    return class->execute(runnable->program, &(ingot_arguments){runnable->sizes, runnable->data});
}

static ingot_status check_finalized(const ingot_graph *graph) {
    INGOT_TRY(ingot_graph_status(graph));
    if (!graph->finalized) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the graph '%s' is not finalized", graph->name);
    }
    return INGOT_OK;
}

ingot_status ingot_graph_execute(ingot_graph *graph, const ingot_binding *bindings, size_t count) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    INGOT_TRY(check_finalized(graph));
    pthread_mutex_lock(&runnable->turn);
    ingot_status status = execute(runnable, bindings, count);
    pthread_mutex_unlock(&runnable->turn);
    return status;
}

ingot_status ingot_graph_resolve_shape(ingot_graph *graph, const ingot_binding *bindings,
                                       size_t count, const ingot_tensor *tensor,
                                       ingot_shape *shape) {
    ingot_runnable *runnable = ingot_runnable_of(graph);
    INGOT_TRY(check_finalized(graph));
    if (!tensor || tensor->graph != graph) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the tensor is not of the graph '%s'", graph->name);
    }
    pthread_mutex_lock(&runnable->turn);
    ingot_status status = resolve_sizes(runnable, bindings, count);
    if (status == INGOT_OK) {
        *shape = shape_under(tensor, runnable->sizes);
    }
    pthread_mutex_unlock(&runnable->turn);
    return status;
}
