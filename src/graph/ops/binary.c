/* The ops of two or three operands, element by element. */
#include "graph/ops/binary.h"

#include "dtype/dtype.h"
#include "ingot/tensor_ops.h"

#include <math.h>

#define OPERATION(op) OPERATION_##op,
typedef enum operation {
    INGOT_BINARY_OPS(OPERATION)
} operation;

static operation operation_of(const ingot_op *op) {
    return *(const operation *)op->details;
}

ingot_number ingot_number_at(const ingot_value *value, size_t index) {
    return ingot_type_is_integer(value->type)
               ? (ingot_number){.integer = ingot_integer_at(value, index)}
               : (ingot_number){.real = ingot_real_at(value, index)};
}

void ingot_set_number(const ingot_value *value, size_t index, ingot_number number) {
    if (ingot_type_is_integer(value->type)) {
        ingot_set_integer(value, index, number.integer);
    } else {
        ingot_set_real(value, index, number.real);
    }
}

ingot_number ingot_number_from(ingot_type type, int64_t whole) {
    return ingot_type_is_integer(type) ? (ingot_number){.integer = whole}
                                       : (ingot_number){.real = (double)whole};
}

static bool is_below(bool is_unsigned, int64_t a, int64_t b) {
    return is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
}

bool ingot_precedes(ingot_type type, ingot_number a, ingot_number b) {
    return ingot_type_is_integer(type) ? is_below(type == INGOT_TYPE_U64, a.integer, b.integer)
                                       : a.real < b.real || (isnan(b.real) && !isnan(a.real));
}

static uint64_t whole_power(uint64_t base, int64_t exponent) {
    if (exponent < 0) { /* the fraction is dropped */
        return base == 1 || base == UINT64_MAX ? (exponent % 2 ? base : 1) : 0;
    }
    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2, base *= base) {
        power *= exponent % 2 ? base : 1;
    }
    return power;
}

/* Neither zero nor the one quotient that overflows may trap. */
static uint64_t divide(operation which, bool is_unsigned, int64_t a, int64_t b) {
    if (b == 0 || (b == -1 && !is_unsigned)) {
        return which == OPERATION_div ? (uint64_t)a * (uint64_t)b : 0;
    }
    if (is_unsigned) {
        return which == OPERATION_div ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b;
    }
    bool takes_other_sign = which == OPERATION_mod && a % b != 0 && (a < 0) != (b < 0);
    return (uint64_t)(which == OPERATION_div ? a / b : a % b + (takes_other_sign ? b : 0));
}

static uint64_t combine_integers(operation which, bool is_unsigned, int64_t a, int64_t b) {
    uint64_t left = (uint64_t)a;
    uint64_t right = (uint64_t)b;
    switch (which) {
    case OPERATION_add:
        return left + right;
    case OPERATION_sub:
        return left - right;
    case OPERATION_mul:
        return left * right;
    case OPERATION_pow:
        return whole_power(left, b);
    case OPERATION_minimum:
        return is_below(is_unsigned, a, b) ? left : right;
    case OPERATION_maximum:
        return is_below(is_unsigned, a, b) ? right : left;
    case OPERATION_bit_and:
        return left & right;
    case OPERATION_bit_or:
        return left | right;
    case OPERATION_bit_xor:
        return left ^ right;
    case OPERATION_shift_left:
        return right < 64 ? left << right : 0;
    case OPERATION_shift_right:
        return right < 64 ? left >> right : 0;
    case OPERATION_equal:
        return a == b;
    case OPERATION_less:
        return is_below(is_unsigned, a, b);
    case OPERATION_less_equal:
        return !is_below(is_unsigned, b, a);
    default:
        return divide(which, is_unsigned, a, b);
    }
}

static double combine_reals(operation which, double a, double b) {
    switch (which) {
    case OPERATION_add:
        return a + b;
    case OPERATION_sub:
        return a - b;
    case OPERATION_mul:
        return a * b;
    case OPERATION_div:
        return a / b;
    case OPERATION_pow:
        return pow(a, b);
    case OPERATION_mod:
        return a - floor(a / b) * b;
    case OPERATION_fmod:
        return fmod(a, b);
    case OPERATION_minimum:
        return a < b || isnan(a) ? a : b;
    default:
        return a > b || isnan(a) ? a : b;
    }
}

