#include "graph/ops/window.h"

#include "base/size.h"
#include "graph/formulas.h"
#include "graph/ops/binary.h"

enum {
    KERNEL,
    STRIDES,
    DILATIONS,
    BEFORE,
    AFTER,
    GROUPS,
    LARGEST_SETTING = 1 << 20 /* of a kernel, a stride or a dilation */
};

ingot_full_window ingot_window_of(const ingot_node *node) {
    size_t missing = INGOT_MAX_SPATIAL + 2 - node->inputs[0]->shape.rank;
    ingot_full_window full = {
        .taps = 1,
        .groups = node->op == &ingot_op_conv ? (size_t)ingot_integer_attribute(node, GROUPS) : 1,
    };
    ingot_window *window = &full.window;
    for (size_t i = 0; i < INGOT_MAX_SPATIAL; i++) {
        bool exists = i >= missing;
        size_t axis = i - missing;
        window->kernel[i] = exists ? ingot_list_attribute(node, KERNEL)[axis] : 1;
        window->strides[i] = exists ? ingot_list_attribute(node, STRIDES)[axis] : 1;
        window->dilations[i] = exists ? ingot_list_attribute(node, DILATIONS)[axis] : 1;
        window->before[i] = exists ? ingot_list_attribute(node, BEFORE)[axis] : 0;
        window->after[i] = exists ? ingot_list_attribute(node, AFTER)[axis] : 0;
        full.input[i] = exists ? node->inputs[0]->shape.dims[axis + 1] : 1;
        full.output[i] = exists ? node->outputs[0]->shape.dims[axis + 1] : 1;
        full.taps *= (size_t)window->kernel[i];
    }
    return full;
}

static ingot_status infer_axis(ingot_graph *graph, const ingot_node *node, size_t axis,
                               ingot_dim *size) {
    int64_t settings[AFTER + 1];
    for (size_t i = KERNEL; i <= AFTER; i++) {
        settings[i] = ingot_list_attribute(node, i)[axis];
        if (i < BEFORE) {
            INGOT_TRY(
                ingot_expect_between(node->attributes[i].name, settings[i], 1, LARGEST_SETTING));
        }
    }
    INGOT_TRY(ingot_graph_check_shape(graph, &INGOT_SHAPE(settings[BEFORE], settings[AFTER])));
    int64_t span = (settings[KERNEL] - 1) * settings[DILATIONS] + 1;
    ingot_dim padded =
        ingot_dim_add(graph, *size, ingot_dim_add(graph, settings[BEFORE], settings[AFTER]));
    *size = ingot_dim_floor_div(graph, ingot_dim_add(graph, padded, settings[STRIDES] - span),
                                settings[STRIDES]);
    return INGOT_OK;
}

static ingot_status infer_pool(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    INGOT_TRY(ingot_expect_types(x, "input", INGOT_NUMBERS));
    INGOT_TRY(ingot_expect_rank(x, "input", 3, INGOT_MAX_SPATIAL + 2));
    for (size_t i = KERNEL; i <= AFTER; i++) {
        INGOT_TRY(ingot_expect_count(&node->attributes[i], x->shape.rank - 2));
    }
    outputs[0].type =
        node->op == &ingot_op_max_pool_indices ? INGOT_TYPE_I64 : ingot_operand_type(x);
    outputs[0].shape = x->shape;
    for (size_t axis = 0; axis < x->shape.rank - 2; axis++) {
        INGOT_TRY(infer_axis(graph, node, axis, &outputs[0].shape.dims[axis + 1]));
    }
    return INGOT_OK;
}

