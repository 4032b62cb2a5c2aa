#include "graph/op.h"
#include "ingot/ops.h"

#include <math.h>

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *weight = node->inputs[1];
    INGOT_TRY(ingot_expect_rows(x, "input"));
    INGOT_TRY(ingot_expect(weight, "weight", INGOT_TYPE_F32,
                           INGOT_SHAPE(INGOT_ANY_DIM, ingot_last_dim(x))));
    if (weight->kind != INGOT_TENSOR_CONSTANT) {
        return ingot_fail(INGOT_UNSUPPORTED, "weight '%s' is no constant", weight->name);
    }
    outputs[0].shape = x->shape;
    outputs[0].shape.dims[x->shape.rank - 1] = weight->shape.dims[0];
    return INGOT_OK;
}

/* Element `index` of x times the transpose of `weight`. */
static double product_element(const ingot_value *x, const ingot_value *weight, size_t index) {
    size_t depth = weight->shape[1];
    const float *input = (const float *)x->data + index / weight->shape[0] * depth;
    const float *row = (const float *)weight->data + index % weight->shape[0] * depth;
    double sum = 0;
    for (size_t k = 0; k < depth; k++) {
        sum += (double)input[k] * row[k];
    }
    return sum;
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    float *results = outputs[0].data;
    for (size_t i = 0; i < outputs[0].count; i++) {
        double value = product_element(&inputs[0], &inputs[1], i);
        if (node->op == &ingot_op_gated_linear) {
            value = value / (1 + exp(-value)) * product_element(&inputs[0], &inputs[2], i);
        }
        results[i] = (float)value;
    }
    return INGOT_OK;
}

const ingot_op ingot_op_linear = {"linear", 2, 1, .infer = infer, .evaluate = evaluate};

/* (x, gate, up): silu(linear(x, gate)) * linear(x, up) */
const ingot_op ingot_op_gated_linear = {"gated_linear", 3, 1, .evaluate = evaluate,
                                        .output_stretch = ingot_any_stretch};

ingot_tensor *ingot_linear(ingot_tensor *x, ingot_tensor *weight) {
    return ingot_op_apply(&ingot_op_linear, (ingot_tensor *[]){x, weight}, NULL);
}
