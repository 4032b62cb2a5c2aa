/* The operators that cut, join and pad. */
#include "formats/onnx/terms.h"

static ingot_tensor *concat(onnx_call *c) {
    ingot_tensor **parts = onnx_allocate(c, c->input_count, sizeof *parts);
    size_t count = 0;
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(input(c, 0)));
    for (size_t i = 0; parts && i < c->input_count; i++) {
        if (dim_of(input(c, i), (int64_t)axis) !=
            0) { /* an empty part's other sizes are often wrong */
            parts[count++] = input(c, i);
        }
    }
    return count == 0               ? input(c, 0)
           : count == 1 && parts[0] ? parts[0]
                                    : ingot_concat(parts, count, (int64_t)axis);
}

/* False if the node gives no sizes. */
static bool read_split(onnx_call *c, ingot_dim *sizes) {
    const onnx_attribute *listed = onnx_attribute_of(c, "split");
    size_t count = listed ? listed->integers.count : 0;
    if (!listed && !input(c, 1)) {
        return false;
    }
    if ((!listed && !ingot_tensor_count(input(c, 1), &count)) || count != c->output_count) {
        onnx_refuse(c, "each output must have its size");
    } else if (!listed) {
        ingot_measure(input(c, 1), sizes);
    }
    for (size_t i = 0; listed && i < count && i < c->output_count; i++) {
        sizes[i] = ingot_dim_saturate(listed->integers.items[i]);
    }
    return true;
}

static ingot_tensor *split(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    size_t axis = onnx_axis(c, onnx_integer(c, "axis", 0), rank_of(x));
    ingot_dim total = dim_of(x, (int64_t)axis);
    ingot_dim *sizes = onnx_allocate(c, c->output_count, sizeof *sizes);
    bool is_listed = sizes && read_split(c, sizes);
    ingot_dim equal = ingot_dim_ceil_div(graph, total, (ingot_dim)c->output_count);
    ingot_dim start = 0;
    for (size_t i = 0; i < c->output_count; i++) {
        ingot_dim left = ingot_dim_sub(graph, total, start);
        ingot_dim size = is_listed ? sizes[i] : i + 1 < c->output_count ? equal : left;
        c->outputs[i].tensor = onnx_narrow(x, axis, start, size);
        start = ingot_dim_add(graph, start, size);
    }
    onnx_demand(c, start, total, "the parts must add up to the axis");
    return c->outputs[0].tensor;
}

/* Exporters write the largest integer for "to the end", whatever the size. */
static ingot_dim clamp_index(ingot_graph *graph, ingot_dim index, ingot_dim size, ingot_dim low,
                             ingot_dim high) {
    if (ingot_dim_is_number(index) && !ingot_dim_is_number(size) &&
        (index >= INT32_MAX || index <= -INT32_MAX)) {
        return index > 0 ? high : low;
    }
    index = ingot_dim_if_less(graph, index, 0, ingot_dim_add(graph, index, size), index);
    return ingot_dim_min(graph, ingot_dim_max(graph, index, low), high);
}

static ingot_tensor *slice(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    onnx_list lists[] = {onnx_setting(c, "starts", 1), onnx_setting(c, "ends", 2),
                         onnx_setting(c, NULL, 4)};
    onnx_list axes = onnx_setting(c, "axes", 3);
    ingot_shape shape = x->shape;
    ingot_shape starts =
        onnx_by_axis(c, axes, lists[0].items, lists[0].count, onnx_filled_shape(shape.rank, 0));
    ingot_shape ends = onnx_by_axis(c, axes, lists[1].items, lists[1].count, shape);
    ingot_shape steps = onnx_filled_shape(shape.rank, 1);
    steps = lists[2].exists ? onnx_by_axis(c, axes, lists[2].items, lists[2].count, steps) : steps;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        ingot_dim size = shape.dims[axis];
        ingot_dim step = steps.dims[axis];
        ingot_dim shift = ingot_dim_if_less(graph, step, 0, -1, 0);
        ingot_dim high = ingot_dim_add(graph, size, shift);
        onnx_demand(c, ingot_dim_if_equal(graph, step, 0, 1, 0), 0, "a step may not be zero");
        starts.dims[axis] = clamp_index(graph, starts.dims[axis], size, 0, high);
        ingot_dim span = ingot_dim_sub(
            graph, clamp_index(graph, ends.dims[axis], size, shift, high), starts.dims[axis]);
        shape.dims[axis] = ingot_dim_max(graph, ingot_dim_ceil_div(graph, span, step), 0);
    }
    return ingot_slice(x, starts.dims, steps.dims, shape);
}

