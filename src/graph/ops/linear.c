/* Matmuls with constant weights. */
#include "graph/op.h"
#include "ingot/ops.h"

static ingot_status check_operands(const ingot_node *node, size_t weight_rank) {
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *weight = node->inputs[1];
    INGOT_TRY(ingot_expect_rows(x, "input"));
    ingot_shape expected = {weight_rank, {INGOT_ANY_DIM, INGOT_ANY_DIM}};
    expected.dims[weight_rank - 1] = ingot_last_dim(x);
    INGOT_TRY(ingot_expect(weight, "weight", INGOT_TYPE_F32, expected));
    if (weight->kind != INGOT_TENSOR_CONSTANT) {
        return ingot_fail(INGOT_UNSUPPORTED, "weight '%s' is no constant", weight->name);
    }
    return INGOT_OK;
}

/* Row `input_row` of x times the transpose of matrix number `matrix` of the weight. */
static void multiply_row(const ingot_value *inputs, size_t input_row, size_t matrix,
                         float *results) {
    size_t rows = inputs[1].shape[inputs[1].rank - 2];
    size_t depth = inputs[1].shape[inputs[1].rank - 1];
    const float *x = (const float *)inputs[0].data + input_row * depth;
    const float *weights = (const float *)inputs[1].data + matrix * rows * depth;
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t k = 0; k < depth; k++) {
            sum += (double)x[k] * weights[row * depth + k];
        }
        results[row] = (float)sum;
    }
}

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    INGOT_TRY(check_operands(node, 2));
    outputs[0].shape = node->inputs[0]->shape;
    outputs[0].shape.dims[outputs[0].shape.rank - 1] = node->inputs[1]->shape.dims[0];
    return INGOT_OK;
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    (void)node;
    size_t width = inputs[1].shape[0];
    for (size_t row = 0; row < outputs[0].count / width; row++) {
        multiply_row(inputs, row, 0, (float *)outputs[0].data + row * width);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_linear = {"linear", 2, 1, .infer = infer, .evaluate = evaluate};

ingot_tensor *ingot_linear(ingot_tensor *x, ingot_tensor *weight) {
    return ingot_op_apply(&ingot_op_linear, (ingot_tensor *[]){x, weight}, NULL);
}

static ingot_status infer_experts(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *choices = node->inputs[2];
    const ingot_dim any = INGOT_ANY_DIM;
    INGOT_TRY(check_operands(node, 3));
    INGOT_TRY(ingot_expect(choices, "choices", INGOT_TYPE_I32, INGOT_SHAPE(any, any)));
    ingot_dim tokens = choices->shape.dims[0];
    ingot_dim used = choices->shape.dims[1];
    outputs[0].shape = INGOT_SHAPE(tokens, used, node->inputs[1]->shape.dims[1]);
    return ingot_expect(x, "input", INGOT_TYPE_F32,
                        x->shape.rank == 3 ? INGOT_SHAPE(tokens, used, any)
                                           : INGOT_SHAPE(tokens, any));
}

static ingot_status evaluate_experts(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    (void)node;
    const int32_t *choices = inputs[2].data;
    size_t slots_per_input = inputs[0].rank == 3 ? 1 : inputs[2].shape[1];
    for (size_t slot = 0; slot < inputs[2].count; slot++) {
        if ((size_t)choices[slot] >= inputs[1].shape[0]) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "a choice lies outside the experts");
        }
        multiply_row(inputs, slot / slots_per_input, (size_t)choices[slot],
                     (float *)outputs[0].data + slot * inputs[1].shape[1]);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_expert_linear = {"expert_linear", 3, 1, .infer = infer_experts,
                                         .evaluate = evaluate_experts};

ingot_tensor *ingot_expert_linear(ingot_tensor *x, ingot_tensor *weight, ingot_tensor *choices) {
    return ingot_op_apply(&ingot_op_expert_linear, (ingot_tensor *[]){x, weight, choices}, NULL);
}
