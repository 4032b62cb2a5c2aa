#include "graph/op.h"
#include "ingot/ops.h"

#include <math.h>

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    double epsilon = node->attributes[0].value.real;
    if (!isfinite(epsilon) || epsilon < 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "epsilon is %g", epsilon);
    }
    INGOT_TRY(ingot_expect_rows(x, "input"));
    outputs[0].shape = x->shape;
    return ingot_expect(node->inputs[1], "weight", INGOT_TYPE_F32, INGOT_SHAPE(ingot_last_dim(x)));
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    const float *weight = inputs[1].data;
    size_t width = inputs[1].count;
    for (size_t start = 0; start < inputs[0].count; start += width) {
        const float *x = (const float *)inputs[0].data + start;
        float *results = (float *)outputs[0].data + start;
        double squares = 0;
        for (size_t i = 0; i < width; i++) {
            squares += (double)x[i] * x[i];
        }
        double root = sqrt(squares / (double)width + node->attributes[0].value.real);
        for (size_t i = 0; i < width; i++) {
            results[i] = (float)(x[i] / root * weight[i]);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_rms_norm = {
    .name = "rms_norm",
    .inputs = 2,
    .outputs = 1,
    .attributes = {{.name = "epsilon", .kind = INGOT_ATTRIBUTE_REAL}},
    .infer = infer,
    .evaluate = evaluate,
    .output_stretch = ingot_any_stretch,
    .writes_whole_rows = true,
};

ingot_tensor *ingot_rms_norm(ingot_tensor *x, ingot_tensor *weight, double epsilon) {
    ingot_attribute attribute = {"epsilon", INGOT_ATTRIBUTE_REAL, {.real = epsilon}};
    return ingot_op_apply(&ingot_op_rms_norm, (ingot_tensor *[]){x, weight}, &attribute);
}
