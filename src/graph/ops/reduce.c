/* The ops that combine the elements along some axes. */
#include "dtype/dtype.h"
#include "graph/ops/binary.h"
#include "ingot/tensor_ops.h"

#include <math.h>

static ingot_status infer_reduce(ingot_graph *graph, const ingot_node *node,
                                 ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = *node->attributes[0].value.shape;
    ingot_shape joint = x->shape;
    INGOT_TRY(ingot_expect_types(x, "input", INGOT_NUMBERS));
    INGOT_TRY(ingot_expect_rank(x, "input", outputs[0].shape.rank, outputs[0].shape.rank));
    INGOT_TRY(ingot_broadcast(graph, node, &outputs[0].shape, &joint));
    return ingot_expect_shape(node, x, "input", outputs[0].type, joint);
}

ingot_number ingot_identity_of(const ingot_op *step, ingot_type type) {
    if (step == &ingot_op_add || step == &ingot_op_mul) {
        return ingot_number_from(type, step == &ingot_op_mul);
    }
    bool wants_largest = step == &ingot_op_minimum;
    if (!ingot_type_is_integer(type)) {
        return (ingot_number){.real = wants_largest ? INFINITY : -INFINITY};
    }
    bool is_signed = type == INGOT_TYPE_I8 || type == INGOT_TYPE_I16 || type == INGOT_TYPE_I32 ||
                     type == INGOT_TYPE_I64;
    uint64_t largest =
        type == INGOT_TYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * ingot_type_size(type) + is_signed);
    return (ingot_number){.integer = (int64_t)(wants_largest ? largest : is_signed ? ~largest : 0)};
}

static ingot_status evaluate_reduce(const ingot_node *node, const ingot_value *inputs,
                                    const ingot_value *outputs) {
    const ingot_op *step = node->op->details;
    ingot_cursor kept = ingot_cursor_over(outputs, inputs, 1);
    ingot_cursor reduced = ingot_cursor_over(inputs, inputs, 1);
    size_t count = 1;
    for (size_t axis = 0; axis < inputs->rank; axis++) {
        reduced.shape[axis] = outputs->shape[axis] == 1 ? inputs->shape[axis] : 1;
        count *= reduced.shape[axis];
    }
    for (size_t i = 0; i < outputs->count; i++, ingot_cursor_advance(&kept)) {
        ingot_number total = ingot_identity_of(step, inputs->type);
        for (size_t k = 0; k < count; k++, ingot_cursor_advance(&reduced)) {
            total = ingot_combine(step, inputs->type, total,
                                  ingot_number_at(inputs, kept.at[0] + reduced.at[0]));
        }
        if (node->op == &ingot_op_reduce_mean) {
            total = ingot_combine(&ingot_op_div, inputs->type, total,
                                  ingot_number_from(inputs->type, (int64_t)count));
        }
        ingot_set_number(outputs, i, total);
    }
    return INGOT_OK;
}

#define REDUCTION(op, step)                                                                        \
    const ingot_op ingot_op_##op = {#op,                                                           \
                                    1,                                                             \
                                    1,                                                             \
                                    .attributes = {INGOT_ATTRIBUTE(SHAPE, "shape")},               \
                                    .infer = infer_reduce,                                         \
                                    .evaluate = evaluate_reduce,                                   \
                                    .details = &ingot_op_##step};                                  \
    ingot_tensor *ingot_##op(ingot_tensor *x, ingot_shape shape) {                                 \
        return ingot_op_apply(&ingot_op_##op, &x, &(ingot_attribute){.value.shape = &shape});      \
    }

REDUCTION(reduce_sum, add)
REDUCTION(reduce_mean, add)
REDUCTION(reduce_product, mul)
REDUCTION(reduce_min, minimum)
REDUCTION(reduce_max, maximum)

static ingot_status infer_accumulate(ingot_graph *graph, const ingot_node *node,
                                     ingot_tensor *outputs) {
    (void)graph;
    const ingot_tensor *x = node->inputs[0];
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = x->shape;
    INGOT_TRY(ingot_expect_axis(x, ingot_integer_attribute(node, 0)));
    return ingot_expect_types(x, "input", INGOT_NUMBERS);
}

static ingot_status evaluate_accumulate(const ingot_node *node, const ingot_value *inputs,
                                        const ingot_value *outputs) {
    ingot_lines lines = ingot_lines_along(inputs, (size_t)ingot_integer_attribute(node, 0));
    const ingot_op *step = ingot_integer_attribute(node, 1) ? &ingot_op_mul : &ingot_op_add;
    bool exclusive = ingot_integer_attribute(node, 2);
    bool reverse = ingot_integer_attribute(node, 3);
    for (size_t line = 0; lines.length > 0 && line < lines.outer * lines.inner; line++) {
        ingot_number total = ingot_identity_of(step, inputs->type);
        for (size_t i = 0; i < lines.length; i++) {
            size_t at =
                ingot_line_start(lines, line) + (reverse ? lines.length - 1 - i : i) * lines.inner;
            ingot_number next =
                ingot_combine(step, inputs->type, total, ingot_number_at(inputs, at));
            ingot_set_number(outputs, at, exclusive ? total : next);
            total = next;
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_accumulate = {
    .name = "accumulate",
    .inputs = 1,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis"), INGOT_ATTRIBUTE(INTEGER, "multiply"),
                   INGOT_ATTRIBUTE(INTEGER, "exclusive"), INGOT_ATTRIBUTE(INTEGER, "reverse")},
    .infer = infer_accumulate,
    .evaluate = evaluate_accumulate,
};

ingot_tensor *ingot_accumulate(ingot_tensor *x, int64_t axis, bool multiply, bool exclusive,
                               bool reverse) {
    const ingot_attribute attributes[] = {{.value.integer = axis},
                                          {.value.integer = multiply},
                                          {.value.integer = exclusive},
                                          {.value.integer = reverse}};
    return ingot_op_apply(&ingot_op_accumulate, &x, attributes);
}
