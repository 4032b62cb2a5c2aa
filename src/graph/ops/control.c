/* Branches and loops. Their work is done while they measure, since it decides their outputs'
 * shapes; evaluating only copies the results. */
#include "graph/op.h"
#include "graph/subgraph.h"
#include "ingot/tensor_ops.h"

#include <string.h>

ingot_status ingot_subgraph_claim(ingot_graph *parent, ingot_graph *graph) {
    ingot_subgraph *subgraph = graph->as_subgraph;
    if (!subgraph || subgraph->parent != parent || graph->is_sealed) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is no unused subgraph of this graph",
                          graph->name);
    }
    INGOT_TRY_WITHIN(ingot_graph_status(graph), "subgraph '%s'", graph->name);
    ingot_arena *arena = &graph->arena;
    subgraph->arguments = ingot_arena_alloc(arena, graph->inputs.count, sizeof(ingot_value));
    subgraph->results = ingot_arena_alloc(arena, graph->outputs.count, sizeof(ingot_value));
    subgraph->kept = ingot_arena_alloc(arena, graph->outputs.count, sizeof(ingot_buffer));
    graph->is_sealed = subgraph->arguments && subgraph->results && subgraph->kept;
    return graph->is_sealed ? INGOT_OK : ingot_fail_memory();
}

static ingot_status expect_alike(const ingot_tensor *tensor, const ingot_tensor *model) {
    INGOT_TRY(ingot_expect_type(tensor, "value", model->type));
    return ingot_expect_rank(tensor, "value", model->shape.rank, model->shape.rank);
}

static ingot_status expect_single(const ingot_tensor *tensor, const char *role, ingot_type type) {
    size_t count;
    if (!ingot_tensor_count(tensor, &count) || count != 1) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s '%s': expected one element, found %s", role,
                          tensor->name,
                          ingot_shape_format(&tensor->graph->dims, &tensor->shape).text);
    }
    return ingot_expect_type(tensor, role, type);
}

static ingot_status expect_arguments(const ingot_graph *callee, ingot_tensor *const *inputs) {
    for (size_t i = 0; i < callee->inputs.count; i++) {
        INGOT_TRY(expect_alike(inputs[i], callee->inputs.items[i]));
    }
    return INGOT_OK;
}

/* A size stays a number if both shapes have that number. Every other one is measured. */
static ingot_status infer_result(ingot_graph *graph, const ingot_node *node, const ingot_tensor *a,
                                 const ingot_tensor *b, ingot_tensor *output) {
    ingot_shape *shape = &output->shape;
    INGOT_TRY(expect_alike(b, a));
    output->type = a->type;
    if (shape->rank + a->shape.rank > INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "the result's rank would exceed %d", INGOT_MAX_RANK);
    }
    for (size_t axis = 0; axis < a->shape.rank; axis++) {
        ingot_dim *size = &shape->dims[shape->rank++];
        *size = a->shape.dims[axis];
        if (!ingot_dim_is_number(*size) || *size != b->shape.dims[axis]) {
            INGOT_TRY(ingot_dims_measured(&graph->dims, node->info.name, size));
        }
    }
    return INGOT_OK;
}

/* Sets the symbols of one output, whose shape this is. */
static void report_shape(const ingot_node *node, size_t output, const size_t *shape,
                         int64_t *symbols) {
    const ingot_shape *declared = &node->outputs[output]->shape;
    for (size_t axis = 0; axis < declared->rank; axis++) {
        if (!ingot_dim_is_number(declared->dims[axis])) {
            symbols[ingot_dim_index(declared->dims[axis]) - node->first_measured] =
                (int64_t)shape[axis];
        }
    }
}

static ingot_status run(ingot_graph *graph) {
    INGOT_TRY_WITHIN(graph->as_subgraph->run(graph), "subgraph '%s'", graph->name);
    return INGOT_OK;
}

/* ---- if ---- */

