/* Resampling, and the operators of object detectors. */
#include "dtype/dtype.h"
#include "formats/onnx/terms.h"
#include "graph/ops/binary.h"

#include <math.h>

static ingot_tensor *unless_empty(ingot_tensor *x) {
    return dim_of(x, 0) == 0 ? NULL : x;
}

static ingot_tensor *list_of_floats(ingot_tensor *const *scalars, size_t count) {
    ingot_tensor *parts[3];
    for (size_t i = 0; i < count; i++) {
        parts[i] = ingot_reshape(onnx_cast(scalars[i], INGOT_TYPE_F32), INGOT_SHAPE(1));
    }
    return ingot_concat(parts, count, 0);
}

static ingot_tensor *as_float(onnx_call *c, ingot_dim size) {
    return ingot_cast(onnx_size_scalar(c->graph, size), INGOT_TYPE_F32);
}

static ingot_resizing read_resizing(onnx_call *c) {
    static const char *const alignments[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",   "align_corners",
        "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn", NULL};
    static const ingot_interpolation roundings[] = {INGOT_NEAREST, INGOT_NEAREST_UPPER,
                                                    INGOT_NEAREST_BELOW, INGOT_NEAREST_ABOVE};
    bool is_old = c->opset < 11;
    ingot_resizing resizing = {
        .interpolation = (ingot_interpolation)onnx_choice(
            c, "mode", (const char *[]){"nearest", "linear", "cubic", NULL}),
        .alignment =
            is_old ? INGOT_ASYMMETRIC
                   : (ingot_alignment)onnx_choice(c, "coordinate_transformation_mode", alignments),
        .antialias = onnx_integer(c, "antialias", 0),
        .exclude_outside = onnx_integer(c, "exclude_outside", 0),
        .cubic_coefficient = onnx_real(c, "cubic_coeff_a", -0.75),
        .outside_value = onnx_real(c, "extrapolation_value", 0),
    };
    if (resizing.interpolation == INGOT_NEAREST) {
        resizing.interpolation =
            is_old
                ? INGOT_NEAREST_BELOW
                : roundings[onnx_choice(c, "nearest_mode",
                                        (const char *[]){"round_prefer_floor", "round_prefer_ceil",
                                                         "floor", "ceil", NULL})];
    }
    return resizing;
}

static ingot_dim scaled_size(onnx_call *c, ingot_dim size, ingot_tensor *scale, bool rounds) {
    double fixed;
    if (ingot_is_scalar(scale, &fixed) && fixed == floor(fixed) && fixed >= 1 &&
        fixed <= INT32_MAX) {
        return ingot_dim_mul(c->graph, size, (ingot_dim)fixed);
    }
    return onnx_size_of(
        c, ingot_add(ingot_mul(as_float(c, size), scale), onnx_like(scale, rounds ? 0.5 : 0)));
}

/* The one scale that keep_aspect_ratio_policy asks for, or NULL. */
static ingot_tensor *common_scale(onnx_call *c, const ingot_tensor *x, onnx_list axes,
                                  onnx_list sizes) {
    enum {
        STRETCH,
        NOT_LARGER
    };
    int policy = onnx_choice(c, "keep_aspect_ratio_policy",
                             (const char *[]){"stretch", "not_larger", "not_smaller", NULL});
    ingot_tensor *scale = NULL;
    for (size_t i = 0; policy != STRETCH && i < sizes.count; i++) {
        ingot_tensor *own =
            ingot_div(as_float(c, sizes.items[i]), as_float(c, dim_of(x, axes.items[i])));
        scale = !scale                 ? own
                : policy == NOT_LARGER ? ingot_minimum(scale, own)
                                       : ingot_maximum(scale, own);
    }
    return scale;
}

/* NULL if the node gives sizes. The first Upsample has an attribute. */
static ingot_tensor *scales_of(onnx_call *c) {
    const onnx_attribute *listed = onnx_attribute_of(c, "scales");
    if (!listed) {
        return unless_empty(input(c, c->opset < 11 ? 1 : 2));
    }
    ingot_constant_desc desc = {sizeof desc,         "scales",
                                INGOT_TYPE_F32,      INGOT_SHAPE((ingot_dim)listed->reals.count),
                                listed->reals.items, .bytes = listed->reals.count * sizeof(float)};
    return ingot_graph_constant(c->graph, &desc);
}

/* Before opset 11, onnxruntime's nearest neighbour is the one above when it shrinks, found in F32.
 */
static ingot_tensor *take_nearest(onnx_call *c, ingot_tensor *x, size_t axis, ingot_dim size,
                                  ingot_tensor *scale) {
    ingot_tensor *exact = ingot_div(ingot_cast(ingot_iota(c->graph, size), INGOT_TYPE_F32), scale);
    ingot_tensor *places =
        ingot_where(ingot_less(scale, onnx_like(scale, 1)), ingot_ceil(exact), ingot_floor(exact));
    ingot_tensor *last =
        onnx_size_scalar(c->graph, ingot_dim_add(c->graph, dim_of(x, (int64_t)axis), -1));
    return ingot_take(x, ingot_minimum(ingot_cast(places, INGOT_TYPE_I64), last), (int64_t)axis);
}

/* The op takes floats. Elements that those would not hold follow their resized indices. */
static ingot_tensor *resize_axis(ingot_tensor *x, ingot_tensor *frame, size_t axis, ingot_dim size,
                                 ingot_resizing resizing) {
    if (type_of(x) == INGOT_TYPE_F32) {
        return ingot_resize(x, frame, (int64_t)axis, size, resizing);
    }
    ingot_tensor *places =
        ingot_cast(ingot_iota(x->graph, dim_of(x, (int64_t)axis)), INGOT_TYPE_F32);
    places = ingot_cast(ingot_resize(places, frame, 0, size, resizing), INGOT_TYPE_I64);
    return ingot_take(x, places, (int64_t)axis);
}

