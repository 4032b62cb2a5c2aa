/* Results that are known before any execution: of constants, and of the sizes of other tensors.
 * The second kind turns an exporter's arithmetic on shapes back into formulas. */
#include "dtype/dtype.h"
#include "graph/formulas.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

enum {
    MAX_FORMULAS = 64,
    MAX_SYMBOLIC_INPUTS = 16
};

static bool has_formula_attribute(const ingot_node *node) {
    bool found = false;
    for (size_t i = 0; i < node->attribute_count; i++) {
        const ingot_attribute *attribute = &node->attributes[i];
        for (size_t k = 0;
             attribute->kind == INGOT_ATTRIBUTE_SIZES && k < attribute->value.integers.count; k++) {
            found |= !ingot_dim_is_number(attribute->value.integers.items[k]);
        }
    }
    return found;
}

static ingot_status evaluate_constants(const ingot_node *node, ingot_arena *temporary,
                                       const ingot_value *output) {
    ingot_value *inputs = ingot_arena_alloc(temporary, node->input_count, sizeof *inputs);
    for (size_t i = 0; inputs && i < node->input_count; i++) {
        inputs[i] = ingot_value_of(node->inputs[i], NULL, NULL);
        inputs[i].data = ingot_arena_alloc(temporary, ingot_value_bytes(&inputs[i]), 1);
        if (!inputs[i].data) {
            return ingot_fail_memory();
        }
        INGOT_TRY(ingot_constant_decode(node->inputs[i], inputs[i].data));
    }
    return inputs ? node->op->evaluate(node, inputs, output) : ingot_fail_memory();
}

static ingot_status fold_constants(ingot_graph *graph, const ingot_node *node,
                                   ingot_tensor **folded) {
    const ingot_tensor *result = node->outputs[0];
    ingot_tensor constant = {.name = result->name,
                             .kind = INGOT_TENSOR_CONSTANT,
                             .type = result->type,
                             .shape = result->shape};
    if (node->op == &ingot_op_reshape && !node->inputs[0]->encoding.scales &&
        !ingot_type_is_blocked(node->inputs[0]->type)) {
        constant = *node->inputs[0];
        constant.shape = result->shape;
        return ingot_graph_new_tensor(graph, &constant, folded);
    }
    ingot_value output = ingot_value_of(result, NULL, NULL);
    constant.bytes = ingot_value_bytes(&output);
    constant.data = output.data = ingot_arena_alloc(&graph->arena, constant.bytes, 1);
    ingot_arena temporary = {0};
    ingot_status status =
        output.data ? evaluate_constants(node, &temporary, &output) : ingot_fail_memory();
    ingot_arena_free(&temporary);
    INGOT_TRY(status);
    return ingot_graph_new_tensor(graph, &constant, folded);
}

/* Gives an I64 value whose elements are numbers or formulas, if the tensor has such a form. */
static bool read_formulas(const ingot_tensor *tensor, ingot_dim room[MAX_FORMULAS],
                          ingot_value *value) {
    size_t count;
    if ((!tensor->formulas && tensor->kind != INGOT_TENSOR_CONSTANT) ||
        !ingot_type_is_integer(tensor->type) || !ingot_tensor_count(tensor, &count) ||
        count > MAX_FORMULAS) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        room[i] = tensor->formulas ? tensor->formulas[i] : ingot_constant_integer(tensor, i);
        if (!tensor->formulas && (room[i] > INT32_MAX || room[i] < INT32_MIN)) {
            return false;
        }
    }
    *value = ingot_value_of(tensor, room, NULL);
    value->type = INGOT_TYPE_I64;
    return true;
}

