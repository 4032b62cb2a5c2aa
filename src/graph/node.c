/* Adding a node: finding its op, checking it, and making its outputs. */
#include "base/config.h"
#include "graph/op.h"

#include <string.h>

static ingot_status find_op(const char *name, const ingot_op **op) {
#define ADDRESS(op) &ingot_op_##op,
    static const ingot_op *const ops[] = {INGOT_OPS(ADDRESS)};
    for (size_t i = 0; name && i < INGOT_COUNT(ops); i++) {
        if (ops[i]->infer && strcmp(ops[i]->name, name) == 0) {
            *op = ops[i];
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "there is no op '%s'", name ? name : "");
}

static ingot_status take_inputs(const ingot_graph *graph, const ingot_node_desc *desc,
                                ingot_node *node) {
    if (desc->input_count != node->op->inputs) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %zu inputs, found %zu", node->op->inputs,
                          desc->input_count);
    }
    for (size_t i = 0; i < desc->input_count; i++) {
        ingot_tensor *input = desc->inputs[i];
        if (!input || input->graph != graph) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "input %zu is no tensor of this graph", i);
        }
        if (input->state && input->state->latest != input) {
            return ingot_fail(INGOT_BAD_ARGUMENT,
                              "this version of the state '%s' has been overwritten",
                              input->state->name);
        }
        if (i < node->op->states && !input->state) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is written, so it must be a state",
                              input->name);
        }
        node->inputs[i] = input;
    }
    return INGOT_OK;
}

static bool supplies(const ingot_attribute *given, const ingot_attribute *wanted) {
    return given->name && strcmp(given->name, wanted->name) == 0 && given->kind == wanted->kind &&
           (given->kind != INGOT_ATTRIBUTE_SHAPE || given->value.shape);
}

static ingot_status take_attribute(ingot_graph *graph, const ingot_node_desc *desc,
                                   ingot_attribute *wanted) {
    for (size_t i = 0; i < desc->attribute_count; i++) {
        const ingot_attribute *given = &desc->attributes[i];
        if (!supplies(given, wanted)) {
            continue;
        }
        wanted->value = given->value;
        if (given->kind != INGOT_ATTRIBUTE_SHAPE) {
            return INGOT_OK;
        }
        INGOT_TRY(ingot_graph_check_shape(graph, given->value.shape));
        wanted->value.shape =
            ingot_arena_copy(&graph->arena, given->value.shape, 1, sizeof(ingot_shape));
        return wanted->value.shape ? INGOT_OK : ingot_fail_memory();
    }
    static const char *const kinds[] = {"", "integer", "real", "shape"};
    return ingot_fail(INGOT_BAD_ARGUMENT, "the %s attribute '%s' is missing", kinds[wanted->kind],
                      wanted->name);
}

static ingot_status take_attributes(ingot_graph *graph, const ingot_node_desc *desc,
                                    ingot_node *node) {
    size_t count = 0;
    for (; count < INGOT_MAX_NODE_ATTRIBUTES && node->op->attributes[count].name; count++) {
        node->attributes[count] = node->op->attributes[count];
        INGOT_TRY(take_attribute(graph, desc, &node->attributes[count]));
    }
    if (desc->attribute_count != count) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %zu attributes, found %zu", count,
                          desc->attribute_count);
    }
    return INGOT_OK;
}

static ingot_status make_outputs(ingot_graph *graph, ingot_node *node) {
    ingot_tensor prototypes[INGOT_MAX_NODE_OUTPUTS] = {0};
    INGOT_TRY(node->op->infer(graph, node, prototypes));
    for (size_t i = 0; i < node->op->outputs; i++) {
        ingot_tensor *state = i < node->op->states ? node->inputs[i]->state : NULL;
        if (state) {
            prototypes[i] =
                (ingot_tensor){.type = state->type, .shape = state->shape, .state = state};
        }
        prototypes[i].name = state ? state->name : node->info.name;
        INGOT_TRY(ingot_graph_new_tensor(graph, &prototypes[i], &node->outputs[i]));
        if (state) {
            state->latest = node->outputs[i];
        }
    }
    return INGOT_OK;
}

static ingot_status fill_node(ingot_graph *graph, const ingot_node_desc *desc, size_t output_count,
                              ingot_node *node) {
    if (output_count != node->op->outputs) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "it has %zu outputs, not %zu", node->op->outputs,
                          output_count);
    }
    INGOT_TRY(take_inputs(graph, desc, node));
    INGOT_TRY(take_attributes(graph, desc, node));
    INGOT_TRY(make_outputs(graph, node));
    return ingot_node_list_append(&graph->nodes, node);
}

static const char *name_node(ingot_graph *graph, const char *given, const ingot_op *op) {
    if (given) {
        return ingot_arena_text(&graph->arena, given, strlen(given));
    }
    return ingot_arena_format(&graph->arena, "%s%s%s_%zu", graph->scope ? graph->scope : "",
                              graph->scope ? "/" : "", op->name, graph->nodes.count);
}

static ingot_status add_node(ingot_graph *graph, const ingot_node_desc *given,
                             ingot_tensor **outputs, size_t output_count) {
    ingot_node_desc desc;
    const ingot_op *op;
    INGOT_TRY(ingot_graph_check_open(graph));
    INGOT_TRY(ingot_struct_read(given, &desc, sizeof desc, "ingot_node_desc"));
    desc.input_count = desc.inputs ? desc.input_count : 0;
    desc.attribute_count = desc.attributes ? desc.attribute_count : 0;
    INGOT_TRY(find_op(desc.op, &op));
    ingot_node *node = ingot_arena_alloc(&graph->arena, 1, sizeof *node);
    const char *name = name_node(graph, desc.name, op);
    if (!node || !name) {
        return ingot_fail_memory();
    }
    *node = (ingot_node){
        .info = {name, op->name}, .op = op, .input_count = op->inputs, .output_count = op->outputs};
    INGOT_TRY_WITHIN(fill_node(graph, &desc, output_count, node), "node '%s'", name);
    memcpy(outputs, node->outputs, output_count * sizeof *outputs);
    return INGOT_OK;
}

ingot_status ingot_graph_add_node(ingot_graph *graph, const ingot_node_desc *desc,
                                  ingot_tensor **outputs, size_t output_count) {
    for (size_t i = 0; i < output_count; i++) {
        outputs[i] = NULL;
    }
    return ingot_graph_record(graph, add_node(graph, desc, outputs, output_count));
}

ingot_tensor *ingot_op_apply(const ingot_op *op, ingot_tensor *const *inputs,
                             const ingot_attribute *attribute) {
    ingot_node_desc desc = {
        .struct_size = sizeof desc,
        .op = op->name,
        .inputs = inputs,
        .input_count = op->inputs,
        .attributes = attribute,
        .attribute_count = attribute != NULL,
    };
    ingot_tensor *outputs[INGOT_MAX_NODE_OUTPUTS] = {NULL};
    for (size_t i = 0; i < op->inputs; i++) {
        if (inputs[i]) { /* any of them knows the graph, which then hears of those that are NULL */
            ingot_graph_add_node(inputs[i]->graph, &desc, outputs, op->outputs);
            break;
        }
    }
    return outputs[0];
}
