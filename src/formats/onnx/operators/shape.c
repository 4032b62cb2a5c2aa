/* The operators that make tensors, read shapes, or give elements another shape. */
#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/onnx/terms.h"
#include "graph/ops/product.h"

#include <math.h>

static ingot_tensor *listed_constant(onnx_call *c, ingot_type type, const void *data, size_t count,
                                     bool is_list) {
    ingot_constant_desc desc = {sizeof desc, c->graph->node_name,
                                type,        {is_list, {(ingot_dim)count}},
                                data,        .bytes = count * ingot_type_size(type)};
    return ingot_graph_constant(c->graph, &desc);
}

static ingot_tensor *constant(onnx_call *c) {
    const onnx_attribute *given = onnx_attribute_of(c, "value");
    if (given && given->tensor) {
        c->outputs[0] = onnx_constant_value(c->scope, given->tensor);
        return c->outputs[0].tensor;
    }
    if ((given = onnx_attribute_of(c, "value_float"))) {
        return listed_constant(c, INGOT_TYPE_F32, &given->real, 1, false);
    }
    if ((given = onnx_attribute_of(c, "value_int"))) {
        return listed_constant(c, INGOT_TYPE_I64, &given->integer, 1, false);
    }
    if ((given = onnx_attribute_of(c, "value_floats"))) {
        return listed_constant(c, INGOT_TYPE_F32, given->reals.items, given->reals.count, true);
    }
    if ((given = onnx_attribute_of(c, "value_ints"))) {
        return listed_constant(c, INGOT_TYPE_I64, given->integers.items, given->integers.count,
                               true);
    }
    return onnx_refuse(c, "only dense tensors of numbers are supported");
}

static ingot_tensor *constant_of_shape(onnx_call *c) {
    const onnx_attribute *given = onnx_attribute_of(c, "value");
    onnx_value value =
        given && given->tensor
            ? onnx_constant_value(c->scope, given->tensor)
            : (onnx_value){.tensor = ingot_graph_scalar(c->graph, INGOT_TYPE_F32, 0)};
    c->half = value.half;
    return ingot_expand(ingot_reshape(value.tensor, (ingot_shape){0}),
                        onnx_shape_from(c, onnx_setting(c, NULL, 0)));
}

static bool is_exact_size(const ingot_tensor *x) {
    if (!x || x->kind != INGOT_TENSOR_CONSTANT || !ingot_type_is_integer(x->type) ||
        !ingot_has_one_element(x)) {
        return x && x->formulas;
    }
    return ingot_dim_saturate(ingot_constant_integer(x, 0)) == ingot_constant_integer(x, 0);
}

/* Formulas let memory be planned, but hold no numbers as large as timestamps. */
static ingot_dim count_steps(onnx_call *c, ingot_tensor *start, ingot_tensor *end,
                             ingot_tensor *step) {
    if (is_exact_size(start) && is_exact_size(end) && is_exact_size(step)) {
        ingot_dim span = ingot_dim_sub(c->graph, onnx_size_of(c, end), onnx_size_of(c, start));
        return ingot_dim_ceil_div(c->graph, span, onnx_size_of(c, step));
    }
    ingot_tensor *span =
        ingot_sub(onnx_cast(end, INGOT_TYPE_I64), onnx_cast(start, INGOT_TYPE_I64));
    step = onnx_cast(step, INGOT_TYPE_I64);
    return onnx_size_of(c, ingot_div(ingot_add(span, ingot_mod(ingot_neg(span), step)), step));
}

static ingot_tensor *range(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *start = onnx_reshape(input(c, 0), (ingot_shape){0});
    ingot_tensor *step = onnx_reshape(input(c, 2), (ingot_shape){0});
    ingot_type type = type_of(start);
    ingot_dim count;
    if (ingot_type_is_integer(type)) {
        count = count_steps(c, start, input(c, 1), step);
    } else {
        count = onnx_size_of(c, ingot_ceil(ingot_div(ingot_sub(input(c, 1), start), step)));
    }
    return ingot_add(
        ingot_mul(onnx_cast(ingot_iota(graph, ingot_dim_max(graph, count, 0)), type), step), start);
}

/* Column minus row, for the last two axes of x. */
static ingot_tensor *diagonals(onnx_call *c, const ingot_tensor *x) {
    return ingot_sub(ingot_iota(c->graph, dim_of(x, -1)),
                     onnx_along(ingot_iota(c->graph, dim_of(x, -2)), 0, 2));
}

static ingot_tensor *eye_like(onnx_call *c) {
    ingot_tensor *is_chosen =
        ingot_equal(diagonals(c, input(c, 0)), onnx_size_scalar(c->graph, onnx_integer(c, "k", 0)));
    return ingot_cast(is_chosen, onnx_type_attribute(c, "dtype", type_of(input(c, 0))));
}

static ingot_tensor *trilu(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_tensor *edge = input(c, 1) ? input(c, 1) : onnx_size_scalar(c->graph, 0);
    ingot_tensor *own = diagonals(c, x);
    return ingot_where(onnx_integer(c, "upper", 1) ? ingot_less_equal(edge, own)
                                                   : ingot_less_equal(own, edge),
                       x, onnx_like(x, 0));
}