static bool combine(ingot_graph *graph, const ingot_node *node, const ingot_dim operands[3],
                    ingot_dim *result) {
    const ingot_op *op = node->op;
    ingot_dim a = operands[0];
    ingot_dim b = operands[1];
    bool divisible = ingot_dim_is_natural(&graph->dims, a) && ingot_dim_is_natural(&graph->dims, b);
    if (op == &ingot_op_add || op == &ingot_op_sub) {
        *result = (op == &ingot_op_add ? ingot_dim_add : ingot_dim_sub)(graph, a, b);
    } else if (op == &ingot_op_mul || op == &ingot_op_neg) {
        *result = ingot_dim_mul(graph, a, op == &ingot_op_neg ? -1 : b);
    } else if (op == &ingot_op_div && divisible) {
        *result = ingot_dim_floor_div(graph, a, b);
    } else if (op == &ingot_op_mod && divisible && ingot_dim_is_number(b) && b > 0) {
        *result =
            ingot_dim_sub(graph, a, ingot_dim_mul(graph, ingot_dim_floor_div(graph, a, b), b));
    } else if (op == &ingot_op_minimum || op == &ingot_op_maximum) {
        *result = (op == &ingot_op_minimum ? ingot_dim_min : ingot_dim_max)(graph, a, b);
    } else if (op == &ingot_op_equal) {
        *result = ingot_dim_if_equal(graph, a, b, 1, 0);
    } else if (op == &ingot_op_less) {
        *result = ingot_dim_if_less(graph, a, b, 1, 0);
    } else if (op == &ingot_op_less_equal) {
        *result = ingot_dim_if_less(graph, b, a, 0, 1);
    } else if (op == &ingot_op_where) {
        *result = ingot_dim_if_less(graph, 0, a, b, operands[2]);
    } else if (op == &ingot_op_cast) {
        *result =
            node->outputs[0]->type == INGOT_TYPE_BOOL ? ingot_dim_if_equal(graph, a, 0, 0, 1) : a;
    } else {
        return false;
    }
    return true;
}

static bool compute_formulas(ingot_graph *graph, const ingot_node *node, const ingot_value *inputs,
                             const ingot_value *output) {
    ingot_dim *results = output->data;
    if (node->op->only_moves) {
        bool has_plain_indices = node->op != &ingot_op_take || !node->inputs[1]->formulas;
        return has_plain_indices && node->op->evaluate(node, inputs, output) == INGOT_OK;
    }
    if (node->op == &ingot_op_reduce_product && output->count == 1) {
        results[0] = 1;
        for (size_t i = 0; i < inputs[0].count; i++) {
            results[0] = ingot_dim_mul(graph, results[0], ingot_integer_at(&inputs[0], i));
        }
        return true;
    }
    if (!node->op->is_elementwise) {
        return false;
    }
    ingot_cursor cursor = ingot_cursor_over(output, inputs, node->input_count);
    for (size_t i = 0; i < output->count; i++, ingot_cursor_advance(&cursor)) {
        ingot_dim operands[INGOT_CURSOR_OPERANDS] = {0};
        for (size_t k = 0; k < node->input_count; k++) {
            operands[k] = ingot_integer_at(&inputs[k], cursor.at[k]);
        }
        if (!combine(graph, node, operands, &results[i])) {
            return false;
        }
    }
    return true;
}

static ingot_status fold_formulas(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor **folded) {
    const ingot_tensor *result = node->outputs[0];
    ingot_dim room[MAX_SYMBOLIC_INPUTS + 1][MAX_FORMULAS];
    ingot_value inputs[MAX_SYMBOLIC_INPUTS];
    ingot_value output = ingot_value_of(result, room[MAX_SYMBOLIC_INPUTS], NULL);
    bool known = output.count <= MAX_FORMULAS && node->input_count <= MAX_SYMBOLIC_INPUTS &&
                 (output.type == INGOT_TYPE_I64 || output.type == INGOT_TYPE_I32 ||
                  output.type == INGOT_TYPE_BOOL);
    output.type = INGOT_TYPE_I64;
    for (size_t i = 0; known && i < node->input_count; i++) {
        known = read_formulas(node->inputs[i], room[i], &inputs[i]);
    }
    if (known && compute_formulas(graph, node, inputs, &output)) {
        *folded = ingot_sizes(graph, result->type, result->shape, output.data);
    }
    return ingot_graph_status(graph);
}

ingot_status ingot_fold(ingot_graph *graph, const ingot_node *node, size_t limit,
                        ingot_tensor **folded) {
    size_t count;
    *folded = NULL;
    /* Ops would read a constant of a half type as F32, and a package's op may not be a function. */
    if (node->output_count != 1 || node->op->measure || node->op->takes_any_attributes ||
        !node->op->evaluate || node->outputs[0]->state ||
        ingot_type_is_half(node->outputs[0]->type) || has_formula_attribute(node) ||
        !ingot_tensor_count(node->outputs[0], &count)) {
        return INGOT_OK;
    }
    bool all_constant = true;
    for (size_t i = 0; i < node->input_count; i++) {
        all_constant &= node->inputs[i]->kind == INGOT_TENSOR_CONSTANT;
    }
    if (!all_constant) {
        return fold_formulas(graph, node, folded);
    }
    return count <= limit || node->op == &ingot_op_reshape ? fold_constants(graph, node, folded)
                                                           : INGOT_OK;
}
