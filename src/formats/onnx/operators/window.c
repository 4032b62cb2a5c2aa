/* Convolution and pooling. Each stands between two transpositions, which a pass then removes. */
#include "formats/onnx/terms.h"

typedef enum auto_pad {
    NOT_SET,
    SAME_UPPER,
    SAME_LOWER,
    VALID
} auto_pad;

static auto_pad auto_pad_of(onnx_call *c) {
    return (auto_pad)onnx_choice(
        c, "auto_pad", (const char *[]){"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL});
}

static ingot_tensor *channels_last(ingot_tensor *x) {
    return onnx_move_axis(x, 1, rank_of(x) - 1);
}

static ingot_tensor *channels_first(ingot_tensor *x) {
    return onnx_move_axis(x, rank_of(x) - 1, 1);
}

/* Zero, after a refusal, unless x is an image. */
static size_t count_spatial(onnx_call *c, const ingot_tensor *x) {
    if (rank_of(x) < 3 || rank_of(x) > INGOT_MAX_SPATIAL + 2) {
        onnx_refuse(c, "expected 1 to %d spatial axes, found a rank of %zu", INGOT_MAX_SPATIAL,
                    rank_of(x));
        return 0;
    }
    return rank_of(x) - 2;
}

static onnx_list by_spatial_axis(onnx_call *c, const char *name, size_t count,
                                 ingot_dim otherwise) {
    onnx_list list = onnx_setting(c, name, ONNX_NO_INPUT);
    if (list.count != 0 && list.count != count) {
        onnx_refuse(c, "%s: expected %zu values, found %zu", name, count, list.count);
    }
    for (size_t i = 0; i < count; i++) {
        list.items[i] = list.count == 0 ? otherwise : list.items[i];
        if (list.items[i] < otherwise) {
            onnx_refuse(c, "%s: found %lld", name, (long long)list.items[i]);
        }
    }
    return list;
}

/* `weight` is NULL for pooling. */
static ingot_window read_window(onnx_call *c, size_t spatial, const ingot_tensor *weight) {
    onnx_list kernel = by_spatial_axis(c, "kernel_shape", spatial, 1);
    onnx_list strides = by_spatial_axis(c, "strides", spatial, 1);
    onnx_list dilations = by_spatial_axis(c, "dilations", spatial, 1);
    onnx_list pads = by_spatial_axis(c, "pads", 2 * spatial, 0);
    ingot_window window = {0};
    for (size_t i = 0; i < spatial; i++) {
        window.kernel[i] = weight ? dim_of(weight, (int64_t)i + 2) : kernel.items[i];
        window.strides[i] = strides.items[i];
        window.dilations[i] = dilations.items[i];
        window.before[i] = pads.items[i];
        window.after[i] = pads.items[spatial + i];
    }
    return window;
}

static ingot_dim span_of(ingot_graph *graph, const ingot_window *window, size_t i) {
    return ingot_dim_add(
        graph,
        ingot_dim_mul(graph, ingot_dim_add(graph, window->kernel[i], -1), window->dilations[i]), 1);
}

/* How far `count` windows reach. */
static ingot_dim reach_of(ingot_graph *graph, const ingot_window *window, size_t i,
                          ingot_dim count) {
    return ingot_dim_add(graph,
                         ingot_dim_mul(graph, ingot_dim_add(graph, count, -1), window->strides[i]),
                         span_of(graph, window, i));
}

static void share_padding(ingot_graph *graph, ingot_window *window, size_t i, ingot_dim total,
                          bool more_after) {
    ingot_dim half = ingot_dim_floor_div(graph, total, 2);
    window->before[i] = more_after ? half : ingot_dim_sub(graph, total, half);
    window->after[i] = ingot_dim_sub(graph, total, window->before[i]);
}

static ingot_window padded_window(onnx_call *c, const ingot_tensor *x, const ingot_tensor *weight) {
    ingot_graph *graph = c->graph;
    size_t spatial = count_spatial(c, x);
    ingot_window window = read_window(c, spatial, weight);
    auto_pad mode = auto_pad_of(c);
    for (size_t i = 0; (mode == SAME_UPPER || mode == SAME_LOWER) && i < spatial; i++) {
        ingot_dim size = x->shape.dims[i + 2];
        ingot_dim reach =
            reach_of(graph, &window, i, ingot_dim_ceil_div(graph, size, window.strides[i]));
        share_padding(graph, &window, i, ingot_dim_max(graph, ingot_dim_sub(graph, reach, size), 0),
                      mode == SAME_UPPER);
    }
    return window;
}

ingot_tensor *onnx_conv(onnx_call *c, ingot_tensor *x, ingot_tensor *weight, ingot_tensor *x_zero,
                        ingot_tensor *bias) {
    ingot_window window = padded_window(c, x, weight);
    x = x_zero ? ingot_center(channels_last(x), x_zero) : channels_last(x);
    return channels_first(
        onnx_add_if(ingot_conv(x, weight, window, onnx_integer(c, "group", 1)), bias));
}

static ingot_tensor *conv(onnx_call *c) {
    return onnx_conv(c, input(c, 0), input(c, 1), NULL, input(c, 2));
}

/* Follows each element of an axis with `gap` zeros. */
static ingot_tensor *spread_axis(onnx_call *c, ingot_tensor *x, size_t axis, ingot_dim gap) {
    ingot_shape after = onnx_filled_shape(0, 0);
    after.dims[axis + 1] = gap;
    return gap == 0 ? x
                    : onnx_merge_axes(c,
                                      onnx_pad(onnx_insert_axis(c, x, axis + 1), onnx_like(x, 0),
                                               onnx_filled_shape(0, 0), after),
                                      axis, axis + 2);
}

/* From [channels, outputs / groups, kernel...] to a conv's weight with the kernel mirrored. */
static ingot_tensor *mirror_weight(onnx_call *c, ingot_tensor *weight, ingot_dim groups) {
    ingot_shape shape = weight->shape;
    ingot_dim channels = ingot_dim_floor_div(c->graph, dim_of(weight, 0), groups);
    ingot_shape grouped = INGOT_SHAPE(groups, channels, dim_of(weight, 1),
                                      ingot_dim_product(c->graph, &shape, 2, shape.rank));
    shape.dims[0] = ingot_dim_mul(c->graph, groups, dim_of(weight, 1));
    shape.dims[1] = channels;
    return ingot_reshape(onnx_flip(onnx_move_axis(ingot_reshape(weight, grouped), 1, 2), 3), shape);
}

/* A plain convolution of the input with zeros between its pixels. */
static ingot_tensor *conv_transpose(onnx_call *c) {
    ingot_graph *graph = c->graph;
    size_t spatial = count_spatial(c, input(c, 0));
    ingot_window window = read_window(c, spatial, input(c, 1));
    auto_pad mode = auto_pad_of(c);
    onnx_list extra = by_spatial_axis(c, "output_padding", spatial, 0);
    onnx_list wanted = onnx_setting(c, "output_shape", ONNX_NO_INPUT);
    ingot_tensor *x = channels_last(input(c, 0));
    ingot_shape before = onnx_filled_shape(0, 0);
    ingot_shape after = before;
    for (size_t i = 0; i < spatial; i++) {
        ingot_dim size = dim_of(x, (int64_t)i + 1);
        ingot_dim full = ingot_dim_add(graph, reach_of(graph, &window, i, size), extra.items[i]);
        if (wanted.count >= spatial || mode == SAME_UPPER || mode == SAME_LOWER) {
            ingot_dim target = wanted.count >= spatial
                                   ? wanted.items[wanted.count - spatial + i]
                                   : ingot_dim_mul(graph, size, window.strides[i]);
            ingot_dim excess = ingot_dim_sub(graph, full, target);
            share_padding(graph, &window, i, ingot_dim_max(graph, excess, 0), mode == SAME_UPPER);
            /* What the kernel does not reach is added at the end, as with output_padding. */
            window.after[i] = ingot_dim_sub(graph, excess, window.before[i]);
        }
        ingot_dim margin = ingot_dim_add(graph, span_of(graph, &window, i), -1);
        x = spread_axis(c, x, i + 1, window.strides[i] - 1);
        before.dims[i + 1] = ingot_dim_sub(graph, margin, window.before[i]);
        after.dims[i + 1] = ingot_dim_add(graph, ingot_dim_sub(graph, margin, window.after[i]),
                                          extra.items[i] + 1 - window.strides[i]);
        window.strides[i] = 1;
        window.before[i] = window.after[i] = 0;
    }
    ingot_dim groups = onnx_integer(c, "group", 1);
    x = ingot_conv(onnx_pad(x, onnx_like(x, 0), before, after),
                   mirror_weight(c, input(c, 1), groups), window, groups);
    return channels_first(onnx_add_if(x, input(c, 2)));
}

/* ceil_mode adds the window that hangs over the end, unless it would start in the padding. */
static ingot_window rounded_up(onnx_call *c, const ingot_tensor *x, ingot_window window) {
    ingot_graph *graph = c->graph;
    for (size_t i = 0; onnx_integer(c, "ceil_mode", 0) && i < count_spatial(c, x); i++) {
        ingot_dim starts = ingot_dim_add(graph, x->shape.dims[i + 2], window.before[i]);
        ingot_dim room = ingot_dim_sub(graph, ingot_dim_add(graph, starts, window.after[i]),
                                       span_of(graph, &window, i));
        ingot_dim count = ingot_dim_min(
            graph, ingot_dim_add(graph, ingot_dim_ceil_div(graph, room, window.strides[i]), 1),
            ingot_dim_ceil_div(graph, starts, window.strides[i]));
        window.after[i] = ingot_dim_max(
            graph, ingot_dim_sub(graph, reach_of(graph, &window, i, count), starts), 0);
    }
    return window;
}

/* ONNX counts places over the whole tensor, with the spatial axes in either order. */
static ingot_tensor *places_of_maxima(onnx_call *c, ingot_tensor *x, ingot_window window) {
    ingot_tensor *places = channels_first(ingot_max_pool_indices(channels_last(x), window));
    ingot_dim pixels = ingot_dim_product(c->graph, &x->shape, 2, INGOT_MAX_RANK);
    if (onnx_integer(c, "storage_order", 0)) {
        ingot_shape reversed = {0};
        int64_t order[INGOT_MAX_RANK];
        for (size_t axis = rank_of(x); axis-- > 2;) {
            order[reversed.rank] = (int64_t)axis - 2;
            reversed.dims[reversed.rank++] = x->shape.dims[axis];
        }
        places =
            ingot_take(onnx_along(ingot_transpose(
                                      ingot_reshape(ingot_iota(c->graph, pixels), reversed), order),
                                  0, 1),
                       places, 0);
    }
    ingot_tensor *images = ingot_iota(c->graph, ingot_dim_product(c->graph, &x->shape, 0, 2));
    return ingot_add(places, ingot_reshape(ingot_mul(images, onnx_size_scalar(c->graph, pixels)),
                                           onnx_collapsed(x, 2, INGOT_MAX_RANK)));
}

static ingot_tensor *max_pool(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    ingot_window window = rounded_up(c, x, padded_window(c, x, NULL));
    c->outputs[1].tensor = wants_output(c, 1) ? places_of_maxima(c, x, window) : NULL;
    return channels_first(ingot_max_pool(channels_last(x), window));
}

ingot_tensor *onnx_average_pool(onnx_call *c, ingot_tensor *x) {
    ingot_graph *graph = c->graph;
    ingot_window declared = padded_window(c, x, NULL);
    ingot_window window = rounded_up(c, x, declared);
    ingot_tensor *sums = ingot_sum_pool(channels_last(x), window);

    /* The divisors are the sums of an image of ones. */
    ingot_shape ones = onnx_filled_shape(rank_of(x), 1);
    for (size_t i = 0; i < count_spatial(c, x); i++) {
        ones.dims[i + 1] = x->shape.dims[i + 2];
        if (onnx_integer(c, "count_include_pad", 0)) {
            ingot_dim counted = ingot_dim_min(graph, declared.after[i], window.after[i]);
            ones.dims[i + 1] = ingot_dim_add(graph, ones.dims[i + 1],
                                             ingot_dim_add(graph, window.before[i], counted));
            window.before[i] = 0;
            window.after[i] = ingot_dim_sub(graph, window.after[i], counted);
        }
    }
    return channels_first(
        ingot_div(sums, ingot_sum_pool(ingot_expand(onnx_like(x, 1), ones), window)));
}

static ingot_tensor *average_pool(onnx_call *c) {
    return onnx_average_pool(c, input(c, 0));
}

static ingot_tensor *lp_pool(onnx_call *c) {
    ingot_tensor *x = input(c, 0);
    double p = (double)onnx_integer(c, "p", 2);
    ingot_tensor *powers = ingot_pow(ingot_abs(x), onnx_like(x, p));
    ingot_tensor *sums =
        c->operator->variant
            ? ingot_reduce_sum(powers, onnx_collapsed(x, 2, INGOT_MAX_RANK))
            : channels_first(ingot_sum_pool(channels_last(powers),
                                            rounded_up(c, x, padded_window(c, x, NULL))));
    return ingot_pow(sums, onnx_like(x, 1 / p));
}

static ingot_tensor *global_pool(onnx_call *c) {
    return c->operator->reduce(input(c, 0), onnx_collapsed(input(c, 0), 2, INGOT_MAX_RANK));
}

const onnx_operator onnx_window_operators[] = {
    {"AveragePool", 1, .translate = average_pool},
    {"Conv", 2, .translate = conv},
    {"ConvTranspose", 2, .translate = conv_transpose},
    {"GlobalAveragePool", 1, global_pool, .reduce = ingot_reduce_mean},
    {"GlobalLpPool", 1, lp_pool, .variant = true},
    {"GlobalMaxPool", 1, global_pool, true, .reduce = ingot_reduce_max},
    {"LpPool", 1, lp_pool, .variant = false},
    {"MaxPool", 1, max_pool, .is_exact = true},
    {0},
};