static ingot_status infer_if(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_graph *then = node->attributes[0].value.graph;
    const ingot_graph *otherwise = node->attributes[1].value.graph;
    if (node->input_count != 1 + then->inputs.count + otherwise->inputs.count ||
        node->output_count != then->outputs.count ||
        node->output_count != otherwise->outputs.count) {
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "its inputs and outputs are not those of its branches");
    }
    INGOT_TRY(expect_single(node->inputs[0], "condition", INGOT_TYPE_BOOL));
    INGOT_TRY(expect_arguments(then, node->inputs + 1));
    INGOT_TRY(expect_arguments(otherwise, node->inputs + 1 + then->inputs.count));
    for (size_t i = 0; i < node->output_count; i++) {
        INGOT_TRY_WITHIN(infer_result(graph, node, then->outputs.items[i],
                                      otherwise->outputs.items[i], &outputs[i]),
                         "the branches differ");
    }
    return INGOT_OK;
}

static ingot_graph *chosen_branch(const ingot_node *node, const ingot_value *inputs) {
    return node->attributes[ingot_integer_at(inputs, 0) ? 0 : 1].value.graph;
}

static ingot_status run_branch(const ingot_node *node, const ingot_value *inputs,
                               int64_t *symbols) {
    ingot_graph *branch = chosen_branch(node, inputs);
    const ingot_graph *then = node->attributes[0].value.graph;
    memcpy(branch->as_subgraph->arguments, inputs + 1 + (branch == then ? 0 : then->inputs.count),
           branch->inputs.count * sizeof *inputs);
    INGOT_TRY(run(branch));
    for (size_t i = 0; i < node->output_count; i++) {
        report_shape(node, i, branch->as_subgraph->results[i].shape, symbols);
    }
    return INGOT_OK;
}

static ingot_status evaluate_if(const ingot_node *node, const ingot_value *inputs,
                                const ingot_value *outputs) {
    const ingot_value *results = chosen_branch(node, inputs)->as_subgraph->results;
    for (size_t i = 0; i < node->output_count; i++) {
        ingot_copy_elements(&outputs[i], 0, &results[i], 0, outputs[i].count);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_if = {
    .name = "if",
    .inputs = INGOT_ANY_COUNT,
    .outputs = INGOT_ANY_COUNT,
    .attributes = {INGOT_ATTRIBUTE(GRAPH, "then"), INGOT_ATTRIBUTE(GRAPH, "otherwise")},
    .infer = infer_if,
    .measure = run_branch,
    .evaluate = evaluate_if,
};

static ingot_status emit(const ingot_op *op, const ingot_attribute *attributes,
                         ingot_tensor *const *inputs, size_t input_count, ingot_tensor **outputs,
                         size_t output_count) {
    ingot_graph *graph = ingot_graph_of(inputs, input_count);
    ingot_op_emit(graph, op, inputs, input_count, attributes, outputs, output_count);
    return graph ? ingot_graph_check_open(graph)
                 : ingot_fail(INGOT_BAD_ARGUMENT, "the inputs are no tensors");
}

ingot_status ingot_if(ingot_graph *then, ingot_graph *otherwise, ingot_tensor *const *inputs,
                      size_t input_count, ingot_tensor **outputs, size_t output_count) {
    const ingot_attribute attributes[] = {{.value.graph = then}, {.value.graph = otherwise}};
    return emit(&ingot_op_if, attributes, inputs, input_count, outputs, output_count);
}

/* ---- loop ---- */

enum {
    ITERATION,
    CONDITION,
    FIRST_CARRIED
};

static ingot_status infer_loop(ingot_graph *graph, const ingot_node *node, ingot_tensor *outputs) {
    const ingot_graph *body = node->attributes[0].value.graph;
    size_t carried = (size_t)ingot_integer_attribute(node, 1);
    if (carried > node->output_count || node->input_count < FIRST_CARRIED + carried ||
        node->input_count != body->inputs.count || node->output_count + 1 != body->outputs.count) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "its inputs and outputs are not those of its body");
    }
    INGOT_TRY(expect_single(node->inputs[ITERATION], "limit", INGOT_TYPE_I64));
    INGOT_TRY(expect_single(node->inputs[CONDITION], "condition", INGOT_TYPE_BOOL));
    INGOT_TRY(expect_single(body->outputs.items[0], "condition", INGOT_TYPE_BOOL));
    INGOT_TRY(expect_arguments(body, node->inputs));
    for (size_t i = 0; i < node->output_count; i++) {
        const ingot_tensor *result = body->outputs.items[1 + i];
        if (i >= carried) {
            outputs[i].shape.rank = 1;
            INGOT_TRY(
                ingot_dims_measured(&graph->dims, node->info.name, &outputs[i].shape.dims[0]));
        }
        INGOT_TRY(infer_result(graph, node, result,
                               i < carried ? node->inputs[FIRST_CARRIED + i] : result,
                               &outputs[i]));
    }
    return INGOT_OK;
}

