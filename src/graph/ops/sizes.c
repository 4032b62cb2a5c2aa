/* The ops that turn sizes into data, and data into sizes. */
#include "dtype/dtype.h"
#include "graph/op.h"
#include "ingot/tensor_ops.h"

static ingot_status count_plainly(const ingot_tensor *tensor, size_t *count) {
    if (!ingot_tensor_count(tensor, count) || *count > INGOT_MAX_OPERANDS) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "a list of sizes needs a fixed length of at most %d, and this one is %s",
                          INGOT_MAX_OPERANDS,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text);
    }
    return INGOT_OK;
}

static ingot_status infer_sizes(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    int64_t type = ingot_integer_attribute(node, 0);
    if (type != INGOT_TYPE_I64 && type != INGOT_TYPE_I32 && type != INGOT_TYPE_BOOL) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected the type i64, i32 or bool");
    }
    outputs[0] = (ingot_tensor){.graph = graph,
                                .type = (ingot_type)type,
                                .shape = *node->attributes[1].value.shape,
                                .formulas = ingot_list_attribute(node, 2)};
    size_t count;
    INGOT_TRY(count_plainly(outputs, &count));
    return ingot_expect_count(&node->attributes[2], count);
}

static ingot_status evaluate_sizes(const ingot_node *node, const ingot_value *inputs,
                                   const ingot_value *outputs) {
    (void)inputs;
    for (size_t i = 0; i < outputs->count; i++) {
        ingot_set_integer(
            outputs, i, (int64_t)ingot_dim_value(outputs->sizes, ingot_list_attribute(node, 2)[i]));
    }
    return INGOT_OK;
}

const ingot_op ingot_op_sizes = {
    .name = "sizes",
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(INTEGER, "type"), INGOT_ATTRIBUTE(SHAPE, "shape"),
                   INGOT_ATTRIBUTE(SIZES, "values")},
    .infer = infer_sizes,
    .evaluate = evaluate_sizes,
};

ingot_tensor *ingot_sizes(ingot_graph *graph, ingot_type type, ingot_shape shape,
                          const ingot_dim *values) {
    ingot_tensor *sizes = NULL;
    size_t count = 0;
    if (ingot_graph_record(graph, ingot_graph_check_shape(graph, &shape)) == INGOT_OK &&
        ingot_graph_record(graph, count_plainly(&(ingot_tensor){.graph = graph, .shape = shape},
                                                &count)) == INGOT_OK) {
        const ingot_attribute attributes[] = {
            {.value.integer = type}, {.value.shape = &shape}, {.value.integers = {values, count}}};
        ingot_op_emit(graph, &ingot_op_sizes, NULL, 0, attributes, &sizes, 1);
    }
    return sizes;
}

static ingot_status infer_measure(ingot_graph *graph, const ingot_node *node,
                                  ingot_tensor *outputs) {
    const ingot_tensor *x = node->inputs[0];
    size_t count;
    INGOT_TRY(ingot_expect_types(x, "sizes", INGOT_INTEGERS));
    INGOT_TRY(count_plainly(x, &count));
    ingot_dim *symbols = ingot_arena_alloc(&graph->arena, count, sizeof *symbols);
    for (size_t i = 0; symbols && i < count; i++) {
        const char *name = ingot_arena_format(&graph->arena, "%s[%zu]", x->name, i);
        INGOT_TRY(name ? ingot_dims_measured(&graph->dims, name, &symbols[i])
                       : ingot_fail_memory());
    }
    outputs[0] = (ingot_tensor){.type = INGOT_TYPE_I64, .shape = x->shape, .formulas = symbols};
    return symbols ? INGOT_OK : ingot_fail_memory();
}

static ingot_status read_symbols(const ingot_node *node, const ingot_value *inputs,
                                 int64_t *symbols) {
    (void)node;
    for (size_t i = 0; i < inputs->count; i++) {
        symbols[i] = ingot_dim_saturate(ingot_integer_at(inputs, i));
    }
    return INGOT_OK;
}

static ingot_status evaluate_measure(const ingot_node *node, const ingot_value *inputs,
                                     const ingot_value *outputs) {
    return read_symbols(node, inputs, outputs->data);
}

const ingot_op ingot_op_measure = {
    "measure", 1, 1, .infer = infer_measure, .measure = read_symbols, .evaluate = evaluate_measure,
};

ingot_status ingot_measure(ingot_tensor *x, ingot_dim *values) {
    if (!x) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the sizes are no tensor");
    }
    bool is_constant = x->kind == INGOT_TENSOR_CONSTANT && ingot_type_is_integer(x->type);
    const ingot_tensor *known =
        is_constant || x->formulas ? x : ingot_op_apply(&ingot_op_measure, &x, NULL);
    for (size_t i = 0; known && i < ingot_tensor_elements(known, NULL); i++) {
        values[i] =
            is_constant ? ingot_dim_saturate(ingot_constant_integer(x, i)) : known->formulas[i];
    }
    return ingot_graph_status(x->graph);
}

static ingot_status infer_iota(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    (void)graph;
    INGOT_TRY(ingot_expect_count(&node->attributes[0], 1));
    outputs[0].type = INGOT_TYPE_I64;
    outputs[0].shape = INGOT_SHAPE(ingot_list_attribute(node, 0)[0]);
    return INGOT_OK;
}

static ingot_status evaluate_iota(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    (void)node;
    (void)inputs;
    for (size_t i = 0; i < outputs->count; i++) {
        ((int64_t *)outputs->data)[i] = (int64_t)i;
    }
    return INGOT_OK;
}

const ingot_op ingot_op_iota = {
    .name = "iota",
    .outputs = 1,
    .attributes = {INGOT_ATTRIBUTE(SIZES, "count")},
    .infer = infer_iota,
    .evaluate = evaluate_iota,
};

ingot_tensor *ingot_iota(ingot_graph *graph, ingot_dim count) {
    ingot_tensor *numbers;
    ingot_op_emit(graph, &ingot_op_iota, NULL, 0, &(ingot_attribute){.value.integers = {&count, 1}},
                  &numbers, 1);
    return numbers;
}