/* a0 - a1 cos(t) + a2 cos(2t), for Hann, Hamming and Blackman */
static ingot_tensor *cosine_window(onnx_call *c) {
    static const double terms[][3] = {{0.5, 0.5, 0}, {25.0 / 46, 21.0 / 46, 0}, {0.42, 0.5, 0.08}};
    const double *a = terms[c->operator->variant];
    ingot_dim size = onnx_size_of(c, input(c, 0));
    ingot_dim period = ingot_dim_add(c->graph, size, onnx_integer(c, "periodic", 1) ? 0 : -1);
    ingot_tensor *turns = ingot_div(ingot_cast(ingot_iota(c->graph, size), INGOT_TYPE_F64),
                                    ingot_cast(onnx_size_scalar(c->graph, period), INGOT_TYPE_F64));
    ingot_tensor *window =
        ingot_sub(onnx_like(turns, a[0]), onnx_scale(ingot_cos(onnx_scale(turns, 2 * M_PI)), a[1]));
    window = ingot_add(window, onnx_scale(ingot_cos(onnx_scale(turns, 4 * M_PI)), a[2]));
    return onnx_cast(window, onnx_type_attribute(c, "output_datatype", INGOT_TYPE_F32));
}

static size_t clamp_axis(int64_t axis, size_t rank) {
    axis += axis < 0 ? (int64_t)rank : 0;
    return axis < 0 ? 0 : ingot_min((size_t)axis, rank);
}

static ingot_tensor *shape_of(onnx_call *c) {
    const ingot_shape *shape = &input(c, 0)->shape;
    size_t first = clamp_axis(onnx_integer(c, "start", 0), shape->rank);
    size_t end = ingot_max(first, clamp_axis(onnx_integer(c, "end", INGOT_MAX_RANK), shape->rank));
    return ingot_sizes(c->graph, INGOT_TYPE_I64, INGOT_SHAPE((ingot_dim)(end - first)),
                       shape->dims + first);
}

static ingot_tensor *size(onnx_call *c) {
    return onnx_size_scalar(c->graph,
                            ingot_dim_product(c->graph, &input(c, 0)->shape, 0, INGOT_MAX_RANK));
}

static ingot_tensor *reshape(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    ingot_shape shape = onnx_shape_from(c, onnx_setting(c, NULL, 1));
    ingot_dim known = 1;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        ingot_dim *size = &shape.dims[axis];
        /* Another tensor's size is meant as it is, also on the day that it is zero. */
        bool is_a_size = !ingot_dim_is_number(*size) && ingot_dim_is_natural(&graph->dims, *size);
        if (!onnx_integer(c, "allowzero", 0) && !is_a_size && axis < rank_of(x)) {
            *size = ingot_dim_if_equal(graph, *size, 0, x->shape.dims[axis], *size);
        }
        known = ingot_dim_mul(graph, known, ingot_dim_if_less(graph, *size, 0, 1, *size));
    }
    ingot_dim rest =
        ingot_dim_floor_div(graph, ingot_dim_product(graph, &x->shape, 0, INGOT_MAX_RANK), known);
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = ingot_dim_if_equal(graph, shape.dims[axis], -1, rest, shape.dims[axis]);
    }
    return ingot_reshape(x, shape);
}

static ingot_tensor *flatten(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    int64_t given = onnx_integer(c, "axis", 1);
    size_t axis = given == (int64_t)rank_of(x) ? rank_of(x) : onnx_axis(c, given, rank_of(x));
    return ingot_reshape(x,
                         INGOT_SHAPE(ingot_dim_product(c->graph, &x->shape, 0, axis),
                                     ingot_dim_product(c->graph, &x->shape, axis, INGOT_MAX_RANK)));
}

static ingot_tensor *squeeze(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    onnx_list axes = onnx_setting(c, "axes", 1);
    for (size_t axis = 0; !axes.exists && axis < rank_of(x); axis++) {
        ingot_dim is_one = ingot_dim_if_equal(c->graph, x->shape.dims[axis], 1, 1, 0);
        if (is_one == 1) {
            axes.items[axes.count++] = (ingot_dim)axis;
        } else {
            onnx_demand(c, is_one, 0,
                        "without axes, a size that varies may not be 1; fix the input's shape");
        }
    }
    return ingot_reshape(
        x, onnx_without_marked(c, x->shape, onnx_marks(c, axes, rank_of(x)), axes.count));
}

static ingot_tensor *unsqueeze(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    onnx_list axes = onnx_setting(c, "axes", 1);
    if (rank_of(x) + axes.count > INGOT_MAX_RANK) {
        return onnx_refuse(c, "it needs a rank above %d", INGOT_MAX_RANK);
    }
    ingot_shape shape = onnx_filled_shape(rank_of(x) + axes.count, 1);
    ingot_shape marks = onnx_marks(c, axes, shape.rank);
    ingot_dim source = 0;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        for (size_t k = 0; k < rank_of(x) && k <= axis; k++) {
            shape.dims[axis] =
                ingot_dim_if_equal(graph, source, (ingot_dim)k, x->shape.dims[k], shape.dims[axis]);
        }
        shape.dims[axis] = ingot_dim_if_less(graph, 0, marks.dims[axis], 1, shape.dims[axis]);
        source = ingot_dim_add(graph, source, ingot_dim_sub(graph, 1, marks.dims[axis]));
    }
    return ingot_reshape(x, shape);
}

