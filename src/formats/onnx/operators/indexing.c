/* The operators that follow indices. Most turn them into places in the flattened tensor. */
#include "formats/onnx/terms.h"

static ingot_tensor *gather(onnx_call *c) {
    return ingot_take(input(c, 0), input(c, 1),
                      (int64_t)onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(input(c, 0))));
}

/* One step of Horner's rule: places * size + coordinates. `places` starts as NULL. */
static ingot_tensor *refine(onnx_call *c, ingot_tensor *places, ingot_dim size,
                            ingot_tensor *coordinates) {
    coordinates = ingot_check_indices(coordinates, size);
    return places ? ingot_add(ingot_mul(places, onnx_size_scalar(c->graph, size)), coordinates)
                  : coordinates;
}

static ingot_tensor *own_coordinates(onnx_call *c, const ingot_tensor *like, size_t axis,
                                     size_t rank) {
    return onnx_along(ingot_iota(c->graph, dim_of(like, (int64_t)axis)), axis, rank);
}

static ingot_tensor *element_places(onnx_call *c, const ingot_tensor *x, ingot_tensor *indices,
                                    size_t axis) {
    ingot_tensor *places = NULL;
    onnx_demand(c, (ingot_dim)rank_of(indices), (ingot_dim)rank_of(x),
                "the indices must have the data's rank");
    for (size_t i = 0; i < rank_of(x); i++) {
        places = refine(c, places, x->shape.dims[i],
                        i == axis ? indices : own_coordinates(c, indices, i, rank_of(x)));
    }
    return places;
}

ingot_tensor *onnx_take_elements(onnx_call *c, ingot_tensor *x, ingot_tensor *indices,
                                 size_t axis) {
    return ingot_take(onnx_along(x, 0, 1), element_places(c, x, indices, axis), 0);
}

static ingot_tensor *gather_elements(onnx_call *c) {
    return onnx_take_elements(c, input(c, 0), input(c, 1),
                              onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(input(c, 0))));
}

/* Each tuple of indices names a place among the first `*axes` axes of x. */
static ingot_tensor *tuple_places(onnx_call *c, const ingot_tensor *x, ingot_tensor *indices,
                                  size_t batch_axes, size_t *axes) {
    size_t last = rank_of(indices) - 1;
    ingot_tensor *places = NULL;
    *axes = batch_axes + (size_t)dim_of(indices, -1);
    if (batch_axes >= rank_of(indices) || *axes > rank_of(x) || *axes == batch_axes) {
        return onnx_refuse(c, "the indices' last size must be a number from 1 to the data's rank");
    }
    for (size_t i = 0; i < *axes; i++) {
        places = refine(c, places, x->shape.dims[i],
                        i < batch_axes ? own_coordinates(c, indices, i, last)
                                       : onnx_pick(indices, last, (ingot_dim)(i - batch_axes)));
    }
    return places;
}

static ingot_tensor *gather_nd(onnx_call *c) {
    size_t axes;
    ingot_tensor *places =
        tuple_places(c, input(c, 0), input(c, 1), (size_t)onnx_integer(c, "batch_dims", 0), &axes);
    return ingot_take(onnx_merge_axes(c, input(c, 0), 0, axes), places, 0);
}

static ingot_tensor *scatter_at(onnx_call *c, ingot_tensor *x, ingot_tensor *places, size_t axes,
                                ingot_tensor *updates) {
    ingot_scatter_mode mode = (ingot_scatter_mode)onnx_choice(
        c, "reduction", (const char *[]){"none", "add", "mul", "min", "max", NULL});
    ingot_shape shape = ingot_tensor_shape(x);
    ingot_dim width = ingot_dim_product(c->graph, &shape, axes, INGOT_MAX_RANK);
    places = onnx_along(places, 0, 1);
    x = ingot_reshape(x, INGOT_SHAPE(ingot_dim_product(c->graph, &shape, 0, axes), width));
    return ingot_reshape(
        ingot_scatter(x, places, ingot_reshape(updates, INGOT_SHAPE(dim_of(places, 0), width)),
                      mode),
        shape);
}

static ingot_tensor *scatter_elements(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(x));
    return scatter_at(c, x, element_places(c, x, input(c, 1), axis), rank_of(x), input(c, 2));
}

static ingot_tensor *scatter_nd(onnx_call *c) {
    size_t axes;
    ingot_tensor *places = tuple_places(c, input(c, 0), input(c, 1), 0, &axes);
    return scatter_at(c, input(c, 0), places, axes, input(c, 2));
}

