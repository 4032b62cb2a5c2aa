/* The ops that follow indices, or find them. */
#include "graph/ops/binary.h"
#include "ingot/tensor_ops.h"

#include <inttypes.h>

static ingot_status expect_indices(const ingot_tensor *indices) {
    return ingot_expect_type(indices, "indices",
                             indices->type == INGOT_TYPE_I32 ? INGOT_TYPE_I32 : INGOT_TYPE_I64);
}

static ingot_status read_index(const ingot_value *indices, size_t at, size_t size, size_t *index) {
    int64_t given = ingot_integer_at(indices, at);
    *index = (size_t)given + (given < 0 ? size : 0);
    if (*index >= size) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the index %" PRId64 " lies outside an axis of %zu",
                          given, size);
    }
    return INGOT_OK;
}

static ingot_status infer_take(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_shape *source = &node->inputs[0]->shape;
    const ingot_shape *indices = &node->inputs[1]->shape;
    size_t axis = (size_t)ingot_integer_attribute(node, 0);
    INGOT_TRY(ingot_expect_axis(node->inputs[0], (int64_t)axis));
    if (source->rank - 1 + indices->rank > INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "the result's rank would exceed %d", INGOT_MAX_RANK);
    }
    ingot_shape *shape = &outputs[0].shape;
    for (size_t i = 0; i < source->rank; i++) {
        for (size_t k = 0; k < (i == axis ? indices->rank : 1); k++) {
            shape->dims[shape->rank++] = i == axis ? indices->dims[k] : source->dims[i];
        }
    }
    outputs[0].type = ingot_operand_type(node->inputs[0]);
    return expect_indices(node->inputs[1]);
}

static ingot_status evaluate_take(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    ingot_lines lines = ingot_lines_along(inputs, (size_t)ingot_integer_attribute(node, 0));
    size_t count = inputs[1].count;
    for (size_t row = 0; row * lines.inner < outputs->count; row++) {
        size_t index;
        INGOT_TRY(read_index(&inputs[1], row % count, lines.length, &index));
        ingot_copy_elements(outputs, row * lines.inner, inputs,
                            (row / count * lines.length + index) * lines.inner, lines.inner);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_take = {
    .name = "take",
    .inputs = 2,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis")},
    .infer = infer_take,
    .evaluate = evaluate_take,
    .only_moves = true,
};

ingot_tensor *ingot_take(ingot_tensor *x, ingot_tensor *indices, int64_t axis) {
    return ingot_op_apply(&ingot_op_take, (ingot_tensor *[]){x, indices},
                          &(ingot_attribute){.value.integer = axis});
}

static ingot_status infer_scatter(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *indices = node->inputs[1];
    INGOT_TRY(ingot_expect_between("mode", ingot_integer_attribute(node, 0), 0, INGOT_SCATTER_MAX));
    INGOT_TRY(ingot_expect_types(x, "input", INGOT_NUMBERS));
    INGOT_TRY(ingot_expect_rank(x, "input", 2, 2));
    INGOT_TRY(ingot_expect_rank(indices, "indices", 1, 1));
    INGOT_TRY(expect_indices(indices));
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = x->shape;
    return ingot_expect_shape(node, node->inputs[2], "updates", outputs[0].type,
                              INGOT_SHAPE(indices->shape.dims[0], x->shape.dims[1]));
}

static ingot_status evaluate_scatter(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    static const ingot_op *const steps[] = {NULL, &ingot_op_add, &ingot_op_mul, &ingot_op_minimum,
                                            &ingot_op_maximum};
    const ingot_op *step = steps[ingot_integer_attribute(node, 0)];
    size_t width = outputs->shape[1];
    ingot_copy_elements(outputs, 0, inputs, 0, outputs->count);
    for (size_t row = 0; row < inputs[1].count; row++) {
        size_t index;
        INGOT_TRY(read_index(&inputs[1], row, outputs->shape[0], &index));
        for (size_t i = 0; i < width; i++) {
            ingot_number old = ingot_number_at(outputs, index * width + i);
            ingot_number update = ingot_number_at(&inputs[2], row * width + i);
            ingot_set_number(outputs, index * width + i,
                             step ? ingot_combine(step, outputs->type, old, update) : update);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_scatter = {
    .name = "scatter",
    .inputs = 3,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "mode")},
    .infer = infer_scatter,
    .evaluate = evaluate_scatter,
};

ingot_tensor *ingot_scatter(ingot_tensor *x, ingot_tensor *indices, ingot_tensor *updates,
                            ingot_scatter_mode mode) {
    return ingot_op_apply(&ingot_op_scatter, (ingot_tensor *[]){x, indices, updates},
                          &(ingot_attribute){.value.integer = mode});
}

static ingot_status infer_check(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    outputs[0].type = INGOT_TYPE_I64;
    outputs[0].shape = node->inputs[0]->shape;
    INGOT_TRY(ingot_expect_count(&node->attributes[0], 1));
    return expect_indices(node->inputs[0]);
}

static ingot_status evaluate_check(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    size_t size = ingot_dim_value(inputs->sizes, ingot_list_attribute(node, 0)[0]);
    for (size_t i = 0; i < outputs->count; i++) {
        size_t index;
        INGOT_TRY(read_index(inputs, i, size, &index));
        ingot_set_integer(outputs, i, (int64_t)index);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_check_indices = {
    .name = "check_indices",
    .inputs = 1,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(SIZES, "size")},
    .infer = infer_check,
    .evaluate = evaluate_check,
};

ingot_tensor *ingot_check_indices(ingot_tensor *indices, ingot_dim size) {
    return ingot_op_apply(&ingot_op_check_indices, &indices,
                          &(ingot_attribute){.value.integers = {&size, 1}});
}

static ingot_status infer_nonzero(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    outputs[0].type = INGOT_TYPE_I64;
    outputs[0].shape = INGOT_SHAPE((ingot_dim)node->inputs[0]->shape.rank, 0);
    return ingot_dims_measured(&graph->dims, node->info.name, &outputs[0].shape.dims[1]);
}

static ingot_status count_nonzero(const ingot_node *node, const ingot_value *inputs,
                                  int64_t *found) {
    (void)node;
    *found = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        *found += ingot_real_at(inputs, i) != 0;
    }
    return INGOT_OK;
}

static ingot_status evaluate_nonzero(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    (void)node;
    int64_t *coordinates = outputs->data;
    ingot_cursor cursor = ingot_cursor_over(inputs, NULL, 0);
    for (size_t i = 0, found = 0; i < inputs->count; i++, ingot_cursor_advance(&cursor)) {
        if (ingot_real_at(inputs, i) != 0) {
            for (size_t axis = 0; axis < inputs->rank; axis++) {
                coordinates[axis * outputs->shape[1] + found] = (int64_t)cursor.index[axis];
            }
            found++;
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_nonzero = {
    "nonzero", 1, 1, .infer = infer_nonzero, .measure = count_nonzero, .evaluate = evaluate_nonzero,
};

ingot_tensor *ingot_nonzero(ingot_tensor *x) {
    return ingot_op_apply(&ingot_op_nonzero, &x, NULL);
}
