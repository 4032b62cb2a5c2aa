/* Constant factors and biases after a product, such as a BatchNorm's, become one factor and then
 * one bias. The write-out applies both with one instruction, so the weights need no rewriting. */
#include "graph/ops/product.h"
#include "passes/rebuild.h"

#include <math.h>

typedef struct affine {
    ingot_tensor *value;
    ingot_tensor *factors; /* either may be NULL */
    ingot_tensor *biases;
} affine;

static ingot_tensor *constant_operand(const ingot_node *node, const ingot_op *op) {
    for (size_t i = 0; node && node->op == op && i < 2; i++) {
        if (node->inputs[i]->kind == INGOT_TENSOR_CONSTANT &&
            ingot_is_by_channel(node->inputs[i], node->inputs[1 - i])) {
            return node->inputs[i];
        }
    }
    return NULL;
}

/* Takes one op off `value`, if it has a constant operand and nothing else reads its result. */
static ingot_tensor *peel(const ingot_rewrite *rewrite, const ingot_op *op, ingot_tensor **value) {
    const ingot_node *node = ingot_source(*value, op);
    ingot_tensor *constant = ingot_is_private(rewrite, *value) ? constant_operand(node, op) : NULL;
    *value = constant ? ingot_other_operand(node, constant) : *value;
    return constant;
}

/* (x + b) * f is x * f + b * f only while neither term overflows, as with a mask's -FLT_MAX. */
static bool is_moderate(const ingot_tensor *factors) {
    bool moderate = true;
    for (size_t i = 0; i < ingot_tensor_elements(factors, NULL); i++) {
        moderate &= fabs(ingot_constant_real(factors, i)) < 1e9;
    }
    return moderate;
}

static ingot_tensor *merge(const ingot_rewrite *rewrite, const ingot_node *node) {
    ingot_tensor *factors = constant_operand(node, &ingot_op_mul);
    ingot_tensor *biases = constant_operand(node, &ingot_op_add);
    if ((!factors && !biases) || node->outputs[0]->type != INGOT_TYPE_F32) {
        return NULL;
    }
    affine inner = {.value = ingot_other_operand(node, factors ? factors : biases)};
    inner.biases = peel(rewrite, &ingot_op_add, &inner.value);
    inner.factors = peel(rewrite, &ingot_op_mul, &inner.value);
    const ingot_node *root = ingot_source(inner.value, NULL);
    if (root && root->op == &ingot_op_cast) {
        root = ingot_source(root->inputs[0], NULL);
    }
    if (!root || !ingot_op_is_product(root->op) || (factors && !is_moderate(factors)) ||
        !(inner.biases || (inner.factors && factors))) {
        return NULL;
    }
    if (factors) {
        biases = inner.biases ? ingot_mul(inner.biases, factors) : NULL;
        factors = inner.factors ? ingot_mul(inner.factors, factors) : factors;
    } else {
        biases = ingot_add(inner.biases, biases);
        factors = inner.factors;
    }
    ingot_tensor *value = factors ? ingot_mul(inner.value, factors) : inner.value;
    return biases ? ingot_add(value, biases) : value;
}

ingot_status ingot_merge_affine(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, merge);
}
