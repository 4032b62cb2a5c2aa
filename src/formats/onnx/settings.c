/* A node's attributes, and the lists of sizes among its inputs. */
#include "dtype/dtype.h"
#include "formats/onnx/terms.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

ingot_tensor *onnx_refuse(onnx_call *c, const char *format, ...) {
    char cause[INGOT_MAX_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    ingot_graph_record(c->graph,
                       ingot_fail(INGOT_UNSUPPORTED, "node '%s': %s", c->graph->node_name, cause));
    return NULL;
}

void onnx_demand(onnx_call *c, ingot_dim a, ingot_dim b, const char *demand) {
    ingot_status status = ingot_expect_equal(c->graph, NULL, a, b, demand);
    if (status != INGOT_OK) {
        ingot_graph_record(c->graph, ingot_fail_within(status, "node '%s'", c->graph->node_name));
    }
}

void *onnx_allocate(onnx_call *c, size_t count, size_t size) {
    void *memory = ingot_arena_alloc(&c->scope->importer->arena, count, size);
    if (!memory) {
        ingot_graph_record(c->graph, ingot_fail_memory());
    }
    return memory;
}

const onnx_attribute *onnx_attribute_of(const onnx_call *c, const char *name) {
    const onnx_attribute *found = onnx_find_attribute(c->node->attributes, name);
    if (!found || !found->reference) {
        return found;
    }
    if (!c->scope->caller) {
        return NULL;
    }
    const onnx_attribute *given = onnx_attribute_of(c->scope->caller, found->reference);
    return given ? given
                 : onnx_find_attribute(c->scope->function->head.attributes, found->reference);
}

int64_t onnx_integer(const onnx_call *c, const char *name, int64_t otherwise) {
    const onnx_attribute *attribute = onnx_attribute_of(c, name);
    return attribute ? ingot_dim_saturate(attribute->integer) : otherwise;
}

double onnx_real(const onnx_call *c, const char *name, double otherwise) {
    const onnx_attribute *attribute = onnx_attribute_of(c, name);
    return attribute ? attribute->real : otherwise;
}

int onnx_choice(onnx_call *c, const char *name, const char *const *choices) {
    const onnx_attribute *attribute = onnx_attribute_of(c, name);
    for (int i = 0; attribute && choices[i]; i++) {
        if (strcmp(choices[i], attribute->text) == 0) {
            return i;
        }
    }
    if (attribute && attribute->text[0]) {
        onnx_refuse(c, "the %s '%s' is not supported", name, attribute->text);
    }
    return 0;
}

ingot_type onnx_type_attribute(onnx_call *c, const char *name, ingot_type otherwise) {
    int64_t number = onnx_integer(c, name, 0);
    ingot_type type;
    if (number == 0) {
        return otherwise;
    }
    if (!onnx_type_of(number, &type)) {
        onnx_refuse(c, "the type %s is not supported", onnx_type_name(number));
    }
    c->half = ingot_type_is_half(type) ? type : INGOT_TYPE_F32;
    return ingot_type_is_half(type) ? INGOT_TYPE_F32 : type;
}

size_t onnx_axis(onnx_call *c, int64_t axis, size_t rank) {
    size_t index = (size_t)axis + (axis < 0 ? rank : 0);
    if (index >= rank || index >= INGOT_MAX_RANK) {
        onnx_refuse(c, "a tensor of rank %zu has no axis %lld", rank, (long long)axis);
        return 0;
    }
    return index;
}

onnx_list onnx_list_of(onnx_call *c, ingot_tensor *tensor) {
    onnx_list list = {.exists = tensor != NULL};
    size_t count = 0;
    if (tensor && (!ingot_tensor_count(tensor, &count) || count > ONNX_SHORT_LIST)) {
        onnx_refuse(c, "'%s' is %s, and must be a short list of a fixed length", tensor->name,
                    ingot_shape_format(&c->graph->dims, &tensor->shape).text);
    } else if (count > 0 && ingot_measure(tensor, list.items) == INGOT_OK) {
        list.count = count;
    }
    return list;
}

ingot_dim onnx_size_of(onnx_call *c, ingot_tensor *scalar) {
    onnx_list list = onnx_list_of(c, onnx_cast(scalar, INGOT_TYPE_I64));
    onnx_demand(c, (ingot_dim)list.count, 1, "expected one number");
    return list.items[0];
}

onnx_list onnx_setting(onnx_call *c, const char *name, size_t index) {
    const onnx_attribute *attribute = name ? onnx_attribute_of(c, name) : NULL;
    if (!attribute) {
        return onnx_list_of(c, index == ONNX_NO_INPUT ? NULL : input(c, index));
    }
    ingot_integers given = attribute->type == ONNX_INT ? (ingot_integers){&attribute->integer, 1}
                                                       : attribute->integers;
    onnx_list list = {.exists = true};
    if (given.count > ONNX_SHORT_LIST) {
        onnx_refuse(c, "%s has more than %d values", name, ONNX_SHORT_LIST);
        return list;
    }
    for (; list.count < given.count; list.count++) {
        list.items[list.count] = ingot_dim_saturate(given.items[list.count]);
    }
    return list;
}

static ingot_shape spread(ingot_graph *graph, onnx_list axes, const ingot_dim *values,
                          ingot_shape shape) {
    for (size_t i = 0; i < axes.count; i++) {
        ingot_dim given = axes.items[i];
        ingot_dim axis = ingot_dim_if_less(
            graph, given, 0, ingot_dim_add(graph, given, (ingot_dim)shape.rank), given);
        for (size_t own = 0; own < shape.rank; own++) {
            shape.dims[own] = ingot_dim_if_equal(graph, axis, (ingot_dim)own,
                                                 values ? values[i] : 1, shape.dims[own]);
        }
    }
    return shape;
}

ingot_shape onnx_marks(onnx_call *c, onnx_list axes, size_t rank) {
    ingot_shape marks = spread(c->graph, axes, NULL, onnx_filled_shape(rank, 0));
    ingot_dim total = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        total = ingot_dim_add(c->graph, total, marks.dims[axis]);
    }
    onnx_demand(c, total, (ingot_dim)axes.count, "as many different axes must exist as are named");
    return marks;
}

