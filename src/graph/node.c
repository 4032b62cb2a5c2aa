/* Adding a node: finding its op, checking it, and making its outputs. */
#include "base/config.h"
#include "graph/attributes.h"
#include "graph/packages.h"

#include <string.h>

enum {
    /* Enough for the arithmetic of shapes and of per-channel factors. Weights stay mapped. */
    FOLDED_AT_ONCE = 16384,
    FEW_OUTPUTS = 4
};

const ingot_op *ingot_op_at(size_t index) {
#define ADDRESS(op) &ingot_op_##op,
    static const ingot_op *const ops[] = {INGOT_OPS(ADDRESS)};
    return index < INGOT_COUNT(ops) ? ops[index] : NULL;
}

static ingot_status find_op(const ingot_graph *graph, const char *name, const ingot_op **op) {
    for (size_t i = 0; name && (*op = ingot_op_at(i)); i++) {
        if ((*op)->infer && strcmp((*op)->name, name) == 0) {
            return INGOT_OK;
        }
    }
    *op = name ? ingot_registry_find(graph->packages, name) : NULL;
    return *op ? INGOT_OK : ingot_fail(INGOT_UNSUPPORTED, "there is no op '%s'", name ? name : "");
}

static ingot_status check_counts(const ingot_node *node) {
    const ingot_op *op = node->op;
    if (op->outputs != INGOT_ANY_COUNT && node->output_count != op->outputs) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "it has %zu outputs, not %zu", op->outputs,
                          node->output_count);
    }
    if (op->inputs != INGOT_ANY_COUNT && node->input_count != op->inputs) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "expected %zu inputs, found %zu", op->inputs,
                          node->input_count);
    }
    if (node->input_count > INGOT_MAX_OPERANDS || node->output_count > INGOT_MAX_OPERANDS) {
        return ingot_fail(INGOT_LIMIT, "it has more than %d inputs or outputs", INGOT_MAX_OPERANDS);
    }
    return node->output_count > 0 ? INGOT_OK : ingot_fail(INGOT_BAD_ARGUMENT, "it has no output");
}

static ingot_status check_inputs(const ingot_graph *graph, const ingot_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const ingot_tensor *input = node->inputs[i];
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
        if (input->type == INGOT_TYPE_Q8_0 && input->state && node->op != &ingot_op_cache_write &&
            node->op != &ingot_op_attention) {
            return ingot_fail(INGOT_BAD_ARGUMENT, "'%s' is q8_0, which only attention reads",
                              input->name);
        }
    }
    return INGOT_OK;
}

/* Backends take a matmul's weight a few rows at a time. Any other reader needs a constant whole. */
static ingot_status make_lazy_inputs(ingot_graph *graph, const ingot_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        ingot_tensor *input = node->inputs[i];
        if (ingot_is_lazy(&input->lazy) && !(ingot_op_is_matmul(node->op) && i == 1)) {
            INGOT_TRY(ingot_constant_bytes(input, &graph->arena, &input->data));
            input->lazy = (ingot_lazy_rows){0};
        }
    }
    return INGOT_OK;
}

/* An op's `infer` makes its measured symbols one after another. */
static void find_measured(const ingot_dims *dims, size_t first, ingot_node *node) {
    for (size_t i = first; i < dims->count; i++) {
        if (dims->entries[i].formula->kind == INGOT_FORMULA_MEASURED) {
            node->first_measured = node->measured_count++ == 0 ? i : node->first_measured;
        }
    }
}

static ingot_status make_outputs(ingot_graph *graph, ingot_node *node, ingot_tensor *prototypes) {
    size_t formulas = graph->dims.count;
    INGOT_TRY(node->op->infer(graph, node, prototypes));
    INGOT_TRY(ingot_graph_status(graph));
    find_measured(&graph->dims, formulas, node);
    graph->defers_checks |= node->measured_count > 0;
    for (size_t i = 0; i < node->output_count; i++) {
        ingot_tensor *state = i < node->op->states ? node->inputs[i]->state : NULL;
        if (state) {
            prototypes[i] =
                (ingot_tensor){.type = state->type, .shape = state->shape, .state = state};
        }
        prototypes[i].name = state ? state->name : node->info.name;
        prototypes[i].is_intermediate = graph->node_name != NULL;
        INGOT_TRY(ingot_graph_new_tensor(graph, &prototypes[i], &node->outputs[i]));
        if (state) {
            state->latest = node->outputs[i];
        }
    }
    return INGOT_OK;
}

