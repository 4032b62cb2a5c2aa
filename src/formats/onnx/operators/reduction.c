#include "dtype/dtype.h"
#include "formats/onnx/terms.h"

#include <math.h>

static ingot_tensor *sum_magnitudes(ingot_tensor *x, ingot_shape shape) {
    return ingot_reduce_sum(ingot_abs(x), shape);
}

static ingot_tensor *sum_squares(ingot_tensor *x, ingot_shape shape) {
    return ingot_reduce_sum(ingot_mul(x, x), shape);
}

static ingot_tensor *as_float(ingot_tensor *x) {
    return ingot_type_is_integer(type_of(x)) ? ingot_cast(x, INGOT_TYPE_F64) : x;
}

static ingot_tensor *length(ingot_tensor *x, ingot_shape shape) {
    return ingot_sqrt(sum_squares(as_float(x), shape));
}

static ingot_tensor *log_sum(ingot_tensor *x, ingot_shape shape) {
    return ingot_ln(ingot_reduce_sum(as_float(x), shape));
}

static ingot_tensor *log_sum_exp(ingot_tensor *x, ingot_shape shape) {
    x = as_float(x);
    ingot_tensor *largest = ingot_reduce_max(x, shape);
    largest = ingot_where(ingot_less(ingot_abs(largest), onnx_like(x, INFINITY)), largest,
                          onnx_like(x, 0));
    return ingot_add(log_sum(ingot_exp(ingot_sub(x, largest)), shape), largest);
}

static ingot_tensor *reduce(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    onnx_list axes = onnx_setting(c, "axes", 1);
    bool takes_all = axes.count == 0 && !onnx_integer(c, "noop_with_empty_axes", 0);
    ingot_shape marks =
        takes_all ? onnx_filled_shape(rank_of(x), 1) : onnx_marks(c, axes, rank_of(x));
    ingot_shape shape = x->shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = ingot_dim_if_less(c->graph, 0, marks.dims[axis], 1, shape.dims[axis]);
    }
    ingot_tensor *result = onnx_cast(c->operator->reduce(x, shape), type_of(x));
    return onnx_integer(c, "keepdims", 1)
               ? result
               : onnx_reshape(result, onnx_without_marked(c, x->shape, marks,
                                                          takes_all ? shape.rank : axes.count));
}

static ingot_tensor *arg_extreme(onnx_call *c) {
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(input(c, 0)));
    ingot_tensor *indices = ingot_arg_extreme(input(c, 0), (int64_t)axis, c->operator->variant,
                                              onnx_integer(c, "select_last_index", 0));
    return onnx_integer(c, "keepdims", 1) ? indices : onnx_remove_axis(indices, axis);
}

/* The axis may be known only when the graph runs, so x is seen as [before, axis, after]. */
static ingot_tensor *accumulate(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    ingot_shape marks = onnx_marks(c, onnx_setting(c, NULL, 1), rank_of(x));
    ingot_shape lines = INGOT_SHAPE(1, 1, 1);
    for (size_t axis = 0; axis < rank_of(x); axis++) {
        const ingot_dim if_chosen[] = {
            ingot_dim_product(graph, &x->shape, 0, axis), x->shape.dims[axis],
            ingot_dim_product(graph, &x->shape, axis + 1, INGOT_MAX_RANK)};
        for (size_t i = 0; i < lines.rank; i++) {
            lines.dims[i] =
                ingot_dim_if_less(graph, 0, marks.dims[axis], if_chosen[i], lines.dims[i]);
        }
    }
    return ingot_reshape(ingot_accumulate(ingot_reshape(x, lines), 1, c->operator->variant,
                                          onnx_integer(c, "exclusive", 0),
                                          onnx_integer(c, "reverse", 0)),
                         x->shape);
}

static ingot_tensor *top_k(onnx_call *c) {
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -1), rank_of(input(c, 0)));
    return ingot_top_k(input(c, 0), (int64_t)axis, onnx_setting(c, "k", 1).items[0],
                       onnx_integer(c, "largest", 1), &c->outputs[1].tensor);
}

static ingot_tensor *log_softmax_along(ingot_tensor *x, size_t axis) {
    ingot_shape shape = onnx_collapsed(x, axis, axis + 1);
    x = ingot_sub(x, ingot_reduce_max(x, shape));
    return ingot_sub(x, log_sum(ingot_exp(x), shape));
}

ingot_tensor *onnx_softmax_along(ingot_tensor *x, size_t axis) {
    if (type_of(x) != INGOT_TYPE_F32) {
        return ingot_exp(log_softmax_along(x, axis));
    }
    size_t last = rank_of(x) - 1;
    return onnx_move_axis(ingot_softmax(onnx_move_axis(x, axis, last)), last, axis);
}

