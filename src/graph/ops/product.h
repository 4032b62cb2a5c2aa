/* What the passes and the lowering agree on about convs and matmuls. */
#ifndef INGOT_GRAPH_OPS_PRODUCT_H
#define INGOT_GRAPH_OPS_PRODUCT_H

#include "graph/op.h"
#include "kernels/elements/args.h"
#include "kernels/tile.h"

static inline bool ingot_op_is_product(const ingot_op *op) {
    return op == &ingot_op_conv || op == &ingot_op_matmul;
}

bool ingot_has_one_element(const ingot_tensor *tensor);

/* Whether `factors`, broadcast to `whole`, has one element, or one for each index of `axis`. */
bool ingot_varies_only_along(const ingot_tensor *factors, const ingot_tensor *whole, size_t axis);

static inline bool ingot_is_by_channel(const ingot_tensor *factors, const ingot_tensor *whole) {
    return whole->shape.rank > 0 && ingot_varies_only_along(factors, whole, whole->shape.rank - 1);
}

/* Whether a quantize_linear, dequantize_linear or center has one scale and one zero point. */
bool ingot_is_per_tensor(const ingot_node *node);

/* Whether two such nodes have the same constant scale and zero point. */
bool ingot_have_same_codes(const ingot_node *a, const ingot_node *b);

/* Whether the integer kernels can take a product whose operands these two nodes make from codes.
 * Accepts NULL. */
bool ingot_suits_integers(const ingot_node *product, const ingot_node *input,
                          const ingot_node *weight);

/* False if the kernels do not have the node's function. */
bool ingot_activation_of(const ingot_node *node, ingot_activation *activation);

/* Whether it multiplies or divides `operand` by a constant of one element. */
bool ingot_is_scaling(const ingot_node *node, ingot_tensor **operand, double *factor);

/* The axes that a reduction takes. False unless they are neighbours. */
bool ingot_find_reduced_axes(const ingot_node *node, ingot_range *axes);

/* The member of a compound node that makes `tensor`, or NULL. */
const ingot_node *ingot_member_making(const ingot_node *node, const ingot_tensor *tensor);

#endif