typedef enum padding_mode {
    CONSTANT,
    REFLECT,
    EDGE,
    WRAP
} padding_mode;

static ingot_tensor *extend_axis(ingot_tensor *x, size_t axis, padding_mode mode, ingot_dim before,
                                 ingot_dim after) {
    ingot_graph *graph = x->graph;
    ingot_dim size = x->shape.dims[axis];
    ingot_dim last = ingot_dim_add(graph, size, -1);
    ingot_tensor *places = ingot_sub(
        ingot_iota(graph, ingot_dim_add(graph, size, ingot_dim_add(graph, before, after))),
        onnx_size_scalar(graph, before));
    if (mode == EDGE) {
        places = ingot_minimum(ingot_maximum(places, onnx_like(places, 0)),
                               onnx_size_scalar(graph, last));
    } else if (mode == WRAP) {
        places = ingot_mod(places, onnx_size_scalar(graph, size));
    } else {
        ingot_tensor *period = onnx_size_scalar(graph, ingot_dim_mul(graph, last, 2));
        places = ingot_mod(places, period);
        places = ingot_minimum(places, ingot_sub(period, places));
    }
    return ingot_take(x, places, (int64_t)axis);
}

/* Negative pads crop first, so that what they remove is not repeated on the other side. */
static ingot_tensor *crop_and_extend(ingot_tensor *x, size_t axis, padding_mode mode,
                                     ingot_dim before, ingot_dim after) {
    ingot_graph *graph = x->graph;
    ingot_shape cuts[] = {onnx_filled_shape(0, 0), onnx_filled_shape(0, 0)};
    cuts[0].dims[axis] = ingot_dim_min(graph, before, 0);
    cuts[1].dims[axis] = ingot_dim_min(graph, after, 0);
    x = onnx_pad(x, onnx_like(x, 0), cuts[0], cuts[1]);
    return x ? extend_axis(x, axis, mode, ingot_dim_max(graph, before, 0),
                           ingot_dim_max(graph, after, 0))
             : NULL;
}

static ingot_tensor *pad(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    padding_mode mode = (padding_mode)onnx_choice(
        c, "mode", (const char *[]){"constant", "reflect", "edge", "wrap", NULL});
    onnx_list pads = onnx_setting(c, "pads", 1);
    onnx_list axes = onnx_setting(c, NULL, 3);
    size_t count = pads.count / 2;
    ingot_shape before = onnx_by_axis(c, axes, pads.items, count, onnx_filled_shape(rank_of(x), 0));
    ingot_shape after =
        onnx_by_axis(c, axes, pads.items + count, count, onnx_filled_shape(rank_of(x), 0));
    onnx_demand(c, (ingot_dim)pads.count, (ingot_dim)(2 * (axes.exists ? axes.count : rank_of(x))),
                "each axis must have two pads");
    if (mode == CONSTANT) {
        return onnx_pad(x, input(c, 2) ? input(c, 2) : onnx_like(x, onnx_real(c, "value", 0)),
                        before, after);
    }
    for (size_t axis = 0; axis < rank_of(x); axis++) {
        if (before.dims[axis] != 0 || after.dims[axis] != 0) {
            x = crop_and_extend(x, axis, mode, before.dims[axis], after.dims[axis]);
        }
    }
    return x;
}

static ingot_tensor *center_crop_pad(onnx_call *c) {
    ingot_graph *graph = c->graph;
    ingot_tensor *x = input(c, 0);
    onnx_list sizes = onnx_setting(c, NULL, 1);
    ingot_shape after =
        onnx_by_axis(c, onnx_setting(c, "axes", ONNX_NO_INPUT), sizes.items, sizes.count, x->shape);
    ingot_shape before = after;
    for (size_t axis = 0; axis < after.rank; axis++) {
        ingot_dim growth = ingot_dim_sub(graph, after.dims[axis], x->shape.dims[axis]);
        before.dims[axis] =
            ingot_dim_if_less(graph, growth, 0, ingot_dim_ceil_div(graph, growth, 2),
                              ingot_dim_floor_div(graph, growth, 2));
        after.dims[axis] = ingot_dim_sub(graph, growth, before.dims[axis]);
    }
    return onnx_pad(x, onnx_like(x, 0), before, after);
}

const onnx_operator onnx_slicing_operators[] = {
    {"CenterCropPad", 2, center_crop_pad, .is_exact = true},
    {"Concat", 1, concat, .is_exact = true},
    {"Pad", 1, pad, .is_exact = true},
    {"Slice", 1, slice, .is_exact = true},
    {"Split", 1, split, .is_exact = true},
    {0},
};