static ingot_tensor *hardmax_along(ingot_tensor *x, size_t axis) {
    ingot_tensor *places =
        x ? onnx_along(ingot_iota(x->graph, dim_of(x, (int64_t)axis)), axis, rank_of(x)) : NULL;
    return ingot_cast(ingot_equal(places, ingot_arg_extreme(x, (int64_t)axis, true, false)),
                      type_of(x));
}

/* Before opset 13 these took all the axes from the given one on. */
static ingot_tensor *softmax(onnx_call *c) {
    static ingot_tensor *(*const functions[])(ingot_tensor *, size_t) = {
        onnx_softmax_along, log_softmax_along, hardmax_along};
    ingot_tensor *x = input(c, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", c->opset < 13 ? 1 : -1), rank_of(x));
    ingot_tensor *lines = c->opset < 13 ? onnx_merge_axes(c, x, axis, rank_of(x)) : x;
    return onnx_reshape(functions[c->operator->variant](lines, axis), x->shape);
}

static ingot_tensor *likelihood_loss(onnx_call *c, ingot_tensor *scores) {
    enum {
        MEAN,
        SUM,
        NONE
    };
    int reduction = onnx_choice(c, "reduction", (const char *[]){"mean", "sum", "none", NULL});
    ingot_tensor *labels = onnx_cast(input(c, 1), INGOT_TYPE_I64);
    ingot_tensor *is_ignored =
        ingot_equal(labels, onnx_size_scalar(c->graph, onnx_integer(c, "ignore_index", INT32_MIN)));
    labels = ingot_where(is_ignored, onnx_like(labels, 0), labels);
    ingot_tensor *weights = input(c, 2) ? ingot_take(input(c, 2), labels, 0) : onnx_like(scores, 1);
    ingot_tensor *picked =
        onnx_remove_axis(onnx_take_elements(c, scores, onnx_insert_axis(c, labels, 1), 1), 1);
    ingot_tensor *losses =
        ingot_where(is_ignored, onnx_like(scores, 0), ingot_neg(ingot_mul(picked, weights)));
    if (reduction == NONE) {
        return losses;
    }
    ingot_shape all = onnx_collapsed(losses, 0, INGOT_MAX_RANK);
    ingot_tensor *total = ingot_reduce_sum(losses, all);
    if (reduction == MEAN) {
        total = ingot_div(
            total, ingot_reduce_sum(ingot_where(is_ignored, onnx_like(scores, 0), weights), all));
    }
    return ingot_reshape(total, (ingot_shape){0});
}

static ingot_tensor *negative_log_likelihood(onnx_call *c) {
    return likelihood_loss(c, input(c, 0));
}

static ingot_tensor *cross_entropy(onnx_call *c) {
    c->outputs[1].tensor = log_softmax_along(input(c, 0), onnx_axis(c, 1, rank_of(input(c, 0))));
    return likelihood_loss(c, c->outputs[1].tensor);
}

const onnx_operator onnx_reduction_operators[] = {
    {"ArgMax", 1, arg_extreme, .variant = true},
    {"ArgMin", 1, arg_extreme, .variant = false},
    {"CumProd", 2, accumulate, .variant = true},
    {"CumSum", 2, accumulate, .variant = false},
    {"Hardmax", 1, softmax, .variant = 2},
    {"LogSoftmax", 1, softmax, .variant = 1},
    {"NegativeLogLikelihoodLoss", 2, .translate = negative_log_likelihood},
    {"ReduceL1", 1, reduce, .reduce = sum_magnitudes},
    {"ReduceL2", 1, reduce, .reduce = length},
    {"ReduceLogSum", 1, reduce, .reduce = log_sum},
    {"ReduceLogSumExp", 1, reduce, .reduce = log_sum_exp},
    {"ReduceMax", 1, reduce, true, .reduce = ingot_reduce_max},
    {"ReduceMean", 1, reduce, .reduce = ingot_reduce_mean},
    {"ReduceMin", 1, reduce, true, .reduce = ingot_reduce_min},
    {"ReduceProd", 1, reduce, .reduce = ingot_reduce_product},
    {"ReduceSum", 1, reduce, .reduce = ingot_reduce_sum},
    {"ReduceSumSquare", 1, reduce, .reduce = sum_squares},
    {"Softmax", 1, softmax, .variant = 0},
    {"SoftmaxCrossEntropyLoss", 2, .translate = cross_entropy},
    {"TopK", 1, top_k, .is_exact = true},
    {0},
};
