#include "graph/op.h"
#include "ingot/ops.h"

#include <math.h>

static ingot_status infer_angles(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *positions = node->inputs[0];
    const ingot_tensor *frequencies = node->inputs[1];
    INGOT_TRY(ingot_expect(positions, "positions", INGOT_TYPE_I32, INGOT_SHAPE(INGOT_ANY_DIM)));
    INGOT_TRY(ingot_expect(frequencies, "frequencies", INGOT_TYPE_F32, INGOT_SHAPE(INGOT_ANY_DIM)));
    outputs[0].shape = INGOT_SHAPE(ingot_last_dim(positions), 2, ingot_last_dim(frequencies));
    return INGOT_OK;
}

static ingot_status evaluate_angles(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    (void)node;
    const int32_t *positions = inputs[0].data;
    const float *frequencies = inputs[1].data;
    float *results = outputs[0].data;
    size_t pairs = inputs[1].count;
    for (size_t token = 0; token < inputs[0].count; token++) {
        for (size_t i = 0; i < pairs; i++) {
            double angle = (double)positions[token] * frequencies[i];
            results[2 * token * pairs + i] = (float)cos(angle);
            results[(2 * token + 1) * pairs + i] = (float)sin(angle);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_rotary_angles = {"rotary_angles", 2, 1, .infer = infer_angles,
                                         .evaluate = evaluate_angles};

ingot_tensor *ingot_rotary_angles(ingot_tensor *positions, ingot_tensor *frequencies) {
    return ingot_op_apply(&ingot_op_rotary_angles, (ingot_tensor *[]){positions, frequencies},
                          NULL);
}

static ingot_status infer_rope(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *angles = node->inputs[1];
    INGOT_TRY(ingot_expect(x, "input", INGOT_TYPE_F32,
                           INGOT_SHAPE(INGOT_ANY_DIM, INGOT_ANY_DIM, INGOT_ANY_DIM)));
    INGOT_TRY(ingot_expect(angles, "angles", INGOT_TYPE_F32,
                           INGOT_SHAPE(x->shape.dims[0], 2, INGOT_ANY_DIM)));
    INGOT_TRY(ingot_expect_rows(x, "input"));
    INGOT_TRY(ingot_expect_rows(angles, "angles"));
    if (2 * ingot_last_dim(angles) > ingot_last_dim(x)) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%zu pairs do not fit a head of %zu",
                          (size_t)ingot_last_dim(angles), (size_t)ingot_last_dim(x));
    }
    outputs[0].shape = x->shape;
    return INGOT_OK;
}

static ingot_status evaluate_rope(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    bool adjacent = node->attributes[0].value.integer != 0;
    size_t heads = inputs[0].shape[1];
    size_t size = inputs[0].shape[2];
    size_t pairs = inputs[1].shape[2];
    for (size_t head = 0; head < inputs[0].count / size; head++) {
        const float *x = (const float *)inputs[0].data + head * size;
        const float *cosines = (const float *)inputs[1].data + head / heads * 2 * pairs;
        const float *sines = cosines + pairs;
        float *results = (float *)outputs[0].data + head * size;
        for (size_t i = 0; i < pairs; i++) {
            size_t a = adjacent ? 2 * i : i;
            size_t b = adjacent ? 2 * i + 1 : i + pairs;
            results[a] = x[a] * cosines[i] - x[b] * sines[i];
            results[b] = x[a] * sines[i] + x[b] * cosines[i];
        }
        for (size_t i = 2 * pairs; i < size; i++) {
            results[i] = x[i];
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_rope = {
    .name = "rope",
    .inputs = 2,
    .outputs = 1,
    .attributes = {{.name = "adjacent", .kind = INGOT_ATTRIBUTE_INTEGER}},
    .infer = infer_rope,
    .evaluate = evaluate_rope,
};

ingot_tensor *ingot_rope(ingot_tensor *x, ingot_tensor *angles, bool adjacent) {
    ingot_attribute attribute = {"adjacent", INGOT_ATTRIBUTE_INTEGER, {.integer = adjacent}};
    return ingot_op_apply(&ingot_op_rope, (ingot_tensor *[]){x, angles}, &attribute);
}
