/* Finds LayerNorm, GELU, SiLU and hard swish in the arithmetic that exporters expand them to. */
#include "graph/ops/product.h"
#include "passes/rebuild.h"

#include <math.h>

enum {
    MAX_FACTORS = 4
};

/* A constant times some tensors, however the multiplications were grouped. */
typedef struct monomial {
    double coefficient;
    ingot_tensor *factors[MAX_FACTORS];
    size_t count; /* may exceed the array, and then matches nothing */
} monomial;

/* `whole` is never taken apart. */
static void collect(ingot_tensor *tensor, const ingot_tensor *whole, size_t depth,
                    monomial *found) {
    const ingot_node *node = tensor != whole && depth > 0 ? ingot_source(tensor, NULL) : NULL;
    ingot_tensor *operand;
    double factor;
    if (ingot_is_scaling(node, &operand, &factor)) {
        found->coefficient *= factor;
        collect(operand, whole, depth - 1, found);
    } else if (node && node->op == &ingot_op_mul) {
        collect(node->inputs[0], whole, depth - 1, found);
        collect(node->inputs[1], whole, depth - 1, found);
    } else if (found->count++ < MAX_FACTORS) {
        found->factors[found->count - 1] = tensor;
    }
}

static monomial monomial_of(ingot_tensor *tensor, const ingot_tensor *whole) {
    monomial found = {.coefficient = 1};
    collect(tensor, whole, MAX_FACTORS, &found);
    return found;
}

/* Exporters round their constants in many ways. */
static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= 2e-6 * fabs(wanted);
}

static bool is_power(ingot_tensor *tensor, double coefficient, const ingot_tensor *x,
                     size_t power) {
    monomial found = monomial_of(tensor, x);
    bool matches = found.count == power && is_near(found.coefficient, coefficient);
    for (size_t i = 0; matches && i < power; i++) {
        matches = found.factors[i] == x;
    }
    return matches;
}

/* If `tensor` is something plus a constant of one element, gives that something. */
static ingot_tensor *without_offset(const ingot_tensor *tensor, double *offset) {
    const ingot_node *add = ingot_source(tensor, &ingot_op_add);
    for (size_t i = 0; add && i < 2; i++) {
        if (ingot_is_scalar(add->inputs[i], offset)) {
            return add->inputs[1 - i];
        }
    }
    return NULL;
}

/* sqrt(2 / pi) * (x + 0.044715 x^3) */
static bool is_gelu_cubic(ingot_tensor *tensor, const ingot_tensor *x) {
    monomial outer = monomial_of(tensor, x);
    const ingot_node *add = outer.count == 1 && is_near(outer.coefficient, sqrt(2 / M_PI))
                                ? ingot_source(outer.factors[0], &ingot_op_add)
                                : NULL;
    return add && (add->inputs[0] == x || add->inputs[1] == x) &&
           is_power(ingot_other_operand(add, x), 0.044715, x, 3);
}

/* coefficient * x * gate */
static ingot_tensor *match_gated(double coefficient, ingot_tensor *x, ingot_tensor *gate) {
    const ingot_node *node = ingot_source(gate, NULL);
    if (node && is_near(coefficient, 1) && node->input_count == 1 && node->inputs[0] == x) {
        bool is_hard = node->op == &ingot_op_hard_sigmoid &&
                       is_near(node->attributes[0].value.real, 1.0 / 6) &&
                       is_near(node->attributes[1].value.real, 0.5);
        return node->op == &ingot_op_sigmoid ? ingot_silu(x) : is_hard ? ingot_hard_swish(x) : NULL;
    }
    double offset = 0;
    node = ingot_source(without_offset(gate, &offset), NULL);
    if (!node || offset != 1 || !is_near(coefficient, 0.5)) {
        return NULL;
    }
    if (node->op == &ingot_op_erf && is_power(node->inputs[0], M_SQRT1_2, x, 1)) {
        return ingot_gelu(x);
    }
    return node->op == &ingot_op_tanh && is_gelu_cubic(node->inputs[0], x) ? ingot_gelu_tanh(x)
                                                                           : NULL;
}

