/* The ops whose result is their input seen through other strides, and those that join tensors. */
#include "graph/formulas.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

static ingot_status infer_transpose(ingot_graph *graph, const ingot_node *node,
                                    ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const int64_t *order = ingot_list_attribute(node, 0);
    unsigned taken = 0;
    INGOT_TRY(ingot_expect_count(&node->attributes[0], x->shape.rank));
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape.rank = x->shape.rank;
    for (size_t i = 0; i < x->shape.rank; i++) {
        INGOT_TRY(ingot_expect_axis(x, order[i]));
        if (taken & 1U << order[i]) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "the order names axis %d twice", (int)order[i]);
        }
        taken |= 1U << order[i];
        outputs[0].shape.dims[i] = x->shape.dims[order[i]];
    }
    return INGOT_OK;
}

/* The first and the last index that are read along an axis must lie within it. */
static ingot_status check_reach(ingot_graph *graph, const ingot_node *node, size_t axis,
                                ingot_dim count) {
    ingot_dim size = node->inputs[0]->shape.dims[axis];
    ingot_dim start = ingot_list_attribute(node, 0)[axis];
    ingot_dim step = ingot_list_attribute(node, 1)[axis];
    ingot_dim outside;
    if (step == 1) {
        outside = ingot_dim_if_less(graph, size, ingot_dim_add(graph, start, count), 1, 0);
        outside = ingot_dim_if_less(graph, start, 0, 1, outside);
    } else {
        ingot_dim reach = ingot_dim_mul(graph, ingot_dim_add(graph, count, -1), step);
        ingot_dim last = ingot_dim_add(graph, start, reach);
        outside = ingot_dim_if_less(graph, ingot_dim_max(graph, start, last), size, 0, 1);
        outside = ingot_dim_if_less(graph, ingot_dim_min(graph, start, last), 0, 1, outside);
    }
    outside = outside == 0 ? 0 : ingot_dim_if_less(graph, 0, count, outside, 0);
    return ingot_expect_equal(graph, node, outside, 0, "a slice must lie inside its tensor");
}

static ingot_status infer_slice(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = *node->attributes[2].value.shape;
    INGOT_TRY(ingot_expect_rank(x, "input", outputs[0].shape.rank, outputs[0].shape.rank));
    INGOT_TRY(ingot_expect_count(&node->attributes[0], x->shape.rank));
    INGOT_TRY(ingot_expect_count(&node->attributes[1], x->shape.rank));
    for (size_t axis = 0; axis < x->shape.rank; axis++) {
        INGOT_TRY(check_reach(graph, node, axis, outputs[0].shape.dims[axis]));
    }
    return INGOT_OK;
}

static ingot_status infer_expand(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    outputs[0].type = ingot_operand_type(node->inputs[0]);
    outputs[0].shape = *node->attributes[0].value.shape;
    return ingot_broadcast(graph, node, &node->inputs[0]->shape, &outputs[0].shape);
}

static ingot_status evaluate_view(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    ingot_cursor source = ingot_cursor_over(inputs, inputs, 1);
    ingot_cursor cursor = ingot_cursor_over(outputs, inputs, 1);
    for (size_t axis = 0; node->op != &ingot_op_expand && axis < outputs->rank; axis++) {
        int64_t first = ingot_list_attribute(node, 0)[axis];
        if (node->op == &ingot_op_transpose) {
            cursor.strides[0][axis] = source.strides[0][first];
        } else {
            cursor.at[0] += ingot_dim_value(inputs->sizes, first) * source.strides[0][axis];
            cursor.strides[0][axis] *=
                ingot_dim_value(inputs->sizes, ingot_list_attribute(node, 1)[axis]);
        }
    }
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&cursor)) {
        ingot_copy_elements(outputs, i, inputs, cursor.at[0], 1);
    }
    return INGOT_OK;
}

#define VIEW(op, ...)                                                                              \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .attributes = {__VA_ARGS__},                                   \
                                    .infer = infer_##op,                                           \
                                    .evaluate = evaluate_view,                                     \
                                    .only_moves = true};

VIEW(transpose, INGOT_ATTRIBUTE(INTEGERS, "order"))
VIEW(slice, INGOT_ATTRIBUTE(SIZES, "starts"), INGOT_ATTRIBUTE(SIZES, "steps"),
     INGOT_ATTRIBUTE(SHAPE, "shape"))
VIEW(expand, INGOT_ATTRIBUTE(SHAPE, "shape"))

static ingot_attribute by_axis(const ingot_tensor *x, const int64_t *list) {
    return (ingot_attribute){.value.integers = {list, ingot_tensor_shape(x).rank}};
}

