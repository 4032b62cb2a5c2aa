#include "dtype/dtype.h"
#include "graph/graph.h"
#include "ingot/ops.h"

#include <string.h>

ingot_status ingot_graph_new_tensor(ingot_graph *graph, const ingot_tensor *prototype,
                                    ingot_tensor **created) {
    /* With its element count among the formulas, every execution checks that for overflow. */
    ingot_dim elements;
    INGOT_TRY(ingot_graph_check_shape(graph, &prototype->shape));
    INGOT_TRY(ingot_shape_product(graph, &prototype->shape, 0, &elements));

    INGOT_TRY(INGOT_GROW(graph->tensors, graph->tensor_capacity, graph->tensor_count + 1));
    ingot_tensor *tensor = ingot_arena_copy(&graph->arena, prototype, 1, sizeof *prototype);
    const char *name = ingot_arena_text(&graph->arena, prototype->name, strlen(prototype->name));
    if (!tensor || !name) {
        return ingot_fail_memory();
    }
    tensor->graph = graph;
    tensor->id = graph->tensor_count;
    tensor->name = name;
    graph->tensors[graph->tensor_count++] = tensor;
    *created = tensor;
    return INGOT_OK;
}

static ingot_status make_bound(ingot_tensor *tensor, ingot_tensor_kind kind, const char *name) {
    ingot_graph *graph = tensor->graph;
    if (!name || ingot_graph_find_tensor(graph, name)) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "an input, a state or an output needs a name of its own; found '%s'",
                          name ? name : "");
    }
    const char *copy = ingot_arena_text(&graph->arena, name, strlen(name));
    if (!copy) {
        return ingot_fail_memory();
    }
    tensor->name = copy;
    tensor->kind = kind;
    tensor->is_intermediate = false;
    if (kind != INGOT_TENSOR_STATE) {
        INGOT_TRY(ingot_tensor_list_append(
            kind == INGOT_TENSOR_INPUT ? &graph->inputs : &graph->outputs, tensor));
    }
    return ingot_string_map_put(&graph->bound_by_name, ingot_string_of(copy), (uint32_t)tensor->id);
}

static ingot_status add_bound(ingot_graph *graph, const ingot_tensor *prototype, const char *name,
                              ingot_tensor **tensor) {
    INGOT_TRY(ingot_graph_check_open(graph));
    bool is_state = prototype->kind == INGOT_TENSOR_STATE;
    ingot_type type = prototype->type;
    bool suits_state = type == INGOT_TYPE_F32 || type == INGOT_TYPE_I32 || type == INGOT_TYPE_F16 ||
                       type == INGOT_TYPE_Q8_0;
    if (is_state ? !suits_state : ingot_type_size(type) == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "'%s': expected %s", prototype->name,
                          is_state ? "the type f32, f16, q8_0 or i32" : "a type without blocks");
    }
    INGOT_TRY_WITHIN(ingot_graph_new_tensor(graph, prototype, tensor), "'%s'", prototype->name);
    if (is_state) {
        (*tensor)->state = (*tensor)->latest = *tensor;
    }
    return make_bound(*tensor, prototype->kind, name);
}

static ingot_tensor *declare(ingot_graph *graph, ingot_tensor_kind kind, const char *name,
                             ingot_type type, ingot_shape shape) {
    ingot_tensor prototype = {.name = name ? name : "", .kind = kind, .type = type, .shape = shape};
    ingot_tensor *tensor = NULL;
    ingot_status status = add_bound(graph, &prototype, name, &tensor);
    return ingot_graph_record(graph, status) == INGOT_OK ? tensor : NULL;
}

ingot_tensor *ingot_graph_input(ingot_graph *graph, const char *name, ingot_type type,
                                ingot_shape shape) {
    return declare(graph, INGOT_TENSOR_INPUT, name, type, shape);
}

ingot_tensor *ingot_graph_state(ingot_graph *graph, const char *name, ingot_type type,
                                ingot_shape shape) {
    return declare(graph, INGOT_TENSOR_STATE, name, type, shape);
}

ingot_tensor *ingot_graph_output(ingot_tensor *value, const char *name) {
    if (value && (value->kind != INGOT_TENSOR_INTERNAL || value->state)) {
        ingot_graph *graph = value->graph;
        bool folds = graph->folds;
        graph->folds = false;
        value = ingot_reshape(value, value->shape); /* it lives elsewhere, so this copies it */
        graph->folds = folds;
    }
    if (!value || ingot_graph_check_open(value->graph) != INGOT_OK) {
        return NULL;
    }
    ingot_status status = make_bound(value, INGOT_TENSOR_OUTPUT, name);
    return ingot_graph_record(value->graph, status) == INGOT_OK ? value : NULL;
}

size_t ingot_tensor_elements(const ingot_tensor *tensor, const int64_t *values) {
    size_t count = 1;
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        count *= ingot_dim_value(values, tensor->shape.dims[i]);
    }
    return count;
}

bool ingot_tensor_count(const ingot_tensor *tensor, size_t *count) {
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        if (!ingot_dim_is_number(tensor->shape.dims[i])) {
            return false;
        }
    }
    *count = ingot_tensor_elements(tensor, NULL);
    return true;
}

bool ingot_tensor_is_late(const ingot_tensor *tensor) {
    bool late = false;
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        late |= ingot_dim_is_late(&tensor->graph->dims, tensor->shape.dims[i]);
    }
    return late;
}

ingot_type ingot_operand_type(const ingot_tensor *tensor) {
    bool decoded = tensor->kind == INGOT_TENSOR_CONSTANT && ingot_type_is_real(tensor->type);
    return decoded || ingot_tensor_group(tensor) != 0 ? INGOT_TYPE_F32 : tensor->type;
}

ingot_tensor *ingot_graph_input_at(const ingot_graph *graph, size_t index) {
    return index < graph->inputs.count ? graph->inputs.items[index] : NULL;
}

ingot_tensor *ingot_graph_output_at(const ingot_graph *graph, size_t index) {
    return index < graph->outputs.count ? graph->outputs.items[index] : NULL;
}

ingot_tensor *ingot_graph_find_tensor(const ingot_graph *graph, const char *name) {
    uint32_t id;
    bool found = name && ingot_string_map_get(&graph->bound_by_name, ingot_string_of(name), &id);
    return found ? graph->tensors[id] : NULL;
}

const char *ingot_tensor_name(const ingot_tensor *tensor) {
    return tensor ? tensor->name : "";
}

ingot_type ingot_tensor_type(const ingot_tensor *tensor) {
    return tensor ? tensor->type : INGOT_TYPE_F32;
}

ingot_shape ingot_tensor_shape(const ingot_tensor *tensor) {
    return tensor ? tensor->shape : (ingot_shape){0};
}
