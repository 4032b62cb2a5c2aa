#include "formats/onnx/terms.h"

static ingot_tensor *epsilon_like(onnx_call *c, const ingot_tensor *x) {
    return onnx_like(x, onnx_real(c, "epsilon", 1e-5));
}

static ingot_tensor *root_mean_square(onnx_call *c, ingot_tensor *x, size_t axis) {
    ingot_tensor *squares =
        ingot_reduce_mean(ingot_mul(x, x), onnx_collapsed(x, axis, INGOT_MAX_RANK));
    return ingot_sqrt(ingot_add(squares, epsilon_like(c, x)));
}

static ingot_tensor *mean_from(ingot_tensor *x, size_t axis) {
    return ingot_reduce_mean(x, onnx_collapsed(x, axis, INGOT_MAX_RANK));
}

/* Over the axes from `axis` on. `weight` and `bias` may be NULL, or have one element for each. */
static ingot_tensor *standardize(onnx_call *c, ingot_tensor *x, size_t axis, ingot_tensor *weight,
                                 ingot_tensor *bias) {
    ingot_tensor *rows = onnx_merge_axes(c, x, axis, INGOT_MAX_RANK);
    ingot_shape width = INGOT_SHAPE(dim_of(rows, -1));
    weight = weight ? onnx_along(weight, 0, 1) : ingot_expand(onnx_like(x, 1), width);
    bias = bias ? onnx_along(bias, 0, 1) : ingot_expand(onnx_like(x, 0), width);
    if (type_of(x) == INGOT_TYPE_F32) {
        rows = ingot_layer_norm(rows, weight, bias, onnx_real(c, "epsilon", 1e-5));
    } else {
        rows = ingot_sub(rows, mean_from(rows, axis));
        rows = ingot_add(ingot_mul(ingot_div(rows, root_mean_square(c, rows, axis)), weight), bias);
    }
    return onnx_reshape(rows, ingot_tensor_shape(x));
}

static bool covers_axes(const ingot_tensor *factors, const ingot_tensor *x, size_t axis) {
    bool covers = !factors || rank_of(factors) == rank_of(x) - axis;
    for (size_t i = 0; covers && i < rank_of(factors); i++) {
        covers = factors->shape.dims[i] == x->shape.dims[axis + i];
    }
    return covers;
}

static ingot_tensor *layer_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -1), rank_of(x));
    if (wants_output(c, 1) || wants_output(c, 2)) {
        if (c->half != INGOT_TYPE_F32 || type_of(x) != INGOT_TYPE_F32) {
            return onnx_refuse(c, "Mean and InvStdDev are supported only for float inputs");
        }
        c->outputs[1].tensor = mean_from(x, axis);
        c->outputs[2].tensor = ingot_div(
            onnx_like(x, 1), root_mean_square(c, ingot_sub(x, c->outputs[1].tensor), axis));
    }
    if (covers_axes(input(c, 1), x, axis) && covers_axes(input(c, 2), x, axis)) {
        return standardize(c, x, axis, input(c, 1), input(c, 2));
    }
    return onnx_add_if(ingot_mul(standardize(c, x, axis, NULL, NULL), input(c, 1)), input(c, 2));
}

static ingot_tensor *rms_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    return ingot_mul(
        ingot_div(x, root_mean_square(c, x, onnx_axis(c, onnx_integer(c, "axis", -1), rank_of(x)))),
        input(c, 1));
}

static ingot_tensor *by_channel(ingot_tensor *x, ingot_tensor *factors, ingot_tensor *biases) {
    size_t rank = rank_of(x) - 1;
    return ingot_add(ingot_mul(x, onnx_along(onnx_cast(factors, type_of(x)), 0, rank)),
                     onnx_along(onnx_cast(biases, type_of(x)), 0, rank));
}

