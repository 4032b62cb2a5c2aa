/* A quantized model is written as float ops between dequantizing and quantizing. This has the ops
 * work on the codes themselves. */
#include "graph/ops/product.h"
#include "passes/rebuild.h"

enum {
    /* 255 * 255 times this fits 32 bits. */
    DEEPEST_EXACT = 33025
};

static ingot_tensor *flatten(ingot_tensor *factors) {
    ingot_dim count = 1;
    ingot_shape_product(factors->graph, &factors->shape, 0, &count);
    return ingot_reshape(factors, count == 1 ? (ingot_shape){0} : INGOT_SHAPE(count));
}

static bool may_overflow(const ingot_node *product) {
    const ingot_tensor *weight = product->inputs[1];
    ingot_dim depth =
        product->op == &ingot_op_conv
            ? (ingot_dim)ingot_tensor_elements(weight, NULL) / weight->shape.dims[0]
            : weight->shape
                  .dims[weight->shape.rank - 2 + (size_t)ingot_integer_attribute(product, 0)];
    return !ingot_dim_is_number(depth) || depth > DEEPEST_EXACT;
}

static ingot_tensor *multiply_codes(const ingot_node *node) {
    const ingot_node *input = ingot_source(node->inputs[0], &ingot_op_dequantize_linear);
    const ingot_node *weight = ingot_source(node->inputs[1], &ingot_op_dequantize_linear);
    if (!ingot_suits_integers(node, input, weight) || may_overflow(node)) {
        return NULL;
    }
    ingot_tensor *factors = ingot_mul(flatten(input->inputs[1]), flatten(weight->inputs[1]));
    ingot_tensor *centered[] = {ingot_center(input->inputs[0], input->inputs[2]),
                                ingot_center(weight->inputs[0], weight->inputs[2])};
    return ingot_mul(ingot_cast(ingot_repeat(node, centered, node->attributes), INGOT_TYPE_F32),
                     factors);
}

static ingot_tensor *keep_codes(const ingot_rewrite *rewrite, const ingot_node *node) {
    (void)rewrite;
    if (ingot_op_is_product(node->op)) {
        return multiply_codes(node);
    }
    const ingot_node *decode =
        node->input_count > 0 ? ingot_source(node->inputs[0], &ingot_op_dequantize_linear) : NULL;
    double scale;
    if (!decode || !ingot_is_per_tensor(decode) || !ingot_is_scalar(decode->inputs[1], &scale) ||
        !(scale > 0)) {
        return NULL;
    }
    if (node->op == &ingot_op_quantize_linear) {
        return ingot_have_same_codes(node, decode) ? decode->inputs[0] : NULL;
    }
    if (node->input_count == 1 && (node->op->only_moves || node->op == &ingot_op_max_pool)) {
        return ingot_dequantize_linear(ingot_repeat(node, decode->inputs, node->attributes),
                                       flatten(decode->inputs[1]), flatten(decode->inputs[2]));
    }
    return NULL;
}

ingot_status ingot_compute_on_codes(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, keep_codes);
}
