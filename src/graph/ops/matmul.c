/* The product of two tensors' matrices. */
#include "graph/ops/binary.h"
#include "ingot/tensor_ops.h"

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *a = node->inputs[0];
    const ingot_tensor *b = node->inputs[1];
    bool transposed = ingot_integer_attribute(node, 0);
    INGOT_TRY(ingot_expect_types(a, "operand", INGOT_NUMBERS));
    INGOT_TRY(ingot_expect_rank(a, "operand", b->shape.rank == 2 ? 1 : 2, INGOT_MAX_RANK));
    ingot_shape expected = b->shape.rank == 2 ? (ingot_shape){.rank = 2} : a->shape;
    size_t columns_axis = expected.rank - (transposed ? 2 : 1);
    expected.dims[expected.rank - (transposed ? 1 : 2)] = ingot_last_dim(a);
    expected.dims[columns_axis] = INGOT_ANY_DIM;
    outputs[0].type = ingot_operand_type(a);
    INGOT_TRY(ingot_expect_shape(node, b, "operand", outputs[0].type, expected));
    outputs[0].shape = a->shape;
    outputs[0].shape.dims[a->shape.rank - 1] = b->shape.dims[columns_axis];
    return INGOT_OK;
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    bool transposed = ingot_integer_attribute(node, 0);
    ingot_type type = outputs->type;
    size_t depth = inputs->shape[inputs->rank - 1];
    size_t columns = outputs->shape[outputs->rank - 1];
    for (size_t i = 0; i < outputs->count; i++) {
        size_t row = i / columns;
        size_t matrix = inputs[1].rank == 2 ? 0 : row / inputs->shape[inputs->rank - 2];
        size_t first = matrix * depth * columns + i % columns * (transposed ? depth : 1);
        ingot_number sum = ingot_number_from(type, 0);
        for (size_t k = 0; k < depth; k++) {
            sum = ingot_multiply_add(
                type, ingot_number_at(&inputs[0], row * depth + k),
                ingot_number_at(&inputs[1], first + k * (transposed ? 1 : columns)), sum);
        }
        ingot_set_number(outputs, i, sum);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_matmul = {
    .name = "matmul",
    .inputs = 2,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "transposed")},
    .infer = infer,
    .evaluate = evaluate,
};

ingot_tensor *ingot_matmul(ingot_tensor *a, ingot_tensor *b, bool transposed) {
    return ingot_op_apply(&ingot_op_matmul, (ingot_tensor *[]){a, b},
                          &(ingot_attribute){.value.integer = transposed});
}