static ingot_tensor *batch_normalization(onnx_call *c) {
    if (onnx_integer(c, "training_mode", 0)) {
        return onnx_refuse(c, "training_mode is not supported");
    }
    ingot_tensor *x = input(c, 0);
    ingot_tensor *variances = onnx_cast(input(c, 4), type_of(x));
    ingot_tensor *factors = ingot_div(onnx_cast(input(c, 1), type_of(x)),
                                      ingot_sqrt(ingot_add(variances, epsilon_like(c, x))));
    ingot_tensor *biases = ingot_sub(onnx_cast(input(c, 2), type_of(x)),
                                     ingot_mul(onnx_cast(input(c, 3), type_of(x)), factors));
    return onnx_integer(c, "spatial", 1) ? by_channel(x, factors, biases)
                                         : ingot_add(ingot_mul(x, factors), biases);
}

static ingot_tensor *instance_normalization(onnx_call *c) {
    return by_channel(
        standardize(c, input(c, 0), onnx_axis(c, 2, rank_of(input(c, 0))), NULL, NULL), input(c, 1),
        input(c, 2));
}

/* Before opset 21 the factors were by group. */
static ingot_tensor *group_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_dim groups = onnx_integer(c, "num_groups", 1);
    ingot_dim width = ingot_dim_floor_div(
        c->graph, ingot_dim_product(c->graph, &x->shape, 1, INGOT_MAX_RANK), groups);
    ingot_tensor *rows =
        standardize(c, ingot_reshape(x, INGOT_SHAPE(dim_of(x, 0), groups, width)), 2, NULL, NULL);
    return c->opset < 21 ? ingot_reshape(by_channel(rows, input(c, 1), input(c, 2)), x->shape)
                         : by_channel(ingot_reshape(rows, x->shape), input(c, 1), input(c, 2));
}

static ingot_tensor *lp_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -1), rank_of(x));
    bool is_euclidean = onnx_integer(c, "p", 2) == 2;
    if (!is_euclidean && onnx_integer(c, "p", 2) != 1) {
        return onnx_refuse(c, "p must be 1 or 2");
    }
    ingot_tensor *norms = ingot_reduce_sum(is_euclidean ? ingot_mul(x, x) : ingot_abs(x),
                                           onnx_collapsed(x, axis, axis + 1));
    norms = is_euclidean ? ingot_sqrt(norms) : norms;
    return ingot_div(x, ingot_where(ingot_equal(norms, onnx_like(x, 0)), onnx_like(x, 1), norms));
}

static ingot_tensor *mean_variance_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    onnx_list axes = onnx_setting(c, "axes", ONNX_NO_INPUT);
    axes = axes.exists ? axes : (onnx_list){true, 3, {0, 2, 3}};
    ingot_shape shape = onnx_by_axis(c, axes, onnx_filled_shape(0, 1).dims, axes.count, x->shape);
    x = ingot_sub(x, ingot_reduce_mean(x, shape));
    return ingot_div(
        x, ingot_add(ingot_sqrt(ingot_reduce_mean(ingot_mul(x, x), shape)), onnx_like(x, 1e-9)));
}

/* The window runs along the channels, with the pixels in the place of a pooling's channels. */
static ingot_tensor *local_response_normalization(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    int64_t size = onnx_integer(c, "size", 1);
    ingot_window window = {.kernel = {size}, .before = {(size - 1) / 2}, .after = {size / 2}};
    ingot_tensor *sums = ingot_reshape(
        ingot_sum_pool(onnx_merge_axes(c, ingot_mul(x, x), 2, INGOT_MAX_RANK), window), x->shape);
    sums = ingot_add(onnx_scale(sums, onnx_real(c, "alpha", 1e-4) / (double)size),
                     onnx_like(x, onnx_real(c, "bias", 1)));
    return ingot_div(x, ingot_pow(sums, onnx_like(x, onnx_real(c, "beta", 0.75))));
}

const onnx_operator onnx_normalization_operators[] = {
    {"BatchNormalization", 5, .translate = batch_normalization},
    {"GroupNormalization", 3, .translate = group_normalization},
    {"InstanceNormalization", 3, .translate = instance_normalization},
    {"LRN", 1, .translate = local_response_normalization},
    {"LayerNormalization", 2, .translate = layer_normalization},
    {"LpNormalization", 1, .translate = lp_normalization},
    {"MeanVarianceNormalization", 1, .translate = mean_variance_normalization},
    {"RMSNormalization", 2, .translate = rms_normalization},
    {0},
};
