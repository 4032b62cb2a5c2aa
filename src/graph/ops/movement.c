/* The ops that move elements and compute nothing. */
#include "graph/op.h"
#include "ingot/tensor_ops.h"

static ingot_status infer_gather(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *table = node->inputs[0];
    const ingot_tensor *indices = node->inputs[1];
    INGOT_TRY(
        ingot_expect(table, "table", INGOT_TYPE_F32, INGOT_SHAPE(INGOT_ANY_DIM, INGOT_ANY_DIM)));
    INGOT_TRY(ingot_expect_type(indices, "indices", INGOT_TYPE_I32));
    if (indices->shape.rank == INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "the result's rank would exceed %d", INGOT_MAX_RANK);
    }
    outputs[0].shape = indices->shape;
    outputs[0].shape.dims[outputs[0].shape.rank++] = ingot_last_dim(table);
    return INGOT_OK;
}

static ingot_status evaluate_gather(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    (void)node;
    const float *table = inputs[0].data;
    const int32_t *indices = inputs[1].data;
    float *results = outputs[0].data;
    size_t width = inputs[0].shape[1];
    for (size_t i = 0; i < inputs[1].count; i++) {
        size_t row = (size_t)indices[i];
        if (row >= inputs[0].shape[0]) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "an index lies outside the table");
        }
        for (size_t column = 0; column < width; column++) {
            results[i * width + column] = table[row * width + column];
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_gather = {"gather", 2, 1, .infer = infer_gather,
                                  .evaluate = evaluate_gather};

ingot_tensor *ingot_gather(ingot_tensor *table, ingot_tensor *indices) {
    return ingot_op_apply(&ingot_op_gather, (ingot_tensor *[]){table, indices}, NULL);
}

/* From the op's last input. */
static ingot_status evaluate_copy(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    ingot_copy_elements(outputs, 0, &inputs[node->input_count - 1], 0, outputs->count);
    return INGOT_OK;
}

static ingot_status infer_reshape(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    const ingot_shape *shape = node->attributes[0].value.shape;
    ingot_dim before;
    ingot_dim after;
    INGOT_TRY(ingot_shape_product(graph, &x->shape, 0, &before));
    INGOT_TRY(ingot_shape_product(graph, shape, 0, &after));
    if (graph->defers_checks && !(ingot_dim_is_number(before) && ingot_dim_is_number(after))) {
        INGOT_TRY(ingot_expect_equal(graph, node, before, after,
                                     "reshaping must keep the number of elements"));
    } else if (before != after) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is %s, and %s has another number of elements",
                          x->name, ingot_shape_format(&graph->dims, &x->shape).text,
                          ingot_shape_format(&graph->dims, shape).text);
    }
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = *shape;
    return INGOT_OK;
}

const ingot_op ingot_op_reshape = {
    .name = "reshape",
    .inputs = 1,
    .outputs = 1,
    .attributes = {{.name = "shape", .kind = INGOT_ATTRIBUTE_SHAPE}},
    .infer = infer_reshape,
    .evaluate = evaluate_copy,
    .only_moves = true,
};

ingot_tensor *ingot_reshape(ingot_tensor *x, ingot_shape shape) {
    ingot_attribute attribute = {"shape", INGOT_ATTRIBUTE_SHAPE, {.shape = &shape}};
    return ingot_op_apply(&ingot_op_reshape, &x, &attribute);
}

static ingot_status infer_note(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    outputs[0].shape = node->inputs[0]->shape;
    INGOT_TRY(ingot_expect_type(node->inputs[0], "input", INGOT_TYPE_F32));
    return node->attributes[0].value.real <= node->attributes[1].value.real
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_ARGUMENT, "expected a range from low to high, found %g to %g",
                            node->attributes[0].value.real, node->attributes[1].value.real);
}

const ingot_op ingot_op_note_range = {
    .name = "note_range",
    .inputs = 1,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(REAL, "low"), INGOT_ATTRIBUTE(REAL, "high")},
    .infer = infer_note,
    .evaluate = evaluate_copy,
    .only_moves = true,
};

ingot_tensor *ingot_note_range(ingot_tensor *x, double low, double high) {
    return ingot_op_apply(&ingot_op_note_range, &x,
                          (ingot_attribute[]){{.value.real = low}, {.value.real = high}});
}

static ingot_status infer_assign(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    (void)graph;
    (void)outputs;
    const ingot_tensor *state = node->inputs[0];
    if (state->type != INGOT_TYPE_I32) {
        INGOT_TRY(ingot_expect_type(state, "input", INGOT_TYPE_F32));
    }
    return ingot_expect(node->inputs[1], "value", state->type, state->shape);
}

const ingot_op ingot_op_assign = {
    "assign", 2, 1, .states = 1, .infer = infer_assign, .evaluate = evaluate_copy};

ingot_tensor *ingot_assign(ingot_tensor *state, ingot_tensor *value) {
    return ingot_op_apply(&ingot_op_assign, (ingot_tensor *[]){state, value}, NULL);
}

/* Any op's output is stored in its tensor's encoding, so quantizing is a copy to such a tensor. */
const ingot_op ingot_op_quantize = {"quantize", 1, 1, .evaluate = evaluate_copy};
