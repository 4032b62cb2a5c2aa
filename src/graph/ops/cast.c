/* The ops that change a tensor's type. */
#include "dtype/dtype.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

#include <math.h>

static ingot_status infer_cast(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    int64_t type = ingot_integer_attribute(node, 0);
    if (type < 0 || type >= INGOT_TYPE_COUNT || ingot_type_size((ingot_type)type) == 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected a type without blocks");
    }
    outputs[0].type = (ingot_type)type;
    outputs[0].shape = x->shape;
    if (node->op == &ingot_op_bit_cast &&
        ingot_type_size(outputs[0].type) != ingot_type_size(ingot_operand_type(x))) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s and %s differ in size",
                          ingot_type_name(ingot_operand_type(x)), ingot_type_name(outputs[0].type));
    }
    return INGOT_OK;
}

static ingot_status evaluate_cast(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    if (node->op == &ingot_op_bit_cast) {
        ingot_copy_elements(outputs, 0, inputs, 0, outputs->count);
        return INGOT_OK;
    }
    bool stays_whole = ingot_type_is_integer(inputs->type) && ingot_type_is_integer(outputs->type);
    for (size_t i = 0; i < outputs->count; i++) {
        if (stays_whole) {
            ingot_set_integer(outputs, i, ingot_integer_at(inputs, i));
        } else {
            ingot_set_real(outputs, i, ingot_real_at(inputs, i));
        }
    }
    return INGOT_OK;
}

#define CAST(op)                                                                                   \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .attributes = {INGOT_ATTRIBUTE(INTEGER, "type")},              \
                                    .infer = infer_cast,                                           \
                                    .evaluate = evaluate_cast,                                     \
                                    .is_elementwise = true};                                       \
    ingot_tensor *ingot_##op(ingot_tensor *x, ingot_type type) {                                   \
        return ingot_op_apply(&ingot_op_##op, &x, &(ingot_attribute){.value.integer = type});      \
    }

CAST(cast)
CAST(bit_cast)

/* The inputs are x, the scale unless the op is center, and the zero point. */
static ingot_status infer_codes(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    const ingot_tensor *zero = node->inputs[node->input_count - 1];
    bool encodes = node->op == &ingot_op_quantize_linear;
    size_t size = ingot_type_size(zero->type);
    if (!ingot_type_is_integer(zero->type) || zero->type == INGOT_TYPE_BOOL ||
        (size > 2 && (encodes || zero->type != INGOT_TYPE_I32))) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected codes of 8 or 16 bits, found %s",
                          ingot_type_name(zero->type));
    }
    INGOT_TRY(ingot_expect_type(x, "input", encodes ? INGOT_TYPE_F32 : zero->type));
    if (node->op != &ingot_op_center) {
        INGOT_TRY(ingot_expect_type(node->inputs[1], "scale", INGOT_TYPE_F32));
    }
    outputs[0].type = encodes                        ? zero->type
                      : node->op == &ingot_op_center ? INGOT_TYPE_I32
                                                     : INGOT_TYPE_F32;
    ingot_shape joint = x->shape;
    for (size_t i = 1; i < node->input_count; i++) {
        INGOT_TRY(ingot_broadcast(graph, node, &node->inputs[i]->shape, &joint));
    }
    outputs[0].shape = x->shape;
    return ingot_expect_shape(node, x, "input", ingot_operand_type(x), joint);
}

static ingot_status evaluate_quantize(const ingot_node *node, const ingot_value *inputs,
                                      const ingot_value *outputs) {
    (void)node;
    bool is_signed = outputs->type == INGOT_TYPE_I8 || outputs->type == INGOT_TYPE_I16;
    double levels = ingot_type_size(outputs->type) == 1 ? 0x100 : 0x10000;
    double low = is_signed ? -levels / 2 : 0;
    const float *x = inputs[0].data;
    const float *scales = inputs[1].data;
    ingot_cursor cursor = ingot_cursor_over(outputs, inputs, 3);
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&cursor)) {
        double code =
            nearbyintf(x[i] / scales[cursor.at[1]]) + ingot_real_at(&inputs[2], cursor.at[2]);
        ingot_set_real(outputs, i, fmin(fmax(code, low), low + levels - 1));
    }
    return INGOT_OK;
}

static ingot_status evaluate_dequantize(const ingot_node *node, const ingot_value *inputs,
                                        const ingot_value *outputs) {
    size_t zero = node->input_count - 1;
    ingot_cursor cursor = ingot_cursor_over(outputs, inputs, node->input_count);
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&cursor)) {
        int64_t steps =
            ingot_integer_at(inputs, i) - ingot_integer_at(&inputs[zero], cursor.at[zero]);
        if (node->op == &ingot_op_center) {
            ingot_set_integer(outputs, i, steps);
        } else {
            ((float *)outputs->data)[i] =
                (float)steps * ((const float *)inputs[1].data)[cursor.at[1]];
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_quantize_linear = {
    "quantize_linear",      3, 1, .infer = infer_codes, .evaluate = evaluate_quantize,
    .is_elementwise = true,
};

const ingot_op ingot_op_dequantize_linear = {
    "dequantize_linear",
    3,
    1,
    .infer = infer_codes,
    .evaluate = evaluate_dequantize,
    .is_elementwise = true,
    .keeps_weights = true,
};

const ingot_op ingot_op_center = {
    "center",
    2,
    1,
    .infer = infer_codes,
    .evaluate = evaluate_dequantize,
    .is_elementwise = true,
    .keeps_weights = true,
};

ingot_tensor *ingot_quantize_linear(ingot_tensor *x, ingot_tensor *scale, ingot_tensor *zero) {
    return ingot_op_apply(&ingot_op_quantize_linear, (ingot_tensor *[]){x, scale, zero}, NULL);
}

ingot_tensor *ingot_dequantize_linear(ingot_tensor *x, ingot_tensor *scale, ingot_tensor *zero) {
    return ingot_op_apply(&ingot_op_dequantize_linear, (ingot_tensor *[]){x, scale, zero}, NULL);
}

ingot_tensor *ingot_center(ingot_tensor *x, ingot_tensor *zero) {
    return ingot_op_apply(&ingot_op_center, (ingot_tensor *[]){x, zero}, NULL);
}