static ingot_tensor *match_activation(const ingot_node *mul) {
    monomial found = {.coefficient = 1};
    ingot_tensor *operand;
    double factor;
    if (ingot_is_scaling(mul, &operand, &factor)) {
        found.coefficient = factor;
        collect(operand, NULL, 1, &found);
    } else { /* x itself may be a scaled tensor, so only a factor of a half is looked for */
        for (size_t i = 0; i < 2; i++) {
            bool halves = ingot_is_scaling(ingot_source(mul->inputs[i], NULL), &operand, &factor) &&
                          factor == 0.5;
            found.coefficient *= halves ? 0.5 : 1;
            found.factors[found.count++] = halves ? operand : mul->inputs[i];
        }
    }
    ingot_tensor *result = NULL;
    for (size_t i = 0; found.count == 2 && i < 2 && !result; i++) {
        if (ingot_shape_equal(&found.factors[i]->shape, &mul->outputs[0]->shape)) {
            result = match_gated(found.coefficient, found.factors[i], found.factors[1 - i]);
        }
    }
    return result;
}

/* If `tensor` is the mean of each row of something, gives that something. */
static ingot_tensor *averaged_rows(const ingot_tensor *tensor) {
    const ingot_node *mean = ingot_source(tensor, &ingot_op_reduce_mean);
    if (!mean || tensor->shape.rank == 0) {
        return NULL;
    }
    ingot_shape rows = mean->inputs[0]->shape;
    rows.dims[rows.rank - 1] = 1;
    return ingot_shape_equal(&rows, &tensor->shape) ? mean->inputs[0] : NULL;
}

static ingot_tensor *deviations_of(const ingot_tensor *tensor) {
    const ingot_node *sub = ingot_source(tensor, &ingot_op_sub);
    return sub && averaged_rows(sub->inputs[1]) == sub->inputs[0] ? sub->inputs[0] : NULL;
}

/* (x - mean) / sqrt(mean((x - mean)^2) + epsilon) */
static ingot_tensor *standardized(const ingot_tensor *tensor, double *epsilon) {
    const ingot_node *div = ingot_source(tensor, &ingot_op_div);
    const ingot_node *root = div ? ingot_source(div->inputs[1], &ingot_op_sqrt) : NULL;
    const ingot_node *square =
        root ? ingot_source(averaged_rows(without_offset(root->inputs[0], epsilon)), &ingot_op_mul)
             : NULL;
    ingot_tensor *x =
        square && square->inputs[0] == square->inputs[1] ? deviations_of(div->inputs[0]) : NULL;
    return x && deviations_of(square->inputs[0]) == x && x->shape.rank == tensor->shape.rank ? x
                                                                                             : NULL;
}

static bool is_row_of(const ingot_tensor *row, const ingot_tensor *x) {
    return row->shape.rank == 1 && row->shape.dims[0] == ingot_last_dim(x);
}

static ingot_tensor *match_layer_norm(const ingot_node *add) {
    for (size_t i = 0; i < 4; i++) {
        ingot_tensor *bias = add->inputs[1 - i / 2];
        const ingot_node *mul = ingot_source(add->inputs[i / 2], &ingot_op_mul);
        double epsilon = 0;
        ingot_tensor *x = mul ? standardized(mul->inputs[i % 2], &epsilon) : NULL;
        if (x && is_row_of(mul->inputs[1 - i % 2], x) && is_row_of(bias, x)) {
            return ingot_layer_norm(x, mul->inputs[1 - i % 2], bias, epsilon);
        }
    }
    return NULL;
}

static ingot_tensor *recognize(const ingot_rewrite *rewrite, const ingot_node *node) {
    (void)rewrite;
    if (node->outputs[0]->type != INGOT_TYPE_F32) {
        return NULL;
    }
    if (node->op == &ingot_op_add) {
        return match_layer_norm(node);
    }
    return node->op == &ingot_op_mul || node->op == &ingot_op_div ? match_activation(node) : NULL;
}

ingot_status ingot_recognize_expansions(ingot_rewrite *rewrite) {
    return ingot_rebuild(rewrite, recognize);
}