/* A cubic overshoots, and integers must not wrap around. */
static ingot_tensor *restore_type(ingot_tensor *x, ingot_type type) {
    if (type_of(x) != type && ingot_type_is_integer(type)) {
        double low = (double)ingot_identity_of(&ingot_op_maximum, type).integer;
        double high = (double)(uint64_t)ingot_identity_of(&ingot_op_minimum, type).integer;
        x = ingot_clip(ingot_round(ingot_cast(x, INGOT_TYPE_F64)), low, high);
    }
    return onnx_cast(x, type);
}

static ingot_tensor *resize(onnx_call *c) {
    ingot_resizing resizing = read_resizing(c);
    bool only_picks = resizing.interpolation != INGOT_LINEAR &&
                      resizing.interpolation != INGOT_CUBIC &&
                      resizing.alignment != INGOT_CROP_AND_RESIZE;
    ingot_tensor *x = only_picks ? input(c, 0) : onnx_cast(input(c, 0), INGOT_TYPE_F32);
    ingot_tensor *crop =
        resizing.alignment == INGOT_CROP_AND_RESIZE ? unless_empty(input(c, 1)) : NULL;
    ingot_tensor *scales = scales_of(c);
    onnx_list sizes = onnx_list_of(c, unless_empty(input(c, 3)));
    onnx_list axes = onnx_setting(c, "axes", ONNX_NO_INPUT);
    for (; !axes.exists && axes.count < rank_of(x); axes.count++) {
        axes.items[axes.count] = (ingot_dim)axes.count;
    }
    onnx_demand(c, scales ? dim_of(scales, 0) : (ingot_dim)sizes.count, (ingot_dim)axes.count,
                "each axis must have a scale or a size");
    ingot_tensor *common = common_scale(c, x, axes, sizes);
    for (size_t i = 0; i < axes.count; i++) {
        size_t axis = onnx_axis(c, axes.items[i], rank_of(x));
        ingot_dim old = dim_of(x, (int64_t)axis);
        ingot_tensor *scale = scales ? onnx_pick(scales, 0, (ingot_dim)i) : common;
        ingot_dim size = scale ? scaled_size(c, old, scale, !scales) : sizes.items[i];
        ingot_tensor *frame[] = {scale ? scale : as_float(c, 0),
                                 crop ? onnx_pick(crop, 0, (ingot_dim)i) : as_float(c, 0),
                                 crop ? onnx_pick(crop, 0, (ingot_dim)(axes.count + i))
                                      : as_float(c, 1)};
        double fixed = 0;
        bool may_shrink = scale && !(ingot_is_scalar(scale, &fixed) && fixed >= 1);
        if (c->opset < 11 && resizing.interpolation == INGOT_NEAREST_BELOW && may_shrink) {
            x = take_nearest(c, x, axis, size, scale);
        } else if (crop || size != old || (scale && fixed != 1)) {
            x = resize_axis(x, list_of_floats(frame, 3), axis, size, resizing);
        }
    }
    return restore_type(x, type_of(input(c, 0)));
}

static ingot_tensor *grid_sample(onnx_call *c) {
    static const ingot_interpolation modes[] = {INGOT_LINEAR, INGOT_NEAREST, INGOT_CUBIC,
                                                INGOT_LINEAR, INGOT_CUBIC};
    int mode = onnx_choice(
        c, "mode", (const char *[]){"linear", "nearest", "cubic", "bilinear", "bicubic", NULL});
    int border =
        onnx_choice(c, "padding_mode", (const char *[]){"zeros", "border", "reflection", NULL});
    return ingot_grid_sample(input(c, 0), input(c, 1), modes[mode], (ingot_border)border,
                             onnx_integer(c, "align_corners", 0));
}

static ingot_tensor *roi_align(onnx_call *c) {
    ingot_roi_pooling pooling = {
        .height = onnx_integer(c, "output_height", 1),
        .width = onnx_integer(c, "output_width", 1),
        .samples = onnx_integer(c, "sampling_ratio", 0),
        .scale = onnx_real(c, "spatial_scale", 1),
        .half_pixel = c->opset >= 16 &&
                      !onnx_choice(c, "coordinate_transformation_mode",
                                   (const char *[]){"half_pixel", "output_half_pixel", NULL}),
        .maximum = onnx_choice(c, "mode", (const char *[]){"avg", "max", NULL}),
    };
    return ingot_roi_align(input(c, 0), input(c, 1), input(c, 2), pooling);
}

static ingot_tensor *non_max_suppression(onnx_call *c) {
    ingot_tensor *scores = input(c, 1);
    ingot_tensor *thresholds[] = {input(c, 3) ? input(c, 3) : onnx_like(scores, 0),
                                  input(c, 4) ? input(c, 4) : onnx_like(scores, -INFINITY)};
    return ingot_suppress_boxes(
        input(c, 0), scores, input(c, 2) ? input(c, 2) : onnx_size_scalar(c->graph, 0),
        list_of_floats(thresholds, 2), onnx_integer(c, "center_point_box", 0));
}

const onnx_operator onnx_image_operators[] = {
    {"GridSample", 2, .translate = grid_sample},
    {"NonMaxSuppression", 2, .translate = non_max_suppression},
    {"Resize", 1, .translate = resize},
    {"RoiAlign", 3, .translate = roi_align},
    {"Upsample", 1, .translate = resize},
    {0},
};
