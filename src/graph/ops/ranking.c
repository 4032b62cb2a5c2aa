/* The ops that pick elements by their order. */
#include "graph/ops/ranking.h"

#include "graph/formulas.h"
#include "graph/ops/binary.h"
#include "ingot/tensor_ops.h"

/* Positive if the element at index `a` ranks before that at `b`, and zero if they are equal. */
static int compare(const ingot_ranking *ranking, size_t a, size_t b) {
    const ingot_value *values = ranking->values;
    ingot_number left = ingot_number_at(values, ranking->first + a * ranking->stride);
    ingot_number right = ingot_number_at(values, ranking->first + b * ranking->stride);
    int larger =
        ingot_precedes(values->type, right, left) - ingot_precedes(values->type, left, right);
    return ranking->largest_first ? larger : -larger;
}

static bool comes_before(const ingot_ranking *ranking, int64_t a, int64_t b) {
    int order = compare(ranking, (size_t)a, (size_t)b);
    return order > 0 || (order == 0 && a < b);
}

static void sift_down(ingot_ranking *ranking, size_t place) {
    int64_t *heap = ranking->heap;
    int64_t sinking = heap[place];
    for (size_t child = 2 * place + 1; child < ranking->count; child = 2 * place + 1) {
        child += child + 1 < ranking->count && comes_before(ranking, heap[child + 1], heap[child]);
        if (!comes_before(ranking, heap[child], sinking)) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = sinking;
}

void ingot_ranking_start(ingot_ranking *ranking) {
    for (size_t place = ranking->count / 2; place-- > 0;) {
        sift_down(ranking, place);
    }
}

size_t ingot_ranking_next(ingot_ranking *ranking) {
    size_t best = (size_t)ranking->heap[0];
    ranking->heap[0] = ranking->heap[--ranking->count];
    sift_down(ranking, 0);
    return best;
}

/* Both ops have the axis as their first attribute, and `largest` as their second. */
static ingot_status infer_picks(ingot_graph *graph, const ingot_node *node, ingot_dim count,
                                ingot_tensor *indices) {
    const ingot_tensor *x = node->inputs[0];
    int64_t axis = ingot_integer_attribute(node, 0);
    INGOT_TRY(ingot_expect_axis(x, axis));
    INGOT_TRY(ingot_expect_types(x, "input", INGOT_NUMBERS));
    indices->type = INGOT_TYPE_I64;
    indices->shape = x->shape;
    indices->shape.dims[axis] = count;
    ingot_dim available = ingot_dim_min(graph, count, x->shape.dims[axis]);
    return ingot_expect_equal(graph, node, count, available,
                              "the axis must have as many elements as are picked");
}

static ingot_status infer_extreme(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    return infer_picks(graph, node, 1, outputs);
}

static ingot_status evaluate_extreme(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    ingot_lines lines = ingot_lines_along(inputs, (size_t)ingot_integer_attribute(node, 0));
    int margin = ingot_integer_attribute(node, 2) ? 0 : 1;
    for (size_t line = 0; line < outputs->count; line++) {
        ingot_ranking ranking = {inputs, ingot_line_start(lines, line), lines.inner,
                                 .largest_first = ingot_integer_attribute(node, 1)};
        size_t best = 0;
        for (size_t i = 1; i < lines.length; i++) {
            best = compare(&ranking, i, best) >= margin ? i : best;
        }
        ingot_set_integer(outputs, line, (int64_t)best);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_arg_extreme = {
    .name = "arg_extreme",
    .inputs = 1,
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis"), INGOT_ATTRIBUTE(INTEGER, "largest"),
                   INGOT_ATTRIBUTE(INTEGER, "last")},
    .infer = infer_extreme,
    .evaluate = evaluate_extreme,
};

ingot_tensor *ingot_arg_extreme(ingot_tensor *x, int64_t axis, bool largest, bool last) {
    const ingot_attribute attributes[] = {
        {.value.integer = axis}, {.value.integer = largest}, {.value.integer = last}};
    return ingot_op_apply(&ingot_op_arg_extreme, &x, attributes);
}

static ingot_status infer_top_k(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    INGOT_TRY(ingot_expect_count(&node->attributes[2], 1));
    INGOT_TRY(infer_picks(graph, node, ingot_list_attribute(node, 2)[0], &outputs[1]));
    outputs[0].type = ingot_operand_type(x);
    outputs[0].shape = outputs[1].shape;
    outputs[2].type = INGOT_TYPE_I64;
    outputs[2].shape = INGOT_SHAPE(x->shape.dims[ingot_integer_attribute(node, 0)]);
    return INGOT_OK;
}

static ingot_status evaluate_top_k(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    size_t axis = (size_t)ingot_integer_attribute(node, 0);
    ingot_lines lines = ingot_lines_along(inputs, axis);
    ingot_lines picks = ingot_lines_along(outputs, axis);
    for (size_t line = 0; picks.length > 0 && line < lines.outer * lines.inner; line++) {
        ingot_ranking ranking = {inputs,          ingot_line_start(lines, line),
                                 lines.inner,     ingot_integer_attribute(node, 1),
                                 outputs[2].data, lines.length};
        for (size_t i = 0; i < lines.length; i++) {
            ranking.heap[i] = (int64_t)i;
        }
        ingot_ranking_start(&ranking);
        for (size_t i = 0; i < picks.length; i++) {
            size_t index = ingot_ranking_next(&ranking);
            size_t place = ingot_line_start(picks, line) + i * picks.inner;
            ingot_copy_elements(&outputs[0], place, inputs, ranking.first + index * lines.inner, 1);
            ingot_set_integer(&outputs[1], place, (int64_t)index);
        }
    }
    return INGOT_OK;
}

const ingot_op ingot_op_top_k = {
    .name = "top_k",
    .inputs = 1,
    .outputs = 3,
    .workspaces = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "axis"), INGOT_ATTRIBUTE(INTEGER, "largest"),
                   INGOT_ATTRIBUTE(SIZES, "count")},
    .infer = infer_top_k,
    .evaluate = evaluate_top_k,
};

ingot_tensor *ingot_top_k(ingot_tensor *x, int64_t axis, ingot_dim count, bool largest,
                          ingot_tensor **indices) {
    const ingot_attribute attributes[] = {
        {.value.integer = axis}, {.value.integer = largest}, {.value.integers = {&count, 1}}};
    ingot_tensor *outputs[3];
    ingot_op_emit(ingot_graph_of(&x, 1), &ingot_op_top_k, &x, 1, attributes, outputs, 3);
    if (indices) {
        *indices = outputs[1];
    }
    return outputs[0];
}
