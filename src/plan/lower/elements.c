/* The steps of the ops that work element by element. */
#include "graph/ops/product.h"
#include "plan/lower/lower.h"

static ingot_kernel_args *begin_elements(ingot_builder *b, ingot_kernel_id kernel,
                                         const ingot_node *node) {
    return ingot_begin_step(b, kernel, ingot_count_elements(b, node->outputs[0]),
                            INGOT_TILE_ELEMENTS);
}

bool ingot_lower_activation(ingot_builder *b, const ingot_node *node) {
    ingot_activation activation;
    if (!ingot_activation_of(node, &activation)) {
        return false;
    }
    ingot_unary_args *args = &begin_elements(b, INGOT_KERNEL_unary, node)->unary;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, ingot_count_elements(b, node->outputs[0]));
    args->activation = activation;
    return true;
}

bool ingot_lower_binary(ingot_builder *b, const ingot_node *node) {
    if (node->outputs[0]->type != INGOT_TYPE_F32) {
        return false;
    }
    ingot_binary_args *args = &begin_elements(b, INGOT_KERNEL_binary, node)->binary;
    ingot_shape box = node->outputs[0]->shape;
    ingot_view views[2];
    for (size_t i = 0; i < 2; i++) {
        views[i] = ingot_broadcast_view(b, node->inputs[i], &box);
        ingot_pass_tensor(b, &args->operands[i], node->inputs[i]);
    }
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_merge_axes(b, &box, views);
    ingot_pass_walk(b, &args->walk, &box, views);
    args->operation = node->op == &ingot_op_add   ? INGOT_OPERATOR_ADD
                      : node->op == &ingot_op_sub ? INGOT_OPERATOR_SUB
                      : node->op == &ingot_op_mul ? INGOT_OPERATOR_MUL
                                                  : INGOT_OPERATOR_DIV;
    return true;
}

void ingot_pass_codes(ingot_builder *b, ingot_codes *codes, const ingot_node *node) {
    codes->type = node->inputs[2]->type;
    ingot_pass_tensor(b, &codes->scale, node->inputs[1]);
    ingot_pass_tensor(b, &codes->zero, node->inputs[2]);
}

bool ingot_lower_codes(ingot_builder *b, const ingot_node *node) {
    if (!ingot_is_per_tensor(node) || node->inputs[2]->type == INGOT_TYPE_I32) {
        return false;
    }
    ingot_kernel_id kernel = node->op == &ingot_op_quantize_linear ? INGOT_KERNEL_quantize_linear
                                                                   : INGOT_KERNEL_dequantize_linear;
    ingot_codes_args *args = &begin_elements(b, kernel, node)->codes;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, ingot_count_elements(b, node->outputs[0]));
    ingot_pass_codes(b, &args->codes, node);
    return true;
}

bool ingot_lower_cast(ingot_builder *b, const ingot_node *node) {
    ingot_type from = ingot_operand_type(node->inputs[0]);
    if (node->outputs[0]->type != INGOT_TYPE_F32 ||
        (from != INGOT_TYPE_I32 && from != INGOT_TYPE_I64 && from != INGOT_TYPE_BOOL)) {
        return false;
    }
    ingot_codes_args *args = &begin_elements(b, INGOT_KERNEL_to_floats, node)->codes;
    ingot_pass_tensor(b, &args->input, node->inputs[0]);
    ingot_pass_tensor(b, &args->output, node->outputs[0]);
    ingot_pass_size(b, &args->count, ingot_count_elements(b, node->outputs[0]));
    args->codes.type = from;
    return true;
}
