/* Sampling between a tensor's elements. */
#include "graph/op.h"
#include "ingot/tensor_ops.h"

#include <math.h>

static double filter_weight(bool cubic, double a, double distance) {
    double x = fabs(distance);
    if (!cubic) {
        return fmax(0, 1 - x);
    }
    if (x <= 1) {
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    }
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

/* Also tames NaN, and coordinates that no integer holds. */
static size_t nearest_inside(double index, size_t size) {
    return (size_t)fmin(fmax(index, 0), (double)size - 1);
}

/* ---- resize ---- */

enum {
    AXIS,
    SIZE,
    INTERPOLATION,
    ALIGNMENT,
    ANTIALIAS,
    EXCLUDE_OUTSIDE,
    CUBIC_COEFFICIENT,
    OUTSIDE_VALUE
};

static ingot_status infer_resize(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    int64_t axis = ingot_integer_attribute(node, AXIS);
    INGOT_TRY(ingot_expect_type(x, "input", INGOT_TYPE_F32));
    INGOT_TRY(ingot_expect_axis(x, axis));
    INGOT_TRY(ingot_expect(node->inputs[1], "frame", INGOT_TYPE_F32, INGOT_SHAPE(3)));
    INGOT_TRY(ingot_expect_count(&node->attributes[SIZE], 1));
    INGOT_TRY(ingot_expect_between("interpolation", ingot_integer_attribute(node, INTERPOLATION), 0,
                                   INGOT_NEAREST_ABOVE));
    outputs[0].shape = x->shape;
    outputs[0].shape.dims[axis] = ingot_list_attribute(node, SIZE)[0];
    return ingot_expect_between("alignment", ingot_integer_attribute(node, ALIGNMENT), 0,
                                INGOT_HALF_PIXEL_TENSORFLOW);
}

typedef struct resampling {
    const ingot_node *node;
    const float *frame;
    ingot_lines from;
    size_t size;
    double scale;
} resampling;

static bool interpolates(const ingot_node *node) {
    int64_t interpolation = ingot_integer_attribute(node, INTERPOLATION);
    return interpolation == INGOT_LINEAR || interpolation == INGOT_CUBIC;
}

/* A given scale is a float, and 3 / 0.6F comes to 5 only in floats. In doubles it falls short, and
 * the nearest neighbour would not be the one that the model was trained with. */
static double unscale(const resampling *self, double x) {
    bool in_floats = self->frame[0] != 0 && !interpolates(self->node);
    return in_floats ? (float)(x / self->scale) : x / self->scale;
}

static double source_of(const resampling *self, size_t index) {
    double x = (double)index;
    double last = (double)self->from.length - 1;
    double exact_size = self->scale * (double)self->from.length;
    double half_pixel = unscale(self, x + 0.5) - 0.5;
    switch (ingot_integer_attribute(self->node, ALIGNMENT)) {
    case INGOT_HALF_PIXEL_SYMMETRIC:
        return half_pixel + (last + 1) / 2 * (1 - (double)self->size / exact_size);
    case INGOT_HALF_PIXEL_PYTORCH:
        return self->size == 1 ? 0 : half_pixel;
    case INGOT_ALIGN_CORNERS:
        return exact_size == 1 ? 0 : x * last / (exact_size - 1);
    case INGOT_ASYMMETRIC:
        return unscale(self, x);
    case INGOT_CROP_AND_RESIZE:
        return self->frame[1] * last + (self->frame[2] - self->frame[1]) * last *
                                           (exact_size == 1 ? 0.5 : x / (exact_size - 1));
    case INGOT_HALF_PIXEL_TENSORFLOW:
        return half_pixel + 0.5;
    default:
        return half_pixel;
    }
}

static double round_as(ingot_interpolation interpolation, double x) {
    /* A scale such as 1/3 is inexact, and must not move a whole or half coordinate off its place.
     */
    double halves = nearbyint(2 * x);
    x = fabs(2 * x - halves) < 1e-9 * fabs(halves) ? halves / 2 : x;
    const double tie = 1e-6; /* so near to a half, a quotient of floats is meant as one */
    switch (interpolation) {
    case INGOT_NEAREST_UPPER:
        return floor(x + 0.5 + tie);
    case INGOT_NEAREST_BELOW:
        return floor(x);
    case INGOT_NEAREST_ABOVE:
        return ceil(x);
    default:
        return ceil(x - 0.5 - tie);
    }
}

/* Adds one position of the input, weighted, to one position of the output. */
static void add_tap(const resampling *self, const float *restrict source, float weight,
                    float *restrict target) {
    size_t inner = self->from.inner;
    for (size_t outer = 0; outer < self->from.outer; outer++) {
        for (size_t i = 0; i < inner; i++) {
            target[outer * self->size * inner + i] +=
                weight * source[outer * self->from.length * inner + i];
        }
    }
}

static void interpolate(const resampling *self, const float *input, double x, float *target) {
    const ingot_node *node = self->node;
    bool cubic = ingot_integer_attribute(node, INTERPOLATION) == INGOT_CUBIC;
    double a = node->attributes[CUBIC_COEFFICIENT].value.real;
    double length = (double)self->from.length;
    double squeeze = ingot_integer_attribute(node, ANTIALIAS) ? fmin(self->scale, 1) : 1;
    double reach = fmin((cubic ? 2 : 1) / squeeze, 2 * length);
    x = fmin(fmax(x, -length), 2 * length);
    int64_t first = (int64_t)ceil(x - reach);
    int64_t last = (int64_t)floor(x + reach);
    if (ingot_integer_attribute(node, EXCLUDE_OUTSIDE)) {
        first = first < 0 ? 0 : first;
        last = (int64_t)fmin((double)last, length - 1);
    }
    double total = 0;
    for (int64_t i = first; i <= last; i++) {
        total += filter_weight(cubic, a, ((double)i - x) * squeeze);
    }
    for (int64_t i = first; i <= last; i++) {
        double weight = filter_weight(cubic, a, ((double)i - x) * squeeze) / total;
        if (weight != 0) {
            add_tap(self, input + nearest_inside((double)i, self->from.length) * self->from.inner,
                    (float)weight, target);
        }
    }
}

static ingot_status evaluate_resize(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    size_t axis = (size_t)ingot_integer_attribute(node, AXIS);
    ingot_interpolation interpolation =
        (ingot_interpolation)ingot_integer_attribute(node, INTERPOLATION);
    resampling self = {node, inputs[1].data, ingot_lines_along(inputs, axis), outputs->shape[axis],
                       0};
    self.scale = self.frame[0] != 0 ? self.frame[0] : (double)self.size / (double)self.from.length;
    if (outputs->count > 0 && !(inputs->count > 0 && self.scale > 0)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "cannot resize %zu elements by %g", self.from.length,
                          self.scale);
    }
    float *output = outputs->data;
    for (size_t i = 0; i < outputs->count; i++) {
        output[i] = 0;
    }
    for (size_t index = 0; outputs->count > 0 && index < self.size; index++) {
        double x = source_of(&self, index);
        float *target = output + index * self.from.inner;
        if (ingot_integer_attribute(node, ALIGNMENT) == INGOT_CROP_AND_RESIZE &&
            (x < 0 || x > (double)self.from.length - 1)) {
            for (size_t line = 0; line < self.from.outer * self.from.inner; line++) {
                target[ingot_line_start(ingot_lines_along(outputs, axis), line)] =
                    (float)node->attributes[OUTSIDE_VALUE].value.real;
            }
        } else if (interpolates(node)) {
            interpolate(&self, inputs->data, x, target);
        } else {
            size_t nearest = nearest_inside(round_as(interpolation, x), self.from.length);
            add_tap(&self, (const float *)inputs->data + nearest * self.from.inner, 1, target);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_resize = {
    .name = "resize",
    .inputs = 2,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis"), INGOT_ATTRIBUTE(SIZES, "size"),
                   INGOT_ATTRIBUTE(INTEGER, "interpolation"), INGOT_ATTRIBUTE(INTEGER, "alignment"),
                   INGOT_ATTRIBUTE(INTEGER, "antialias"),
                   INGOT_ATTRIBUTE(INTEGER, "exclude_outside"),
                   INGOT_ATTRIBUTE(REAL, "cubic_coefficient"),
                   INGOT_ATTRIBUTE(REAL, "outside_value")},
    .infer = infer_resize,
    .evaluate = evaluate_resize,
};

ingot_tensor *ingot_resize(ingot_tensor *x, ingot_tensor *frame, int64_t axis, ingot_dim size,
                           ingot_resizing resizing) {
    const ingot_attribute attributes[] = {
        {.value.integer = axis},
        {.value.integers = {&size, 1}},
        {.value.integer = resizing.interpolation},
        {.value.integer = resizing.alignment},
        {.value.integer = resizing.antialias},
        {.value.integer = resizing.exclude_outside},
        {.value.real = resizing.cubic_coefficient},
        {.value.real = resizing.outside_value},
    };
    return ingot_op_apply(&ingot_op_resize, (ingot_tensor *[]){x, frame}, attributes);
}

/* ---- grid_sample ---- */

static ingot_status infer_grid(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *grid = node->inputs[1];
    INGOT_TRY(ingot_expect_type(x, "input", INGOT_TYPE_F32));
    INGOT_TRY(ingot_expect_rank(x, "input", 3, INGOT_MAX_SPATIAL + 2));
    INGOT_TRY(
        ingot_expect_between("interpolation", ingot_integer_attribute(node, 0), 0, INGOT_CUBIC));
    INGOT_TRY(
        ingot_expect_between("border", ingot_integer_attribute(node, 1), 0, INGOT_BORDER_REFLECT));
    ingot_shape expected = x->shape;
    outputs[0].shape = x->shape;
    for (size_t axis = 1; axis + 1 < expected.rank; axis++) {
        expected.dims[axis] = INGOT_ANY_DIM;
        outputs[0].shape.dims[axis + 1] = grid->shape.dims[axis];
    }
    expected.dims[expected.rank - 1] = (ingot_dim)expected.rank - 2;
    return ingot_expect_shape(node, grid, "grid", INGOT_TYPE_F32, expected);
}

/* The elements of one axis that a coordinate reads. */
typedef struct taps {
    size_t count;
    size_t indices[4];
    double weights[4];
} taps;

static double reflect(double x, double low, double high) {
    double span = high - low;
    return span == 0 ? low : high - fabs(fmod(fabs(x - low), 2 * span) - span);
}

static taps find_taps(const ingot_node *node, float coordinate, size_t size) {
    int64_t interpolation = ingot_integer_attribute(node, 0);
    int64_t border = ingot_integer_attribute(node, 1);
    double margin = ingot_integer_attribute(node, 2) ? 0 : 0.5;
    double last = (double)size - 1;
    double x = (float)((coordinate + 1.0) / 2 * (last + 2 * margin) - margin);
    x = interpolation == INGOT_NEAREST ? nearbyint(x) : x;
    if (border == INGOT_BORDER_REPEAT) { /* from there on, all of a cubic's taps are the edge */
        x = fmin(fmax(x, -1), last + 1);
    }
    taps found = {.count = interpolation == INGOT_CUBIC    ? 4
                           : interpolation == INGOT_LINEAR ? 2
                                                           : 1};
    for (size_t i = 0; i < found.count; i++) {
        double index = floor(x) + (double)i - (found.count == 4);
        found.weights[i] = filter_weight(found.count == 4, -0.75, index - x);
        if (border == INGOT_BORDER_REFLECT) {
            index = reflect(index, -margin, last + margin);
        } else if (border == INGOT_BORDER_ZEROS && !(index >= 0 && index <= last)) {
            found.weights[i] = 0;
        }
        found.indices[i] = nearest_inside(index, size);
    }
    return found;
}

static double sample(const float *image, const taps *by_axis, const size_t *sizes, size_t rank,
                     size_t offset) {
    if (rank == 0) {
        return image[offset];
    }
    double sum = 0;
    for (size_t i = 0; i < by_axis->count; i++) {
        if (by_axis->weights[i] != 0) {
            sum += by_axis->weights[i] * sample(image, by_axis + 1, sizes + 1, rank - 1,
                                                offset * sizes[0] + by_axis->indices[i]);
        }
    }
    return sum;
}

static ingot_status evaluate_grid(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    size_t rank = inputs->rank - 2;
    ingot_lines from = ingot_lines_along(inputs, 1);
    ingot_lines to = ingot_lines_along(outputs, 1);
    if (outputs->count > 0 && inputs->count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "cannot sample an empty image");
    }
    for (size_t point = 0; outputs->count > 0 && point < to.outer * to.inner; point++) {
        const float *coordinates = (const float *)inputs[1].data + point * rank;
        taps by_axis[INGOT_MAX_SPATIAL];
        for (size_t axis = 0; axis < rank; axis++) { /* a point lists the innermost axis first */
            by_axis[axis] = find_taps(node, coordinates[rank - 1 - axis], inputs->shape[axis + 2]);
        }
        for (size_t channel = 0; channel < to.length; channel++) {
            ingot_set_real(outputs, ingot_line_start(to, point) + channel * to.inner,
                           sample(inputs->data, by_axis, inputs->shape + 2, rank,
                                  point / to.inner * from.length + channel));
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_grid_sample = {
    .name = "grid_sample",
    .inputs = 2,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "interpolation"), INGOT_ATTRIBUTE(INTEGER, "border"),
                   INGOT_ATTRIBUTE(INTEGER, "align_corners")},
    .infer = infer_grid,
    .evaluate = evaluate_grid,
};

ingot_tensor *ingot_grid_sample(ingot_tensor *x, ingot_tensor *grid,
                                ingot_interpolation interpolation, ingot_border border,
                                bool align_corners) {
    const ingot_attribute attributes[] = {{.value.integer = interpolation},
                                          {.value.integer = border},
                                          {.value.integer = align_corners}};
    return ingot_op_apply(&ingot_op_grid_sample, (ingot_tensor *[]){x, grid}, attributes);
}
