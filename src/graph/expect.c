/* The checks that ops make of their inputs. */
#include "dtype/dtype.h"
#include "graph/op.h"

ingot_status ingot_expect_type(const ingot_tensor *tensor, const char *role, ingot_type type) {
    if (ingot_operand_type(tensor) != type) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected %s, found %s", role, tensor->name,
                          ingot_type_name(type), ingot_type_name(tensor->type));
    }
    return INGOT_OK;
}

ingot_status ingot_expect(const ingot_tensor *tensor, const char *role, ingot_type type,
                          ingot_shape shape) {
    const ingot_dims *dims = &tensor->graph->dims;
    const ingot_shape *found = &tensor->shape;
    INGOT_TRY(ingot_expect_type(tensor, role, type));
    if (found->rank != shape.rank) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected rank %zu, found %s", role,
                          tensor->name, shape.rank, ingot_shape_format(dims, found).text);
    }
    bool equal = true;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.dims[i] = shape.dims[i] == INGOT_ANY_DIM ? found->dims[i] : shape.dims[i];
        equal &= shape.dims[i] == found->dims[i];
    }
    if (!equal) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected the shape %s, found %s", role,
                          tensor->name, ingot_shape_format(dims, &shape).text,
                          ingot_shape_format(dims, found).text);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_rows(const ingot_tensor *tensor, const char *role) {
    INGOT_TRY(ingot_expect_type(tensor, role, INGOT_TYPE_F32));
    if (tensor->shape.rank == 0 || !ingot_dim_is_number(ingot_last_dim(tensor)) ||
        ingot_last_dim(tensor) == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "%s '%s': expected a shape that ends in a positive number, found %s",
                          role, tensor->name,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_rank(const ingot_tensor *tensor, const char *role, size_t least,
                               size_t most) {
    size_t rank = tensor->shape.rank;
    if (rank < least || rank > most) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected a rank from %zu to %zu, found %s",
                          role, tensor->name, least, most,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_axis(const ingot_tensor *tensor, int64_t axis) {
    if ((size_t)axis >= tensor->shape.rank) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is %s, and has no axis %lld", tensor->name,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text,
                          (long long)axis);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_types(const ingot_tensor *tensor, const char *role, unsigned types) {
    ingot_type type = ingot_operand_type(tensor);
    unsigned own = ingot_type_is_integer(type)                        ? INGOT_INTEGERS
                   : type == INGOT_TYPE_F32 || type == INGOT_TYPE_F64 ? INGOT_FLOATS
                                                                      : 0;
    if (!(own & types)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected %s, found %s", role, tensor->name,
                          types == INGOT_INTEGERS ? "an integer type"
                          : types == INGOT_FLOATS ? "f32 or f64"
                                                  : "f32, f64 or an integer type",
                          ingot_type_name(type));
    }
    return INGOT_OK;
}

ingot_status ingot_expect_count(const ingot_attribute *attribute, size_t count) {
    if (attribute->value.integers.count != count) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: expected %zu values, found %zu", attribute->name,
                          count, attribute->value.integers.count);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_between(const char *name, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: expected %lld to %lld, found %lld", name,
                          (long long)least, (long long)most, (long long)value);
    }
    return INGOT_OK;
}

ingot_status ingot_expect_equal(ingot_graph *graph, const ingot_node *node, ingot_dim a,
                                ingot_dim b, const char *demand) {
    if (a == b) {
        return INGOT_OK;
    }
    if (!graph->defers_checks || (ingot_dim_is_number(a) && ingot_dim_is_number(b))) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s: found %s and %s", demand,
                          ingot_dim_format(&graph->dims, a).text,
                          ingot_dim_format(&graph->dims, b).text);
    }
    const char *about = ingot_arena_format(&graph->arena, "node '%s': %s",
                                           node ? node->info.name : graph->node_name, demand);
    return about ? ingot_dims_demand(&graph->dims, a, b, about) : ingot_fail_memory();
}

ingot_status ingot_expect_shape(const ingot_node *node, const ingot_tensor *tensor,
                                const char *role, ingot_type type, ingot_shape shape) {
    bool comparable = tensor->graph->defers_checks && tensor->shape.rank == shape.rank;
    for (size_t i = 0; comparable && i < shape.rank; i++) {
        ingot_dim found = tensor->shape.dims[i];
        if (shape.dims[i] != INGOT_ANY_DIM &&
            !(ingot_dim_is_number(found) && ingot_dim_is_number(shape.dims[i]))) {
            INGOT_TRY(ingot_expect_equal(tensor->graph, node, found, shape.dims[i],
                                         "the operands' sizes must agree"));
            shape.dims[i] = found;
        }
    }
    return ingot_expect(tensor, role, type, shape);
}

static ingot_status broadcast_dim(ingot_graph *graph, const ingot_node *node, ingot_dim a,
                                  ingot_dim b, ingot_dim *result) {
    ingot_dim reversed;
    INGOT_TRY(
        ingot_dims_apply(&graph->dims, INGOT_FORMULA_BROADCAST, (ingot_dim[3]){a, b}, result));
    INGOT_TRY(
        ingot_dims_apply(&graph->dims, INGOT_FORMULA_BROADCAST, (ingot_dim[3]){b, a}, &reversed));
    INGOT_TRY(ingot_expect_equal(graph, node, *result, reversed,
                                 "sizes must be equal, or one of them 1"));
    bool is_plainer = ingot_dim_is_number(reversed) || reversed == a || reversed == b;
    *result = is_plainer && !ingot_dim_is_number(*result) ? reversed : *result;
    return INGOT_OK;
}

ingot_status ingot_broadcast(ingot_graph *graph, const ingot_node *node, const ingot_shape *other,
                             ingot_shape *shape) {
    ingot_shape result = shape->rank >= other->rank ? *shape : *other;
    for (size_t back = 1; back <= shape->rank && back <= other->rank; back++) {
        INGOT_TRY_WITHIN(broadcast_dim(graph, node, shape->dims[shape->rank - back],
                                       other->dims[other->rank - back],
                                       &result.dims[result.rank - back]),
                         "%s and %s do not broadcast", ingot_shape_format(&graph->dims, shape).text,
                         ingot_shape_format(&graph->dims, other).text);
    }
    *shape = result;
    return INGOT_OK;
}

size_t ingot_any_stretch(const ingot_node *node) {
    (void)node;
    return 0;
}