static ingot_status infer_conv(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *weight = node->inputs[1];
    int64_t groups = ingot_integer_attribute(node, GROUPS);
    size_t count;
    if (!ingot_tensor_count(weight, &count) || count == 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "weight '%s': expected positive numbers, found %s",
                          weight->name, ingot_shape_format(&graph->dims, &weight->shape).text);
    }
    INGOT_TRY(infer_pool(graph, node, outputs));
    ingot_shape expected = {x->shape.rank, {INGOT_ANY_DIM, INGOT_ANY_DIM}};
    for (size_t axis = 2; axis < expected.rank; axis++) {
        expected.dims[axis] = ingot_list_attribute(node, KERNEL)[axis - 2];
    }
    INGOT_TRY(ingot_expect(weight, "weight", outputs[0].type, expected));
    if (groups < 1 || weight->shape.dims[0] % groups != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%lld groups do not divide the %lld outputs",
                          (long long)groups, (long long)weight->shape.dims[0]);
    }
    outputs[0].shape.dims[x->shape.rank - 1] = weight->shape.dims[0];
    return ingot_expect_equal(graph, node, ingot_last_dim(x), weight->shape.dims[1] * groups,
                              "the input and the weight must have the same channels");
}

/* One output pixel's window. */
typedef struct placed_window {
    const ingot_full_window *full;
    const int64_t *sizes;
    size_t image_start;               /* in pixels */
    size_t corner[INGOT_MAX_SPATIAL]; /* wraps around where it lies in the padding */
} placed_window;

static placed_window place_window(const ingot_full_window *full, const int64_t *sizes,
                                  size_t pixel) {
    placed_window placed = {full, sizes, .image_start = 1};
    for (size_t i = INGOT_MAX_SPATIAL; i-- > 0;) {
        size_t size = ingot_dim_value(sizes, full->output[i]);
        placed.corner[i] = pixel % size * (size_t)full->window.strides[i] -
                           ingot_dim_value(sizes, full->window.before[i]);
        placed.image_start *= ingot_dim_value(sizes, full->input[i]);
        pixel /= size;
    }
    placed.image_start *= pixel;
    return placed;
}

/* Gives a tap's position within its image, or false in the padding. */
static bool find_tap(const placed_window *placed, size_t tap, size_t *position) {
    const ingot_window *window = &placed->full->window;
    size_t stride = 1;
    *position = 0;
    for (size_t i = INGOT_MAX_SPATIAL; i-- > 0;) {
        size_t size = ingot_dim_value(placed->sizes, placed->full->input[i]);
        size_t at =
            placed->corner[i] + tap % (size_t)window->kernel[i] * (size_t)window->dilations[i];
        if (at >= size) {
            return false;
        }
        *position += at * stride;
        stride *= size;
        tap /= (size_t)window->kernel[i];
    }
    return true;
}

/* Narrows a pool's window to its image, so that padding costs nothing, however wide. */
static void drop_padding(placed_window *placed, ingot_full_window *narrowed) {
    *narrowed = *placed->full;
    narrowed->taps = 1;
    for (size_t i = 0; i < INGOT_MAX_SPATIAL; i++) {
        int64_t corner = (int64_t)placed->corner[i];
        int64_t size = (int64_t)ingot_dim_value(placed->sizes, narrowed->input[i]);
        int64_t dilation = narrowed->window.dilations[i];
        size_t first = corner < 0 ? ingot_ceil_div((size_t)-corner, (size_t)dilation) : 0;
        size_t end = corner < size ? ingot_ceil_div((size_t)(size - corner), (size_t)dilation) : 0;
        end = ingot_max(first, ingot_min(end, (size_t)narrowed->window.kernel[i]));
        placed->corner[i] += first * (size_t)dilation;
        narrowed->window.kernel[i] = (int64_t)(end - first);
        narrowed->taps *= end - first;
    }
    placed->full = narrowed;
}

static ingot_status evaluate_conv(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    ingot_full_window full = ingot_window_of(node);
    size_t columns = inputs[1].shape[0];
    size_t depth = inputs[1].shape[1];
    for (size_t i = 0; i < outputs->count; i++) {
        placed_window placed = place_window(&full, inputs->sizes, i / columns);
        size_t column = i % columns;
        size_t group = column / (columns / full.groups);
        ingot_number sum = ingot_number_from(outputs->type, 0);
        for (size_t tap = 0, position; tap < full.taps; tap++) {
            size_t channels = find_tap(&placed, tap, &position) ? depth : 0;
            size_t first = ((placed.image_start + position) * full.groups + group) * depth;
            for (size_t k = 0; k < channels; k++) {
                ingot_number weight =
                    ingot_number_at(&inputs[1], (column * depth + k) * full.taps + tap);
                sum = ingot_multiply_add(outputs->type, ingot_number_at(inputs, first + k), weight,
                                         sum);
            }
        }
        ingot_set_number(outputs, i, sum);
    }
    return INGOT_OK;
}

