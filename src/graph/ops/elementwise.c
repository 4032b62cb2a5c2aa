#include "graph/op.h"
#include "ingot/ops.h"

#include <math.h>

static ingot_status infer_binary(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    (void)graph;
    bool second_repeats = node->inputs[0]->shape.rank >= node->inputs[1]->shape.rank;
    const ingot_tensor *whole = node->inputs[second_repeats ? 0 : 1];
    const ingot_tensor *repeated = node->inputs[second_repeats ? 1 : 0];
    ingot_shape ending = {repeated->shape.rank, {0}};
    for (size_t i = 0; i < ending.rank; i++) {
        ending.dims[i] = whole->shape.dims[whole->shape.rank - ending.rank + i];
    }
    INGOT_TRY(ingot_expect_type(whole, "operand", INGOT_TYPE_F32));
    outputs[0].shape = whole->shape;
    return ingot_expect(repeated, "operand", INGOT_TYPE_F32, ending);
}

static float repeated_element(const ingot_value *value, size_t index) {
    return ((const float *)value->data)[index % value->count];
}

static ingot_status evaluate_binary(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    float *results = outputs[0].data;
    for (size_t i = 0; i < outputs[0].count; i++) {
        float a = repeated_element(&inputs[0], i);
        float b = repeated_element(&inputs[1], i);
        results[i] = node->op == &ingot_op_add ? a + b : a * b;
    }
    return INGOT_OK;
}

const ingot_op ingot_op_add = {"add", 2, 1, .infer = infer_binary, .evaluate = evaluate_binary};
const ingot_op ingot_op_mul = {"mul", 2, 1, .infer = infer_binary, .evaluate = evaluate_binary};

ingot_tensor *ingot_add(ingot_tensor *a, ingot_tensor *b) {
    return ingot_op_apply(&ingot_op_add, (ingot_tensor *[]){a, b}, NULL);
}

ingot_tensor *ingot_mul(ingot_tensor *a, ingot_tensor *b) {
    return ingot_op_apply(&ingot_op_mul, (ingot_tensor *[]){a, b}, NULL);
}

static ingot_status infer_unary(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    outputs[0].shape = node->inputs[0]->shape;
    return ingot_expect_type(node->inputs[0], "operand", INGOT_TYPE_F32);
}

static double silu(double x) {
    return x / (1 + exp(-x));
}

static double gelu_tanh(double x) {
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

static ingot_status evaluate_unary(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    const float *x = inputs[0].data;
    float *results = outputs[0].data;
    for (size_t i = 0; i < outputs[0].count; i++) {
        results[i] = (float)(node->op == &ingot_op_silu ? silu(x[i]) : gelu_tanh(x[i]));
    }
    return INGOT_OK;
}

const ingot_op ingot_op_silu = {"silu", 1, 1, .infer = infer_unary, .evaluate = evaluate_unary};
const ingot_op ingot_op_gelu_tanh = {"gelu_tanh", 1, 1, .infer = infer_unary,
                                     .evaluate = evaluate_unary};

ingot_tensor *ingot_silu(ingot_tensor *x) {
    return ingot_op_apply(&ingot_op_silu, &x, NULL);
}

ingot_tensor *ingot_gelu_tanh(ingot_tensor *x) {
    return ingot_op_apply(&ingot_op_gelu_tanh, &x, NULL);
}
