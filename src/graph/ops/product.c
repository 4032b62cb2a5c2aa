#include "graph/ops/product.h"

#include "dtype/dtype.h"

bool ingot_has_one_element(const ingot_tensor *tensor) {
    size_t count;
    return ingot_tensor_count(tensor, &count) && count == 1;
}

bool ingot_varies_only_along(const ingot_tensor *factors, const ingot_tensor *whole, size_t axis) {
    bool fits = factors->shape.rank <= whole->shape.rank;
    for (size_t i = 0; fits && i < factors->shape.rank; i++) {
        size_t aligned = whole->shape.rank - factors->shape.rank + i;
        ingot_dim size = factors->shape.dims[i];
        fits = size == 1 || (aligned == axis && size == whole->shape.dims[axis]);
    }
    return fits;
}

bool ingot_is_per_tensor(const ingot_node *node) {
    return ingot_has_one_element(node->inputs[1]) &&
           ingot_has_one_element(node->inputs[node->input_count - 1]);
}

static bool are_equal_scalars(const ingot_tensor *a, const ingot_tensor *b) {
    double left;
    double right;
    return a->type == b->type && ingot_is_scalar(a, &left) && ingot_is_scalar(b, &right) &&
           left == right;
}

bool ingot_have_same_codes(const ingot_node *a, const ingot_node *b) {
    return are_equal_scalars(a->inputs[1], b->inputs[1]) &&
           are_equal_scalars(a->inputs[2], b->inputs[2]);
}

bool ingot_suits_integers(const ingot_node *product, const ingot_node *input,
                          const ingot_node *weight) {
    if (!input || !weight || !ingot_type_is_byte(input->inputs[0]->type) ||
        !ingot_type_is_byte(weight->inputs[0]->type) || !ingot_is_per_tensor(input)) {
        return false;
    }
    const ingot_tensor *codes = weight->inputs[0];
    bool is_conv = product->op == &ingot_op_conv;
    if (!is_conv && codes->shape.rank > 2) {
        return ingot_is_per_tensor(weight);
    }
    size_t columns = is_conv || ingot_integer_attribute(product, 0) ? 0 : 1;
    return ingot_varies_only_along(weight->inputs[1], codes, columns) &&
           ingot_varies_only_along(weight->inputs[weight->input_count - 1], codes, columns);
}

bool ingot_activation_of(const ingot_node *node, ingot_activation *activation) {
    static const ingot_op *const ops[INGOT_FUNCTION_COUNT] = {
        [INGOT_FUNCTION_CLIP] = &ingot_op_clip,
        [INGOT_FUNCTION_LEAKY_RELU] = &ingot_op_leaky_relu,
        [INGOT_FUNCTION_HARD_SIGMOID] = &ingot_op_hard_sigmoid,
        [INGOT_FUNCTION_HARD_SWISH] = &ingot_op_hard_swish,
        [INGOT_FUNCTION_SIGMOID] = &ingot_op_sigmoid,
        [INGOT_FUNCTION_TANH] = &ingot_op_tanh,
        [INGOT_FUNCTION_SILU] = &ingot_op_silu,
        [INGOT_FUNCTION_GELU] = &ingot_op_gelu,
        [INGOT_FUNCTION_GELU_TANH] = &ingot_op_gelu_tanh,
        [INGOT_FUNCTION_ROUND_TO_F16] = &ingot_op_round_to_f16,
    };
    for (ingot_function function = 0; function < INGOT_FUNCTION_COUNT; function++) {
        if (ops[function] == node->op && node->outputs[0]->type == INGOT_TYPE_F32) {
            *activation = (ingot_activation){.function = function};
            for (size_t i = 0; i < node->attribute_count; i++) {
                activation->settings[i] = (float)node->attributes[i].value.real;
            }
            return true;
        }
    }
    return false;
}

bool ingot_is_scaling(const ingot_node *node, ingot_tensor **operand, double *factor) {
    if (!node || (node->op != &ingot_op_mul && node->op != &ingot_op_div) ||
        node->outputs[0]->type != INGOT_TYPE_F32) {
        return false;
    }
    bool is_second = ingot_is_scalar(node->inputs[1], factor);
    if (!is_second && (node->op == &ingot_op_div || !ingot_is_scalar(node->inputs[0], factor))) {
        return false;
    }
    *operand = node->inputs[is_second ? 0 : 1];
    *factor = node->op == &ingot_op_div ? 1 / *factor : *factor;
    return (*operand)->shape.rank == node->outputs[0]->shape.rank;
}

bool ingot_find_reduced_axes(const ingot_node *node, ingot_range *axes) {
    const ingot_shape *from = &node->inputs[0]->shape;
    const ingot_shape *to = &node->outputs[0]->shape;
    *axes = (ingot_range){0, from->rank};
    while (axes->first < axes->end && from->dims[axes->first] == to->dims[axes->first]) {
        axes->first++;
    }
    while (axes->first < axes->end && from->dims[axes->end - 1] == to->dims[axes->end - 1]) {
        axes->end--;
    }
    bool are_neighbours = true;
    for (size_t axis = axes->first; axis < axes->end; axis++) {
        are_neighbours &= to->dims[axis] == 1;
    }
    return are_neighbours;
}

const ingot_node *ingot_member_making(const ingot_node *node, const ingot_tensor *tensor) {
    for (size_t i = 0; i < ingot_member_count(node); i++) {
        if (ingot_member(node, i)->outputs[0] == tensor) {
            return ingot_member(node, i);
        }
    }
    return NULL;
}