ingot_tensor *ingot_transpose(ingot_tensor *x, const int64_t *order) {
    return ingot_op_apply(&ingot_op_transpose, &x, (ingot_attribute[]){by_axis(x, order)});
}

ingot_tensor *ingot_slice(ingot_tensor *x, const ingot_dim *starts, const ingot_dim *steps,
                          ingot_shape shape) {
    return ingot_op_apply(
        &ingot_op_slice, &x,
        (ingot_attribute[]){by_axis(x, starts), by_axis(x, steps), {.value.shape = &shape}});
}

ingot_tensor *ingot_expand(ingot_tensor *x, ingot_shape shape) {
    return ingot_op_apply(&ingot_op_expand, &x, &(ingot_attribute){.value.shape = &shape});
}

static ingot_status infer_concat(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    int64_t axis = ingot_integer_attribute(node, 0);
    if (node->input_count == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "it has no input");
    }
    INGOT_TRY(ingot_expect_axis(node->inputs[0], axis));
    ingot_shape shape = node->inputs[0]->shape;
    ingot_dim total = 0;
    shape.dims[axis] = INGOT_ANY_DIM;
    outputs[0].type = ingot_operand_type(node->inputs[0]);
    for (size_t i = 0; i < node->input_count; i++) {
        INGOT_TRY(ingot_expect_shape(node, node->inputs[i], "part", outputs[0].type, shape));
        total = ingot_dim_add(graph, total, node->inputs[i]->shape.dims[axis]);
    }
    outputs[0].shape = shape;
    outputs[0].shape.dims[axis] = total;
    return INGOT_OK;
}

static ingot_status evaluate_concat(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    size_t axis = (size_t)ingot_integer_attribute(node, 0);
    ingot_lines lines = ingot_lines_along(outputs, axis);
    for (size_t outer = 0, written = 0; written < outputs->count; outer++) {
        for (size_t i = 0; i < node->input_count; i++) {
            size_t count = inputs[i].shape[axis] * lines.inner;
            ingot_copy_elements(outputs, written, &inputs[i], outer * count, count);
            written += count;
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_concat = {
    .name = "concat",
    .inputs = INGOT_ANY_COUNT,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis")},
    .infer = infer_concat,
    .evaluate = evaluate_concat,
    .only_moves = true,
};

ingot_tensor *ingot_concat(ingot_tensor *const *parts, size_t count, int64_t axis) {
    ingot_tensor *joined;
    ingot_op_emit(ingot_graph_of(parts, count), &ingot_op_concat, parts, count,
                  &(ingot_attribute){.value.integer = axis}, &joined, 1);
    return joined;
}

static ingot_status infer_pad(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = x->shape;
    INGOT_TRY(ingot_expect(node->inputs[1], "filler", outputs[0].type, (ingot_shape){0}));
    for (size_t side = 0; side < 2; side++) {
        ingot_shape margins = x->shape;
        INGOT_TRY(ingot_expect_count(&node->attributes[side], margins.rank));
        for (size_t axis = 0; axis < margins.rank; axis++) {
            margins.dims[axis] = ingot_list_attribute(node, side)[axis];
            outputs[0].shape.dims[axis] =
                ingot_dim_add(graph, outputs[0].shape.dims[axis], margins.dims[axis]);
        }
        INGOT_TRY(ingot_graph_check_shape(graph, &margins));
    }
    return INGOT_OK;
}

static ingot_status evaluate_pad(const ingot_node *node, const ingot_value *inputs,
                                 const ingot_value *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        ingot_copy_elements(outputs, i, &inputs[1], 0, 1);
    }
    ingot_cursor cursor = ingot_cursor_over(inputs, outputs, 1);
    for (size_t axis = 0; axis < inputs->rank; axis++) {
        cursor.at[0] += ingot_dim_value(inputs->sizes, ingot_list_attribute(node, 0)[axis]) *
                        cursor.strides[0][axis];
    }
    for (size_t i = 0; i < inputs->count; i++, ingot_cursor_advance(&cursor)) {
        ingot_copy_elements(outputs, cursor.at[0], inputs, i, 1);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_pad = {
    .name = "pad",
    .inputs = 2,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(SIZES, "before"), INGOT_ATTRIBUTE(SIZES, "after")},
    .infer = infer_pad,
    .evaluate = evaluate_pad,
    .only_moves = true,
};

ingot_tensor *ingot_pad(ingot_tensor *x, ingot_tensor *filler, const ingot_dim *before,
                        const ingot_dim *after) {
    if (filler && filler->shape.rank > 0) {
        filler = ingot_reshape(filler, (ingot_shape){0});
    }
    return ingot_op_apply(&ingot_op_pad, (ingot_tensor *[]){x, filler},
                          (ingot_attribute[]){by_axis(x, before), by_axis(x, after)});
}