static ingot_status fill_node(ingot_graph *graph, const ingot_node_desc *desc, ingot_node *node) {
    INGOT_TRY(check_counts(node));
    node->inputs =
        ingot_arena_copy(&graph->arena, desc->inputs, node->input_count, sizeof *node->inputs);
    node->outputs = ingot_arena_alloc(&graph->arena, node->output_count, sizeof *node->outputs);
    if (!node->inputs || !node->outputs) {
        return ingot_fail_memory();
    }
    INGOT_TRY(check_inputs(graph, node));
    INGOT_TRY(make_lazy_inputs(graph, node));
    INGOT_TRY(ingot_take_attributes(graph, desc, node));
    ingot_tensor *prototypes = ingot_alloc(node->output_count, sizeof *prototypes);
    ingot_status status = prototypes ? make_outputs(graph, node, prototypes) : ingot_fail_memory();
    ingot_free(prototypes);
    INGOT_TRY(status);

    ingot_tensor *folded = NULL;
    if (graph->folds && !node->op->keeps_weights) {
        INGOT_TRY(ingot_fold(graph, node, FOLDED_AT_ONCE, &folded));
    }
    if (folded) {
        node->outputs[0] = folded;
        return INGOT_OK;
    }
    return ingot_node_list_append(graph->emitted ? graph->emitted : &graph->nodes, node);
}

static const char *name_node(ingot_graph *graph, const char *given, const ingot_op *op) {
    if (given || graph->node_name) {
        return given ? ingot_arena_text(&graph->arena, given, strlen(given)) : graph->node_name;
    }
    return ingot_arena_format(&graph->arena, "%s%s%s_%zu", graph->scope ? graph->scope : "",
                              graph->scope ? "/" : "", op->name, graph->nodes.count);
}

static ingot_status add_node(ingot_graph *graph, const ingot_op *op, const ingot_node_desc *desc,
                             ingot_tensor **outputs, size_t output_count) {
    ingot_node *node = ingot_arena_alloc(&graph->arena, 1, sizeof *node);
    const char *name = name_node(graph, desc->name, op);
    if (!node || !name) {
        return ingot_fail_memory();
    }
    *node = (ingot_node){.info = {name, op->name},
                         .op = op,
                         .input_count = desc->input_count,
                         .output_count = output_count};
    INGOT_TRY_WITHIN(fill_node(graph, desc, node), "node '%s'", name);
    for (size_t i = 0; i < output_count; i++) {
        outputs[i] = node->outputs[i];
    }
    return INGOT_OK;
}

static void clear(ingot_tensor **outputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        outputs[i] = NULL;
    }
}

static ingot_status add_described(ingot_graph *graph, const ingot_node_desc *given,
                                  ingot_tensor **outputs, size_t output_count) {
    ingot_node_desc desc;
    const ingot_op *op;
    INGOT_TRY(ingot_graph_check_open(graph));
    INGOT_TRY(ingot_struct_read(given, &desc, sizeof desc, "ingot_node_desc"));
    desc.input_count = desc.inputs ? desc.input_count : 0;
    desc.attribute_count = desc.attributes ? desc.attribute_count : 0;
    INGOT_TRY(find_op(graph, desc.op, &op));
    return add_node(graph, op, &desc, outputs, output_count);
}

ingot_status ingot_graph_add_node(ingot_graph *graph, const ingot_node_desc *desc,
                                  ingot_tensor **outputs, size_t output_count) {
    clear(outputs, output_count);
    return ingot_graph_record(graph, add_described(graph, desc, outputs, output_count));
}

void ingot_op_emit(ingot_graph *graph, const ingot_op *op, ingot_tensor *const *inputs,
                   size_t input_count, const ingot_attribute *attributes, ingot_tensor **outputs,
                   size_t output_count) {
    ingot_attribute named[INGOT_MAX_OP_ATTRIBUTES];
    ingot_node_desc desc = {.inputs = inputs, .input_count = input_count, .attributes = named};
    for (size_t i = 0; i < INGOT_MAX_OP_ATTRIBUTES && op->attributes[i].name; i++) {
        named[desc.attribute_count++] = op->attributes[i];
        named[i].value = attributes[i].value;
    }
    clear(outputs, output_count);
    if (graph && ingot_graph_check_open(graph) == INGOT_OK) {
        ingot_graph_record(graph, add_node(graph, op, &desc, outputs, output_count));
    }
}

/* Any of them knows the graph, which then hears of those that are NULL. */
ingot_graph *ingot_graph_of(ingot_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i]) {
            return tensors[i]->graph;
        }
    }
    return NULL;
}

ingot_tensor *ingot_op_apply(const ingot_op *op, ingot_tensor *const *inputs,
                             const ingot_attribute *attributes) {
    ingot_tensor *outputs[FEW_OUTPUTS] = {NULL};
    ingot_op_emit(ingot_graph_of(inputs, op->inputs), op, inputs, op->inputs, attributes, outputs,
                  op->outputs);
    return outputs[0];
}