static ingot_number pool_channel(const ingot_op *op, const ingot_value *input,
                                 const placed_window *placed, size_t channel) {
    bool sums = op == &ingot_op_sum_pool;
    size_t channels = input->shape[input->rank - 1];
    ingot_number result = ingot_identity_of(sums ? &ingot_op_add : &ingot_op_maximum, input->type);
    int64_t best = -1;
    for (size_t tap = 0, position; tap < placed->full->taps; tap++) {
        find_tap(placed, tap, &position);
        ingot_number x =
            ingot_number_at(input, (placed->image_start + position) * channels + channel);
        if (sums) {
            result = ingot_combine(&ingot_op_add, input->type, result, x);
        } else if (best < 0 || ingot_precedes(input->type, result, x)) {
            result = x;
            best = (int64_t)position;
        }
    }
    return op == &ingot_op_max_pool_indices ? (ingot_number){.integer = best} : result;
}

static ingot_status evaluate_pool(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    ingot_full_window full = ingot_window_of(node);
    size_t channels = inputs->shape[inputs->rank - 1];
    for (size_t pixel = 0; pixel * channels < outputs->count; pixel++) {
        placed_window placed = place_window(&full, inputs->sizes, pixel);
        ingot_full_window narrowed;
        drop_padding(&placed, &narrowed);
        for (size_t channel = 0; channel < channels; channel++) {
            ingot_set_number(outputs, pixel * channels + channel,
                             pool_channel(node->op, inputs, &placed, channel));
        }
    }
    return INGOT_OK;
}

#define WINDOW_ATTRIBUTES                                                                          \
    INGOT_ATTRIBUTE(INTEGERS, "kernel"), INGOT_ATTRIBUTE(INTEGERS, "strides"),                     \
        INGOT_ATTRIBUTE(INTEGERS, "dilations"), INGOT_ATTRIBUTE(SIZES, "before"),                  \
        INGOT_ATTRIBUTE(SIZES, "after")

static ingot_tensor *slide(const ingot_op *op, ingot_tensor *const *inputs, ingot_window window,
                           int64_t groups) {
    size_t count = ingot_tensor_shape(inputs[0]).rank - 2;
    count = count > INGOT_MAX_SPATIAL ? 0 : count;
    for (size_t i = 0; i < count; i++) {
        window.strides[i] += window.strides[i] == 0;
        window.dilations[i] += window.dilations[i] == 0;
    }
    const ingot_attribute attributes[] = {
        {.value.integers = {window.kernel, count}},    {.value.integers = {window.strides, count}},
        {.value.integers = {window.dilations, count}}, {.value.integers = {window.before, count}},
        {.value.integers = {window.after, count}},     {.value.integer = groups},
    };
    return ingot_op_apply(op, inputs, attributes);
}

#define POOL(op)                                                                                   \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .attributes = {WINDOW_ATTRIBUTES},                             \
                                    .infer = infer_pool,                                           \
                                    .evaluate = evaluate_pool};                                    \
    ingot_tensor *ingot_##op(ingot_tensor *x, ingot_window window) {                               \
        return slide(&ingot_op_##op, &x, window, 1);                                               \
    }

POOL(max_pool)
POOL(sum_pool)
POOL(max_pool_indices)

const ingot_op ingot_op_conv = {
    .name = "conv",
    .inputs = 2,
    .outputs = 1,
    .attributes = {WINDOW_ATTRIBUTES, INGOT_ATTRIBUTE(INTEGER, "groups")},
    .infer = infer_conv,
    .evaluate = evaluate_conv,
};

ingot_tensor *ingot_conv(ingot_tensor *x, ingot_tensor *weight, ingot_window window,
                         int64_t groups) {
    for (size_t i = 0; i < INGOT_MAX_SPATIAL; i++) {
        window.kernel[i] = ingot_tensor_shape(weight).dims[i + 2];
    }
    return slide(&ingot_op_conv, (ingot_tensor *[]){x, weight}, window, groups);
}
