/* Small compositions of the general ops. */
#include "formats/onnx/terms.h"

ingot_tensor *onnx_like(const ingot_tensor *x, double number) {
    return x ? ingot_graph_scalar(x->graph, type_of(x), number) : NULL;
}

ingot_tensor *onnx_size_scalar(ingot_graph *graph, ingot_dim size) {
    return ingot_sizes(graph, INGOT_TYPE_I64, (ingot_shape){0}, &size);
}

ingot_tensor *onnx_cast(ingot_tensor *x, ingot_type type) {
    return type_of(x) == type ? x : ingot_cast(x, type);
}

ingot_tensor *onnx_round_to(ingot_tensor *x, ingot_type half) {
    return half == INGOT_TYPE_F16    ? ingot_round_to_f16(x)
           : half == INGOT_TYPE_BF16 ? ingot_round_to_bf16(x)
                                     : x;
}

ingot_tensor *onnx_reshape(ingot_tensor *x, ingot_shape shape) {
    return x && ingot_shape_equal(&x->shape, &shape) ? x : ingot_reshape(x, shape);
}

ingot_tensor *onnx_move_axis(ingot_tensor *x, size_t from, size_t to) {
    int64_t order[INGOT_MAX_RANK];
    for (size_t axis = 0, other = 0; axis < rank_of(x); axis++) {
        other += axis != to && other == from;
        order[axis] = (int64_t)(axis == to ? from : other++);
    }
    return from == to ? x : ingot_transpose(x, order);
}

ingot_tensor *onnx_scale(ingot_tensor *x, double factor) {
    return factor == 1 ? x : ingot_mul(x, onnx_like(x, factor));
}

ingot_tensor *onnx_add_if(ingot_tensor *x, ingot_tensor *addend_or_null) {
    return addend_or_null ? ingot_add(x, addend_or_null) : x;
}

ingot_tensor *onnx_insert_axis(onnx_call *c, ingot_tensor *x, size_t axis) {
    ingot_shape shape = {0};
    for (size_t i = 0; i <= rank_of(x); i++) {
        onnx_push(c, &shape, i == axis ? 1 : dim_of(x, (int64_t)(i - (i > axis))));
    }
    return ingot_reshape(x, shape);
}

ingot_tensor *onnx_remove_axis(ingot_tensor *x, size_t axis) {
    ingot_shape shape = {0};
    for (size_t i = 0; i < rank_of(x); i++) {
        if (i != axis) {
            shape.dims[shape.rank++] = x->shape.dims[i];
        }
    }
    return ingot_reshape(x, shape);
}

static ingot_tensor *slice_axis(ingot_tensor *x, size_t axis, ingot_dim start, ingot_dim step,
                                ingot_dim count) {
    ingot_shape starts = onnx_filled_shape(0, 0);
    ingot_shape steps = onnx_filled_shape(0, 1);
    ingot_shape shape = ingot_tensor_shape(x);
    if (axis >= shape.rank || (start == 0 && step == 1 && count == shape.dims[axis])) {
        return x;
    }
    starts.dims[axis] = start;
    steps.dims[axis] = step;
    shape.dims[axis] = count;
    return ingot_slice(x, starts.dims, steps.dims, shape);
}

ingot_tensor *onnx_narrow(ingot_tensor *x, size_t axis, ingot_dim start, ingot_dim count) {
    return slice_axis(x, axis, start, 1, count);
}

ingot_tensor *onnx_pick(ingot_tensor *x, size_t axis, ingot_dim index) {
    return onnx_remove_axis(onnx_narrow(x, axis, index, 1), axis);
}

ingot_tensor *onnx_flip(ingot_tensor *x, size_t axis) {
    ingot_dim size = dim_of(x, (int64_t)axis);
    return x ? slice_axis(x, axis, ingot_dim_add(x->graph, size, -1), -1, size) : NULL;
}

ingot_tensor *onnx_merge_axes(onnx_call *c, ingot_tensor *x, size_t first, size_t end) {
    ingot_shape old = ingot_tensor_shape(x);
    ingot_shape shape = {0};
    for (size_t axis = 0; axis <= old.rank; axis++) {
        if (axis == first) {
            onnx_push(c, &shape, ingot_dim_product(c->graph, &old, first, end));
        }
        if (axis < old.rank && (axis < first || axis >= end)) {
            onnx_push(c, &shape, old.dims[axis]);
        }
    }
    return onnx_reshape(x, shape);
}

ingot_tensor *onnx_along(ingot_tensor *x, size_t axis, size_t rank) {
    ingot_shape shape = onnx_filled_shape(rank, 1);
    if (x && axis < INGOT_MAX_RANK) {
        shape.dims[axis] = ingot_dim_product(x->graph, &x->shape, 0, x->shape.rank);
    }
    return rank <= INGOT_MAX_RANK ? onnx_reshape(x, shape) : ingot_reshape(x, shape);
}

ingot_shape onnx_collapsed(const ingot_tensor *x, size_t first, size_t end) {
    ingot_shape shape = ingot_tensor_shape(x);
    for (size_t axis = first; axis < end && axis < shape.rank; axis++) {
        shape.dims[axis] = 1;
    }
    return shape;
}

ingot_tensor *onnx_pad(ingot_tensor *x, ingot_tensor *filler, ingot_shape before,
                       ingot_shape after) {
    bool grows = false;
    for (size_t axis = 0; axis < rank_of(x); axis++) {
        ingot_graph *graph = x->graph;
        ingot_dim start = ingot_dim_max(graph, ingot_dim_mul(graph, before.dims[axis], -1), 0);
        ingot_dim end =
            ingot_dim_add(graph, x->shape.dims[axis], ingot_dim_min(graph, after.dims[axis], 0));
        ingot_dim count = ingot_dim_sub(graph, end, start);
        ingot_dim lacking = ingot_dim_min(graph, count, 0); /* it comes off the other margin */
        before.dims[axis] = ingot_dim_max(graph, before.dims[axis], 0);
        after.dims[axis] = ingot_dim_max(graph, after.dims[axis], 0);
        if (before.dims[axis] != 0 || after.dims[axis] != 0) {
            before.dims[axis] =
                ingot_dim_max(graph, ingot_dim_add(graph, before.dims[axis], lacking), 0);
            after.dims[axis] =
                ingot_dim_max(graph, ingot_dim_add(graph, after.dims[axis], lacking), 0);
        }
        grows |= before.dims[axis] != 0 || after.dims[axis] != 0;
        x = onnx_narrow(x, axis, start, ingot_dim_max(graph, count, 0));
    }
    return grows ? ingot_pad(x, filler, before.dims, after.dims) : x;
}
