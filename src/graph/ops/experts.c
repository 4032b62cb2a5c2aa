/* Choosing experts, and mixing their results. */
#include "graph/op.h"
#include "ingot/ops.h"

#include <inttypes.h>
#include <math.h>

static ingot_status infer_route(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *logits = node->inputs[0];
    int64_t used = node->attributes[0].value.integer;
    INGOT_TRY(
        ingot_expect(logits, "logits", INGOT_TYPE_F32, INGOT_SHAPE(INGOT_ANY_DIM, INGOT_ANY_DIM)));
    INGOT_TRY(ingot_expect_rows(logits, "logits"));
    if (used < 1 || used > ingot_last_dim(logits) || ingot_last_dim(logits) > INT32_MAX) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "cannot use %" PRId64 " of %" PRId64 " experts", used,
                          ingot_last_dim(logits));
    }
    outputs[0].shape = outputs[1].shape = INGOT_SHAPE(logits->shape.dims[0], used);
    outputs[1].type = INGOT_TYPE_I32;
    return INGOT_OK;
}

static int32_t best_unchosen(const float *logits, size_t experts, const int32_t *chosen,
                             size_t count) {
    int32_t best = -1;
    for (int32_t expert = 0; (size_t)expert < experts; expert++) {
        bool taken = false;
        for (size_t i = 0; i < count; i++) {
            taken |= chosen[i] == expert;
        }
        best = !taken && (best < 0 || logits[expert] > logits[best]) ? expert : best;
    }
    return best;
}

static ingot_status evaluate_route(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    (void)node;
    size_t experts = inputs[0].shape[1];
    size_t used = outputs[0].shape[1];
    for (size_t token = 0; token < inputs[0].shape[0]; token++) {
        const float *logits = (const float *)inputs[0].data + token * experts;
        float *weights = (float *)outputs[0].data + token * used;
        int32_t *choices = (int32_t *)outputs[1].data + token * used;
        double total = 0;
        for (size_t i = 0; i < used; i++) {
            choices[i] = best_unchosen(logits, experts, choices, i);
            weights[i] = (float)exp((double)logits[choices[i]] - logits[choices[0]]);
            total += weights[i];
        }
        for (size_t i = 0; i < used; i++) {
            weights[i] = (float)(weights[i] / total);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_route = {
    .name = "route",
    .inputs = 1,
    .outputs = 2,
    .attributes = {{.name = "used", .kind = INGOT_ATTRIBUTE_INTEGER}},
    .infer = infer_route,
    .evaluate = evaluate_route,
};

ingot_routing ingot_route(ingot_tensor *logits, int64_t used) {
    ingot_attribute attribute = {"used", INGOT_ATTRIBUTE_INTEGER, {.integer = used}};
    ingot_tensor *weights = ingot_op_apply(&ingot_op_route, &logits, &attribute);
    if (!weights) {
        return (ingot_routing){NULL, NULL};
    }
    const ingot_node_list *nodes = &weights->graph->nodes;
    return (ingot_routing){weights, nodes->items[nodes->count - 1]->outputs[1]};
}

static ingot_status infer_mix(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_dim any = INGOT_ANY_DIM;
    const ingot_dim *dims = node->inputs[0]->shape.dims;
    INGOT_TRY(ingot_expect(node->inputs[0], "input", INGOT_TYPE_F32, INGOT_SHAPE(any, any, any)));
    outputs[0].shape = INGOT_SHAPE(dims[0], dims[2]);
    return ingot_expect(node->inputs[1], "weights", INGOT_TYPE_F32, INGOT_SHAPE(dims[0], dims[1]));
}

static ingot_status evaluate_mix(const ingot_node *node, const ingot_value *inputs,
                                 const ingot_value *outputs) {
    (void)node;
    const float *x = inputs[0].data;
    const float *weights = inputs[1].data;
    size_t used = inputs[0].shape[1];
    size_t width = inputs[0].shape[2];
    for (size_t i = 0; i < outputs[0].count; i++) {
        double sum = 0;
        for (size_t slot = i / width * used; slot < (i / width + 1) * used; slot++) {
            sum += (double)x[slot * width + i % width] * weights[slot];
        }
        ((float *)outputs[0].data)[i] = (float)sum;
    }
    return INGOT_OK;
}

const ingot_op ingot_op_mix = {"mix", 2, 1, .infer = infer_mix, .evaluate = evaluate_mix};

ingot_tensor *ingot_mix(ingot_tensor *x, ingot_tensor *weights) {
    return ingot_op_apply(&ingot_op_mix, (ingot_tensor *[]){x, weights}, NULL);
}
