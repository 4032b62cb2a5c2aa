/* Which nodes one fixed-point kernel computes. */
#include "graph/ops/product.h"
#include "graph/ops/window.h"
#include "kernels/fixed/args.h"
#include "passes/fixed/converter.h"

enum {
    MOST_STAGES = INGOT_MAX_MEMBERS - 3 /* two operands are decoded, and the result is rounded */
};

static bool can_code(const fixed_converter *self, const ingot_tensor *value) {
    ingot_coding coding;
    return value->kind != INGOT_TENSOR_CONSTANT && fixed_choose_coding(self, value, &coding);
}

static bool has_channels(const ingot_tensor *tensor, ingot_dim most) {
    return tensor->shape.rank > 0 && ingot_last_dim(tensor) > 0 && ingot_last_dim(tensor) <= most;
}

/* The softmax that alone reads this sum. A mask is far larger than what it is added to, so their
 * sum must never be rounded. */
static const ingot_node *softmax_of(const fixed_converter *self, const ingot_node *add) {
    return add->op == &ingot_op_add
               ? ingot_sole_reader(self->rewrite, add->outputs[0], &ingot_op_softmax)
               : NULL;
}

/* Without fusion it takes only the rest of one of the model's own operators, or of what makes a
 * mask of whole numbers. */
static const ingot_node *next_stage(const fixed_converter *self, const ingot_cluster *stages) {
    const ingot_node *last = stages->nodes[stages->count - 1];
    const ingot_node *next = ingot_sole_reader(self->rewrite, last->outputs[0], NULL);
    if (!next || stages->count == MOST_STAGES) {
        return NULL;
    }
    const ingot_tensor *x = ingot_only_variable(stages->nodes[0]);
    bool fuses = (self->rewrite->options->fusions & INGOT_FUSION_WRITE_OUT) ||
                 (x && self->values[x->id].is_whole);
    return last->outputs[0]->is_intermediate || (fuses && !softmax_of(self, next)) ? next : NULL;
}

static void take_tail(const fixed_converter *self, bool by_channel, ingot_cluster *stages) {
    const ingot_node *next;
    while ((next = next_stage(self, stages)) && ingot_is_affine(next, by_channel)) {
        stages->nodes[stages->count++] = next;
    }
    if (next && next->op == &ingot_op_clip) {
        stages->nodes[stages->count++] = next;
    }
}

/* Whether its result follows, element by element, from `x` and the stages so far. */
static bool is_function_of(const ingot_node *node, const ingot_tensor *x,
                           const ingot_cluster *stages) {
    bool fits = node->op->is_elementwise && node->outputs[0]->type == INGOT_TYPE_F32 &&
                ingot_shape_equal(&node->outputs[0]->shape, &x->shape);
    for (size_t i = 0; fits && i < node->input_count; i++) {
        const ingot_tensor *input = node->inputs[i];
        fits = ingot_operand_type(input) == INGOT_TYPE_F32 &&
               (input == x || ingot_cluster_makes(stages, input) ||
                (ingot_is_plain_constant(input) && ingot_has_one_element(input)));
    }
    return fits;
}

static void take_function(const fixed_converter *self, const ingot_tensor *x,
                          ingot_cluster *stages) {
    for (const ingot_node *next;
         (next = next_stage(self, stages)) && is_function_of(next, x, stages);) {
        stages->nodes[stages->count++] = next;
    }
}

static bool is_binary(const fixed_converter *self, const ingot_node *node) {
    const ingot_op *op = node->op;
    bool fits = op == &ingot_op_add || op == &ingot_op_sub || op == &ingot_op_mul ||
                (op == &ingot_op_div && ingot_is_plain_constant(node->inputs[1]));
    for (size_t i = 0; fits && i < 2; i++) {
        fits = can_code(self, node->inputs[i]) || (ingot_is_plain_constant(node->inputs[i]) &&
                                                   !ingot_is_plain_constant(node->inputs[1 - i]));
    }
    return fits;
}