static ingot_tensor *transpose(onnx_call *c) {
    size_t rank = rank_of(input(c, 0));
    onnx_list order = onnx_setting(c, "perm", ONNX_NO_INPUT);
    for (; !order.exists && order.count < rank; order.count++) {
        order.items[order.count] = (ingot_dim)(rank - 1 - order.count);
    }
    onnx_demand(c, (ingot_dim)order.count, (ingot_dim)rank, "perm must name every axis");
    return ingot_transpose(input(c, 0), order.items);
}

static ingot_tensor *expand(onnx_call *c) {
    ingot_shape shape = onnx_shape_from(c, onnx_setting(c, NULL, 1));
    return ingot_shape_equal(&shape, &input(c, 0)->shape) ? input(c, 0)
                                                          : ingot_expand(input(c, 0), shape);
}

static ingot_tensor *tile(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_shape shape = x->shape;
    onnx_list repeats = onnx_setting(c, NULL, 1);
    onnx_demand(c, (ingot_dim)repeats.count, (ingot_dim)shape.rank,
                "each axis must have its repeats");
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (repeats.items[axis] != 1) {
            ingot_dim outer = ingot_dim_product(c->graph, &shape, 0, axis);
            ingot_dim inner = ingot_dim_product(c->graph, &shape, axis, shape.rank);
            x = ingot_expand(ingot_reshape(x, INGOT_SHAPE(outer, 1, inner)),
                             INGOT_SHAPE(repeats.items[axis], 1));
            shape.dims[axis] = ingot_dim_mul(c->graph, shape.dims[axis], repeats.items[axis]);
        }
    }
    return onnx_reshape(x, shape);
}

static ingot_tensor *depth_to_space(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    ingot_dim side = onnx_integer(c, "blocksize", 1);
    ingot_dim batch = dim_of(x, 0);
    ingot_dim channels = ingot_dim_floor_div(graph, dim_of(x, 1), ingot_dim_mul(graph, side, side));
    ingot_dim height = dim_of(x, 2);
    ingot_dim width = dim_of(x, 3);
    if (onnx_choice(c, "mode", (const char *[]){"DCR", "CRD", NULL})) {
        x = ingot_transpose(
            ingot_reshape(x, INGOT_SHAPE(batch, channels, side, side, height, width)),
            (int64_t[]){0, 1, 4, 2, 5, 3});
    } else {
        x = ingot_transpose(
            ingot_reshape(x, INGOT_SHAPE(batch, side, side, channels, height, width)),
            (int64_t[]){0, 3, 4, 1, 5, 2});
    }
    return ingot_reshape(x, INGOT_SHAPE(batch, channels, ingot_dim_mul(graph, height, side),
                                        ingot_dim_mul(graph, width, side)));
}

static ingot_tensor *space_to_depth(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_dim side = onnx_integer(c, "blocksize", 1);
    ingot_dim height = ingot_dim_floor_div(c->graph, dim_of(x, 2), side);
    ingot_dim width = ingot_dim_floor_div(c->graph, dim_of(x, 3), side);
    x = ingot_reshape(x, INGOT_SHAPE(dim_of(x, 0), dim_of(x, 1), height, side, width, side));
    return onnx_merge_axes(c, ingot_transpose(x, (int64_t[]){0, 3, 5, 1, 2, 4}), 1, 4);
}

const onnx_operator onnx_shape_operators[] = {
    {"BlackmanWindow", 1, cosine_window, .variant = 2},
    {"Constant", 0, constant, .is_exact = true},
    {"ConstantOfShape", 1, constant_of_shape, .is_exact = true},
    {"DepthToSpace", 1, depth_to_space, .is_exact = true},
    {"Expand", 2, expand, .is_exact = true},
    {"EyeLike", 1, eye_like, .is_exact = true},
    {"Flatten", 1, flatten, .is_exact = true},
    {"HammingWindow", 1, cosine_window, .variant = 1},
    {"HannWindow", 1, cosine_window, .variant = 0},
    {"Range", 3, .translate = range},
    {"Reshape", 2, reshape, .is_exact = true},
    {"Shape", 1, .translate = shape_of},
    {"Size", 1, .translate = size},
    {"SpaceToDepth", 1, space_to_depth, .is_exact = true},
    {"Squeeze", 1, squeeze, .is_exact = true},
    {"Tile", 2, tile, .is_exact = true},
    {"Transpose", 1, transpose, .is_exact = true},
    {"Trilu", 1, trilu, .is_exact = true},
    {"Unsqueeze", 1, unsqueeze, .is_exact = true},
    {0},
};