static bool compares(operation which) {
    return which >= OPERATION_equal;
}

ingot_number ingot_combine(const ingot_op *op, ingot_type type, ingot_number a, ingot_number b) {
    operation which = operation_of(op);
    if (ingot_type_is_integer(type)) {
        uint64_t bits = combine_integers(which, type == INGOT_TYPE_U64, a.integer, b.integer);
        return (ingot_number){.integer = (int64_t)bits};
    }
    if (compares(which)) {
        return (ingot_number){.integer = (which != OPERATION_equal && a.real < b.real) ||
                                         (which != OPERATION_less && a.real == b.real)};
    }
    return (ingot_number){.real = combine_reals(which, a.real, b.real)};
}

static ingot_status infer(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    operation which = operation_of(node->op);
    ingot_type type = ingot_operand_type(node->inputs[0]);
    bool on_bits = which >= OPERATION_bit_and && which <= OPERATION_shift_right;
    INGOT_TRY(
        ingot_expect_types(node->inputs[0], "operand", on_bits ? INGOT_INTEGERS : INGOT_NUMBERS));
    INGOT_TRY(ingot_expect_type(node->inputs[1], "operand", type));
    outputs[0].type = compares(which) ? INGOT_TYPE_BOOL : type;
    outputs[0].shape = node->inputs[0]->shape;
    return ingot_broadcast(graph, node, &node->inputs[1]->shape, &outputs[0].shape);
}

static ingot_status evaluate(const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *outputs) {
    ingot_cursor cursor = ingot_cursor_over(outputs, inputs, 2);
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&cursor)) {
        ingot_number a = ingot_number_at(&inputs[0], cursor.at[0]);
        ingot_number b = ingot_number_at(&inputs[1], cursor.at[1]);
        ingot_set_number(outputs, i, ingot_combine(node->op, inputs->type, a, b));
    }
    return INGOT_OK;
}

#define BINARY(op)                                                                                 \
    static const operation op##_operation = OPERATION_##op;                                        \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    2,                                                             \
                                    1,                                                             \
                                    .infer = infer,                                                \
                                    .evaluate = evaluate,                                          \
                                    .details = &op##_operation,                                    \
                                    .is_elementwise = true};                                       \
    ingot_tensor *ingot_##op(ingot_tensor *a, ingot_tensor *b) {                                   \
        return ingot_op_apply(&ingot_op_##op, (ingot_tensor *[]){a, b}, NULL);                     \
    }

INGOT_BINARY_OPS(BINARY)

static ingot_status infer_where(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    outputs[0].type = ingot_operand_type(node->inputs[1]);
    INGOT_TRY(ingot_expect_type(node->inputs[0], "condition", INGOT_TYPE_BOOL));
    INGOT_TRY(ingot_expect_type(node->inputs[2], "operand", outputs[0].type));
    for (size_t i = 0; i < 3; i++) {
        INGOT_TRY(ingot_broadcast(graph, node, &node->inputs[i]->shape, &outputs[0].shape));
    }
    return INGOT_OK;
}

static ingot_status evaluate_where(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    (void)node;
    const uint8_t *conditions = inputs[0].data;
    ingot_cursor cursor = ingot_cursor_over(outputs, inputs, 3);
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&cursor)) {
        size_t chosen = conditions[cursor.at[0]] ? 1 : 2;
        ingot_copy_elements(outputs, i, &inputs[chosen], cursor.at[chosen], 1);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_where = {
    "where", 3, 1, .infer = infer_where, .evaluate = evaluate_where, .is_elementwise = true,
};

ingot_tensor *ingot_where(ingot_tensor *condition, ingot_tensor *a, ingot_tensor *b) {
    return ingot_op_apply(&ingot_op_where, (ingot_tensor *[]){condition, a, b}, NULL);
}