static bool is_reduction(const ingot_node *node) {
    ingot_range axes;
    if ((node->op != &ingot_op_reduce_sum && node->op != &ingot_op_reduce_mean &&
         node->op != &ingot_op_reduce_max) ||
        !ingot_find_reduced_axes(node, &axes)) {
        return false;
    }
    const ingot_shape *shape = &node->inputs[0]->shape;
    bool fits = true;
    double length = 1;
    for (size_t axis = axes.first; axis < shape->rank; axis++) {
        fits &= ingot_dim_is_number(shape->dims[axis]) && shape->dims[axis] > 0;
        length *= axis < axes.end ? (double)shape->dims[axis] : 1;
    }
    return fits && length <= INGOT_FIXED_MOST_TERMS;
}

/* Of a node that reads more than one element for each of its result. */
static ingot_fixed_kind kind_of(const fixed_converter *self, const ingot_node *node) {
    const ingot_op *op = node->op;
    if (ingot_op_is_product(op) &&
        ingot_is_byte_weight(node, self->values[node->inputs[1]->id].decode)) {
        return INGOT_FIXED_PRODUCT;
    }
    if (op == &ingot_op_matmul && can_code(self, node->inputs[1])) {
        return INGOT_FIXED_MATMUL;
    }
    if (op == &ingot_op_layer_norm && has_channels(node->inputs[0], INGOT_FIXED_MOST_TERMS) &&
        ingot_only_variable(node)) {
        return INGOT_FIXED_LAYER_NORM;
    }
    if ((op == &ingot_op_max_pool || op == &ingot_op_sum_pool) &&
        has_channels(node->inputs[0], INT32_MAX) &&
        ingot_window_of(node).taps <= INGOT_FIXED_MOST_TERMS) {
        return INGOT_FIXED_POOL;
    }
    return op == &ingot_op_softmax ? INGOT_FIXED_SOFTMAX
           : is_reduction(node)    ? INGOT_FIXED_REDUCTION
                                   : INGOT_FIXED_NO_KIND;
}

static ingot_fixed_kind take_elementwise(const fixed_converter *self, ingot_cluster *stages) {
    const ingot_node *root = stages->nodes[0];
    const ingot_tensor *x = ingot_only_variable(root);
    const ingot_node *softmax = softmax_of(self, root);
    bool has_one_operand = x && can_code(self, x);
    if (softmax && root->inputs[0] != root->inputs[1] && is_binary(self, root)) {
        stages->nodes[stages->count++] = softmax;
        take_tail(self, false, stages);
        return INGOT_FIXED_SOFTMAX;
    }
    if (has_one_operand && root->op == &ingot_op_clip) {
        return INGOT_FIXED_SCALING;
    }
    if (has_one_operand && ingot_is_affine(root, has_channels(x, INT32_MAX))) {
        take_tail(self, has_channels(x, INT32_MAX), stages);
        return INGOT_FIXED_SCALING;
    }
    if (has_one_operand && is_function_of(root, x, &(ingot_cluster){0})) {
        take_function(self, x, stages);
        return INGOT_FIXED_FUNCTION;
    }
    take_tail(self, false, stages);
    return is_binary(self, root) ? INGOT_FIXED_BINARY : INGOT_FIXED_NO_KIND;
}

static bool take_divisors(const fixed_converter *self, ingot_cluster *stages) {
    const ingot_node *pool = stages->nodes[0];
    const ingot_node *next = next_stage(self, stages);
    if (pool->op != &ingot_op_sum_pool || !next || next->op != &ingot_op_div ||
        !ingot_is_plain_constant(next->inputs[1]) || ingot_is_affine(next, true) ||
        !ingot_shape_equal(&next->outputs[0]->shape, &pool->outputs[0]->shape)) {
        return false;
    }
    stages->nodes[stages->count++] = next;
    return true;
}

ingot_fixed_kind fixed_find_stages(const fixed_converter *self, const ingot_node *root,
                                   ingot_cluster *stages) {
    *stages = (ingot_cluster){{root}, .count = 1};
    if (root->op->is_elementwise) {
        return take_elementwise(self, stages);
    }
    if (root->input_count == 0 || root->output_count != 1 || !can_code(self, root->inputs[0])) {
        return INGOT_FIXED_NO_KIND;
    }
    ingot_fixed_kind kind = kind_of(self, root);
    kind =
        kind == INGOT_FIXED_POOL && take_divisors(self, stages) ? INGOT_FIXED_DIVIDED_POOL : kind;
    take_tail(self,
              kind == INGOT_FIXED_PRODUCT || kind == INGOT_FIXED_POOL ||
                  kind == INGOT_FIXED_LAYER_NORM,
              stages);
    return kind;
}