static ingot_tensor *tensor_scatter(onnx_call *c) {
    ingot_tensor *cache = input(c, 0);
    ingot_tensor *update = input(c, 1);
    size_t rank = rank_of(cache);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -2), rank);
    ingot_tensor *indices = onnx_add_if(own_coordinates(c, update, axis, rank),
                                        input(c, 2) ? onnx_along(input(c, 2), 0, rank) : NULL);
    if (onnx_choice(c, "mode", (const char *[]){"linear", "circular", NULL})) {
        indices = ingot_mod(indices, onnx_size_scalar(c->graph, dim_of(cache, (int64_t)axis)));
    }
    return scatter_at(c, cache,
                      element_places(c, cache, ingot_expand(indices, update->shape), axis), rank,
                      update);
}

static ingot_tensor *max_unpool(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    onnx_list kernel = onnx_setting(c, "kernel_shape", ONNX_NO_INPUT);
    onnx_list strides = onnx_setting(c, "strides", ONNX_NO_INPUT);
    onnx_list pads = onnx_setting(c, "pads", ONNX_NO_INPUT);
    ingot_shape shape = x->shape;
    for (size_t axis = 2, i = 0; axis < shape.rank; axis++, i++) {
        ingot_dim reach = ingot_dim_mul(graph, ingot_dim_add(graph, shape.dims[axis], -1),
                                        strides.exists ? strides.items[i] : 1);
        shape.dims[axis] = ingot_dim_add(
            graph, reach, kernel.items[i] - pads.items[i] - pads.items[i + shape.rank - 2]);
    }
    ingot_tensor *result =
        scatter_at(c, ingot_expand(onnx_like(x, 0), shape), input(c, 1), shape.rank, x);
    ingot_shape growth = input(c, 2) ? onnx_shape_from(c, onnx_setting(c, NULL, 2)) : shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        growth.dims[axis] = ingot_dim_sub(graph, growth.dims[axis], shape.dims[axis]);
    }
    return onnx_pad(result, onnx_like(x, 0), onnx_filled_shape(shape.rank, 0), growth);
}

static ingot_tensor *nonzero(onnx_call *c) {
    return ingot_nonzero(input(c, 0));
}

static ingot_tensor *compress(onnx_call *c) {
    ingot_tensor *x = onnx_attribute_of(c, "axis") ? input(c, 0) : onnx_along(input(c, 0), 0, 1);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(x));
    return ingot_take(x, onnx_remove_axis(ingot_nonzero(input(c, 1)), 0), (int64_t)axis);
}

static ingot_tensor *one_hot(onnx_call *c) {
    size_t rank = rank_of(input(c, 0)) + 1;
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", -1), rank);
    ingot_dim depth = onnx_size_of(c, input(c, 1));
    ingot_tensor *indices = onnx_insert_axis(c, onnx_cast(input(c, 0), INGOT_TYPE_I64), axis);
    ingot_tensor *classes = onnx_along(ingot_iota(c->graph, depth), axis, rank);
    ingot_tensor *is_hot = ingot_equal(indices, classes);
    if (c->opset >= 11) { /* before, a negative index named no class */
        ingot_tensor *from_end = ingot_sub(classes, onnx_size_scalar(c->graph, depth));
        is_hot = ingot_bit_or(is_hot, ingot_equal(indices, from_end));
    }
    c->half = c->inputs[2].half;
    return ingot_where(is_hot, onnx_pick(input(c, 2), 0, 1), onnx_pick(input(c, 2), 0, 0));
}

static ingot_tensor *reverse_sequence(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    size_t rank = rank_of(x);
    size_t time = onnx_axis(c, onnx_integer(c, "time_axis", 0), rank);
    ingot_tensor *lengths =
        onnx_along(input(c, 1), onnx_axis(c, onnx_integer(c, "batch_axis", 1), rank), rank);
    ingot_tensor *steps = own_coordinates(c, x, time, rank);
    ingot_tensor *mirrored = ingot_sub(ingot_sub(lengths, onnx_like(lengths, 1)), steps);
    return onnx_take_elements(
        c, x, ingot_expand(ingot_where(ingot_less(steps, lengths), mirrored, steps), x->shape),
        time);
}

const onnx_operator onnx_indexing_operators[] = {
    {"Compress", 2, compress, .is_exact = true},
    {"Gather", 2, gather, .is_exact = true},
    {"GatherElements", 2, gather_elements, .is_exact = true},
    {"GatherND", 2, gather_nd, .is_exact = true},
    {"MaxUnpool", 2, max_unpool, .is_exact = true},
    {"NonZero", 1, .translate = nonzero},
    {"OneHot", 3, one_hot, .is_exact = true},
    {"ReverseSequence", 2, reverse_sequence, .is_exact = true},
    {"Scatter", 3, .translate = scatter_elements},
    {"ScatterElements", 3, .translate = scatter_elements},
    {"ScatterND", 3, .translate = scatter_nd},
    {"TensorScatter", 2, tensor_scatter, .is_exact = true},
    {0},
};
