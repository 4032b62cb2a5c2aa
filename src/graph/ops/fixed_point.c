#include "graph/ops/fixed_point.h"

#include "dtype/dtype.h"
#include "graph/ops/product.h"

#include <math.h>

bool ingot_coding_of(const ingot_node *node, ingot_coding *coding) {
    double scale;
    double zero;
    if (!node ||
        (node->op != &ingot_op_quantize_linear && node->op != &ingot_op_dequantize_linear) ||
        !ingot_is_scalar(node->inputs[1], &scale) || !ingot_is_scalar(node->inputs[2], &zero)) {
        return false;
    }
    *coding = (ingot_coding){node->inputs[2]->type, (float)scale, (int32_t)zero};
    return ingot_type_size(coding->type) <= 2 && isfinite(scale) && scale > 0;
}

bool ingot_is_byte_weight(const ingot_node *product, const ingot_node *decode) {
    if (!decode || decode->op != &ingot_op_dequantize_linear) {
        return false;
    }
    const ingot_tensor *codes = decode->inputs[0];
    bool is_conv = product->op == &ingot_op_conv;
    size_t columns = is_conv || ingot_integer_attribute(product, 0) ? 0 : 1;
    bool fits =
        ingot_type_is_byte(codes->type) && codes->bytes > 0 && (is_conv || codes->shape.rank == 2);
    for (size_t i = 0; fits && i < decode->input_count; i++) {
        fits = ingot_is_plain_constant(decode->inputs[i]) &&
               (i == 0 || ingot_varies_only_along(decode->inputs[i], codes, columns));
    }
    return fits;
}

ingot_tensor *ingot_only_variable(const ingot_node *node) {
    ingot_tensor *found = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        if (ingot_is_plain_constant(node->inputs[i])) {
            continue;
        }
        if (found && found != node->inputs[i]) {
            return NULL;
        }
        found = node->inputs[i];
    }
    return found;
}

/* Whether all its elements are one finite number. */
static bool is_uniform(const ingot_tensor *constant) {
    size_t count = ingot_tensor_elements(constant, NULL);
    double first = count > 0 ? ingot_constant_real(constant, 0) : NAN;
    while (count > 1 && ingot_constant_real(constant, count - 1) == first) {
        count--;
    }
    return count == 1 && isfinite(first);
}

bool ingot_is_affine(const ingot_node *node, bool by_channel) {
    const ingot_op *op = node->op;
    const ingot_tensor *value = ingot_only_variable(node);
    if ((op != &ingot_op_add && op != &ingot_op_sub && op != &ingot_op_mul &&
         op != &ingot_op_div) ||
        !value || value->type != INGOT_TYPE_F32 || node->inputs[0] == node->inputs[1] ||
        (op == &ingot_op_div && node->inputs[0] != value) ||
        !ingot_shape_equal(&value->shape, &node->outputs[0]->shape)) {
        return false;
    }
    const ingot_tensor *constant = ingot_other_operand(node, value);
    return (by_channel && ingot_is_by_channel(constant, value)) || is_uniform(constant);
}

ingot_affine ingot_apply_affine(ingot_affine before, const ingot_node *node, size_t channel) {
    const ingot_tensor *value = ingot_only_variable(node);
    const ingot_tensor *constant = ingot_other_operand(node, value);
    bool varies = !ingot_has_one_element(constant) && ingot_is_by_channel(constant, value);
    double number = ingot_constant_real(constant, varies ? channel : 0);
    if (node->op == &ingot_op_add) {
        return (ingot_affine){before.factor, before.offset + number};
    }
    if (node->op == &ingot_op_sub) {
        return node->inputs[0] == value ? (ingot_affine){before.factor, before.offset - number}
                                        : (ingot_affine){-before.factor, number - before.offset};
    }
    number = node->op == &ingot_op_div ? 1 / number : number;
    return (ingot_affine){before.factor * number, before.offset * number};
}