ingot_shape onnx_by_axis(onnx_call *c, onnx_list axes, const ingot_dim *values, size_t count,
                         ingot_shape shape) {
    for (size_t i = 0; !axes.exists && i < count; i++) {
        axes.items[axes.count++] = (ingot_dim)i;
    }
    onnx_demand(c, (ingot_dim)count, (ingot_dim)axes.count, "each axis must have one value");
    onnx_marks(c, axes, shape.rank);
    return c->graph->status == INGOT_OK ? spread(c->graph, axes, values, shape) : shape;
}

ingot_shape onnx_without_marked(onnx_call *c, ingot_shape shape, ingot_shape marks, size_t count) {
    ingot_graph *graph = c->graph;
    ingot_shape kept = onnx_filled_shape(count <= shape.rank ? shape.rank - count : 0, 1);
    ingot_dim place = 0;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        for (size_t k = 0; k < kept.rank && k <= axis; k++) {
            ingot_dim if_kept =
                ingot_dim_if_equal(graph, place, (ingot_dim)k, shape.dims[axis], kept.dims[k]);
            kept.dims[k] = ingot_dim_if_less(graph, 0, marks.dims[axis], kept.dims[k], if_kept);
        }
        place = ingot_dim_add(graph, place, ingot_dim_sub(graph, 1, marks.dims[axis]));
    }
    return kept;
}

void onnx_push(onnx_call *c, ingot_shape *shape, ingot_dim size) {
    if (shape->rank < INGOT_MAX_RANK) {
        shape->dims[shape->rank++] = size;
    } else {
        onnx_refuse(c, "it needs a rank above %d", INGOT_MAX_RANK);
    }
}

ingot_shape onnx_shape_from(onnx_call *c, onnx_list list) {
    ingot_shape shape = {0};
    for (size_t i = 0; i < list.count; i++) {
        onnx_push(c, &shape, list.items[i]);
    }
    return shape;
}
