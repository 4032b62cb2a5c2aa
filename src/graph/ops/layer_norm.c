/* Softmax and LayerNorm, along the last axis. */
#include "graph/op.h"
#include "ingot/tensor_ops.h"

#include <math.h>

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    INGOT_TRY(ingot_expect_type(x, "input", INGOT_TYPE_F32));
    INGOT_TRY(ingot_expect_rank(x, "input", 1, INGOT_MAX_RANK));
    outputs[0].shape = x->shape;
    for (size_t i = 1; i < node->input_count; i++) {
        INGOT_TRY(ingot_expect_shape(node, node->inputs[i], i == 1 ? "weight" : "bias",
                                     INGOT_TYPE_F32, INGOT_SHAPE(ingot_last_dim(x))));
    }
    return INGOT_OK;
}

static ingot_status evaluate_softmax(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    (void)node;
    size_t width = inputs->shape[inputs->rank - 1];
    for (size_t start = 0; start < inputs->count; start += width) {
        const float *x = (const float *)inputs->data + start;
        double largest = -INFINITY;
        double total = 0;
        for (size_t i = 0; i < width; i++) {
            largest = fmax(largest, x[i]);
        }
        for (size_t i = 0; i < width; i++) {
            total += exp(x[i] - largest);
        }
        for (size_t i = 0; i < width; i++) {
            ingot_set_real(outputs, start + i, exp(x[i] - largest) / total);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_softmax = {"softmax", 1, 1, .infer = infer, .evaluate = evaluate_softmax};

ingot_tensor *ingot_softmax(ingot_tensor *x) {
    return ingot_op_apply(&ingot_op_softmax, &x, NULL);
}

static ingot_status evaluate_layer_norm(const ingot_node *node, const ingot_value *inputs,
                                        const ingot_value *outputs) {
    const float *weight = inputs[1].data;
    const float *bias = inputs[2].data;
    size_t width = inputs[1].count;
    for (size_t start = 0; start < inputs->count; start += width) {
        const float *x = (const float *)inputs->data + start;
        double mean = 0;
        double variance = 0;
        for (size_t i = 0; i < width; i++) {
            mean += x[i] / (double)width;
        }
        for (size_t i = 0; i < width; i++) {
            variance += (x[i] - mean) * (x[i] - mean) / (double)width;
        }
        double deviation = sqrt(variance + node->attributes[0].value.real);
        for (size_t i = 0; i < width; i++) {
            ingot_set_real(outputs, start + i, (x[i] - mean) / deviation * weight[i] + bias[i]);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_layer_norm = {
    .name = "layer_norm",
    .inputs = 3,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(REAL, "epsilon")},
    .infer = infer,
    .evaluate = evaluate_layer_norm,
};

ingot_tensor *ingot_layer_norm(ingot_tensor *x, ingot_tensor *weight, ingot_tensor *bias,
                               double epsilon) {
    return ingot_op_apply(&ingot_op_layer_norm, (ingot_tensor *[]){x, weight, bias},
                          &(ingot_attribute){.value.real = epsilon});
}