/* A carried value replaces the one before, and any other result is put after it. */
static ingot_status keep_results(const ingot_node *node, ingot_subgraph *body, size_t iteration) {
    size_t carried = (size_t)ingot_integer_attribute(node, 1);
    for (size_t i = 0; i < node->output_count; i++) {
        const ingot_value *result = &body->results[1 + i];
        ingot_buffer *kept = &body->kept[1 + i];
        size_t bytes = ingot_value_bytes(result);
        kept->size = i < carried ? 0 : kept->size;
        if (i >= carried && kept->size != iteration * bytes) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "result %zu changes its size in iteration %zu", i,
                              iteration);
        }
        INGOT_TRY(ingot_buffer_append(kept, result->data, bytes));
        if (i < carried) {
            body->arguments[FIRST_CARRIED + i] = *result;
            body->arguments[FIRST_CARRIED + i].data = kept->data;
        }
    }
    return INGOT_OK;
}

static ingot_status run_loop(const ingot_node *node, const ingot_value *inputs, int64_t *symbols) {
    ingot_graph *graph = node->attributes[0].value.graph;
    ingot_subgraph *body = graph->as_subgraph;
    size_t carried = (size_t)ingot_integer_attribute(node, 1);
    int64_t iteration = 0;
    uint8_t goes_on = (uint8_t)ingot_integer_at(&inputs[CONDITION], 0);
    memcpy(body->arguments, inputs, node->input_count * sizeof *inputs);
    body->arguments[ITERATION].data = &iteration;
    body->arguments[CONDITION].data = &goes_on;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        body->kept[i].size = 0;
        body->results[i] = (ingot_value){0};
    }
    for (; goes_on && iteration < ingot_integer_at(&inputs[ITERATION], 0); iteration++) {
        INGOT_TRY(run(graph));
        INGOT_TRY(keep_results(node, body, (size_t)iteration));
        goes_on = (uint8_t)ingot_integer_at(&body->results[0], 0);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        size_t stacked[1 + INGOT_MAX_RANK] = {(size_t)iteration};
        memcpy(stacked + 1, body->results[1 + i].shape, sizeof body->results->shape);
        report_shape(node, i, i < carried ? body->arguments[FIRST_CARRIED + i].shape : stacked,
                     symbols);
    }
    return INGOT_OK;
}

static ingot_status evaluate_loop(const ingot_node *node, const ingot_value *inputs,
                                  const ingot_value *outputs) {
    (void)inputs;
    const ingot_subgraph *body = node->attributes[0].value.graph->as_subgraph;
    for (size_t i = 0; i < node->output_count; i++) {
        bool is_carried = i < (size_t)ingot_integer_attribute(node, 1);
        ingot_value kept = {.data = is_carried ? body->arguments[FIRST_CARRIED + i].data
                                               : body->kept[1 + i].data};
        ingot_copy_elements(&outputs[i], 0, &kept, 0, outputs[i].count);
    }
    return INGOT_OK;
}

const ingot_op ingot_op_loop = {
    .name = "loop",
    .inputs = INGOT_ANY_COUNT,
    .outputs = INGOT_ANY_COUNT,
    .attributes = {INGOT_ATTRIBUTE(GRAPH, "body"), INGOT_ATTRIBUTE(INTEGER, "carried")},
    .infer = infer_loop,
    .measure = run_loop,
    .evaluate = evaluate_loop,
};

ingot_status ingot_loop(ingot_graph *body, size_t carried, ingot_tensor *const *inputs,
                        size_t input_count, ingot_tensor **outputs, size_t output_count) {
    const ingot_attribute attributes[] = {{.value.graph = body},
                                          {.value.integer = (int64_t)carried}};
    return emit(&ingot_op_loop, attributes, inputs, input_count, outputs, output_count);
}
