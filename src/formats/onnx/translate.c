/* From a file to a graph, node by node. */
#include "formats/onnx/import.h"
#include "formats/onnx/terms.h"

#include <string.h>

enum {
    MAX_TRANSLATED = 1 << 18, /* functions that call functions can multiply */
    LONGEST_NAME_PART = 128,  /* inside a function, where each call repeats its callers' names */
    SPARE_OPERANDS = 12       /* so that a translation may look at any that its operator has */
};

static ingot_status translate_nodes(onnx_scope *scope, const onnx_graph *graph);

static ingot_status expand_function(onnx_call *c, const onnx_function *function,
                                    onnx_scope *scope) {
    const onnx_node *head = &function->head;
    if (c->input_count > head->inputs.count || c->output_count > head->outputs.count) {
        return ingot_fail(INGOT_BAD_FILE, "it has more inputs or outputs than its function");
    }
    for (size_t i = 0; i < head->inputs.count; i++) {
        INGOT_TRY(onnx_define(scope, head->inputs.items[i],
                              i < c->input_count ? c->inputs[i] : (onnx_value){0}));
    }
    INGOT_TRY(translate_nodes(scope, &function->body));
    for (size_t i = 0; i < c->output_count; i++) {
        INGOT_TRY(onnx_resolve(scope, head->outputs.items[i], &c->outputs[i]));
    }
    return INGOT_OK;
}

static ingot_status call_function(onnx_call *c, const onnx_function *function) {
    onnx_scope scope = onnx_inner_scope(c, NULL);
    scope.outer = NULL;
    scope.caller = c;
    scope.function = function;
    scope.opset = function->opset ? function->opset : c->opset;
    ingot_status status = expand_function(c, function, &scope);
    onnx_scope_free(&scope);
    return ingot_graph_record(c->graph, status);
}

static ingot_attribute convert_attribute(onnx_call *c, const onnx_attribute *given,
                                         const char *name) {
    switch (given->type) {
    case ONNX_FLOAT:
        return (ingot_attribute){name, INGOT_ATTRIBUTE_REAL, {.real = given->real}};
    case ONNX_INT:
        return (ingot_attribute){name, INGOT_ATTRIBUTE_INTEGER, {.integer = given->integer}};
    case ONNX_STRING:
        return (ingot_attribute){name, INGOT_ATTRIBUTE_TEXT, {.text = given->text}};
    case ONNX_FLOATS:
        return (ingot_attribute){name, INGOT_ATTRIBUTE_REALS, {.reals = given->reals}};
    case ONNX_INTS:
        return (ingot_attribute){name, INGOT_ATTRIBUTE_INTEGERS, {.integers = given->integers}};
    default:
        onnx_refuse(c, "the attribute '%s' is of a kind that op packages do not take", name);
        return (ingot_attribute){0};
    }
}

static ingot_status check_packaged(onnx_call *c) {
    if (c->node->attributes.count > INGOT_MAX_OPERANDS) { /* each is looked up among all */
        onnx_refuse(c, "it has more than %d attributes", INGOT_MAX_OPERANDS);
    }
    for (size_t i = 0; i + 1 < c->input_count; i++) {
        if (!input(c, i) && input(c, i + 1)) {
            onnx_refuse(c, "input %zu is absent, and a packaged op can lack only its last inputs",
                        i);
        }
    }
    return ingot_graph_status(c->graph);
}

static ingot_status call_package(onnx_call *c, const ingot_op *op) {
    INGOT_TRY(check_packaged(c));
    const onnx_attributes *listed = &c->node->attributes;
    ingot_tensor **operands = onnx_allocate(c, c->input_count + c->output_count, sizeof *operands);
    ingot_attribute *attributes = onnx_allocate(c, listed->count, sizeof *attributes);
    if (!operands || !attributes) {
        return ingot_graph_status(c->graph);
    }
    ingot_node_desc desc = {sizeof desc, op->name, .inputs = operands, .attributes = attributes};
    for (size_t i = 0; i < c->input_count; i++) {
        operands[i] = input(c, i);
        desc.input_count = operands[i] ? i + 1 : desc.input_count;
    }
    for (size_t i = 0; i < listed->count; i++) {
        const onnx_attribute *given = onnx_attribute_of(c, listed->items[i].name);
        if (given) {
            attributes[desc.attribute_count++] = convert_attribute(c, given, listed->items[i].name);
        }
    }
    INGOT_TRY(ingot_graph_add_node(c->graph, &desc, operands + c->input_count, c->output_count));
    for (size_t i = 0; i < c->output_count; i++) {
        ingot_tensor *output = operands[c->input_count + i];
        bool is_half = output->type == INGOT_TYPE_F16 || output->type == INGOT_TYPE_BF16;
        ingot_type inherited = output->type == INGOT_TYPE_F32 ? c->half : INGOT_TYPE_F32;
        c->outputs[i] = (onnx_value){is_half ? ingot_cast(output, INGOT_TYPE_F32) : output,
                                     .half = is_half ? output->type : inherited};
    }
    return ingot_graph_status(c->graph);
}

/* The survey has seen the types that the references declare, and not what a caller gives. */
static void check_references(onnx_call *c) {
    for (size_t i = 0; c->scope->function && i < c->node->attributes.count; i++) {
        const onnx_attribute *own = &c->node->attributes.items[i];
        const onnx_attribute *given = own->reference ? onnx_attribute_of(c, own->name) : NULL;
        if (given && given->type != own->type && own->type != 0) {
            onnx_refuse(c, "'%s' must be %s, and the function's caller gives %s", own->name,
                        onnx_attribute_type_name(own->type), onnx_attribute_type_name(given->type));
        }
    }
}

static ingot_status call_operator(onnx_call *c) {
    check_references(c);
    for (size_t i = 0; i < c->operator->least_inputs; i++) {
        if (!input(c, i)) {
            onnx_refuse(c, "input %zu is missing", i);
        }
    }
    for (size_t i = 0; i < c->input_count; i++) {
        if (c->inputs[i].is_narrow && strcmp(c->node->op, "DequantizeLinear") != 0) {
            onnx_refuse(c, "only DequantizeLinear takes 4-bit tensors");
        }
    }
    INGOT_TRY(ingot_graph_status(c->graph));
    c->outputs[0].tensor = c->operator->translate(c);
    for (onnx_value *output = c->outputs; output < c->outputs + c->output_count; output++) {
        if (output->tensor && type_of(output->tensor) == INGOT_TYPE_F32 &&
            c->half != INGOT_TYPE_F32) {
            output->half = c->half;
            output->tensor =
                c->operator->is_exact ? output->tensor : onnx_round_to(output->tensor, c->half);
        }
    }
    return ingot_graph_status(c->graph);
}

static ingot_status resolve_inputs(onnx_call *c) {
    for (size_t i = c->input_count; i-- > 0;) {
        const char *name = c->node->inputs.items[i];
        if (name[0]) {
            INGOT_TRY(onnx_resolve(c->scope, name, &c->inputs[i]));
        }
        if (input(c, i) && type_of(input(c, i)) == INGOT_TYPE_F32) {
            c->half = c->inputs[i].half;
        }
    }
    return INGOT_OK;
}

/* The debug callback is to see each of the model's values under its own name, also an input's and
 * one that only repeats another. */
static ingot_tensor *named(ingot_graph *graph, ingot_tensor *tensor, const char *name) {
    if (graph->is_observed && !tensor->is_intermediate && tensor->kind != INGOT_TENSOR_CONSTANT &&
        !tensor->formulas) {
        tensor = ingot_reshape(tensor, tensor->shape);
    }
    if (tensor && tensor->is_intermediate) {
        const char *copy = ingot_arena_text(&graph->arena, name, strlen(name));
        ingot_graph_record(graph, copy ? INGOT_OK : ingot_fail_memory());
        tensor->name = copy ? copy : tensor->name;
        tensor->is_intermediate = false;
    }
    return tensor;
}

static ingot_status name_inputs(onnx_scope *scope) {
    for (size_t i = 0, inputs = 0; i < scope->value_count; i++) {
        onnx_value *value = &scope->values[i];
        const ingot_tensor *port =
            value->tensor->state ? value->tensor : scope->graph->inputs.items[inputs++];
        value->tensor = named(scope->graph, value->tensor, port->name);
    }
    return ingot_graph_status(scope->graph);
}

static ingot_status define_outputs(onnx_call *c) {
    for (size_t i = 0; i < c->output_count; i++) {
        const char *name = c->node->outputs.items[i];
        ingot_tensor *tensor = c->outputs[i].tensor;
        if (!name[0]) {
            continue;
        }
        if (!tensor) {
            onnx_refuse(c, "output %zu is not supported", i);
            return ingot_graph_status(c->graph);
        }
        c->outputs[i].tensor = c->scope->function ? tensor : named(c->graph, tensor, name);
        INGOT_TRY(onnx_define(c->scope, name, c->outputs[i]));
    }
    return INGOT_OK;
}

static ingot_status translate_call(onnx_call *c) {
    const onnx_node *node = c->node;
    const char *own_name =
        node->name[0] || c->output_count == 0 ? node->name : node->outputs.items[0];
    const char *outer_name = c->graph->node_name;
    const char *name = c->scope->function
                           ? ingot_arena_format(&c->graph->arena, "%.*s/%.*s", LONGEST_NAME_PART,
                                                outer_name, LONGEST_NAME_PART, own_name)
                           : ingot_arena_text(&c->graph->arena, own_name, strlen(own_name));
    if (!name || !c->inputs) {
        return ingot_fail_memory();
    }
    c->outputs = c->inputs + c->input_count + SPARE_OPERANDS;
    INGOT_TRY_WITHIN(resolve_inputs(c), "node '%s'", name);
    c->graph->node_name = name;
    onnx_meaning meaning = onnx_look_up(c->scope->importer, node);
    c->operator= meaning.operator;
    INGOT_TRY(meaning.packaged   ? call_package(c, meaning.packaged)
              : meaning.function ? call_function(c, meaning.function)
                                 : call_operator(c));
    INGOT_TRY(define_outputs(c));
    c->graph->node_name = outer_name;
    return INGOT_OK;
}

static ingot_status translate_nodes(onnx_scope *scope, const onnx_graph *graph) {
    if (scope->depth > INGOT_MAX_NESTING) {
        return ingot_fail(INGOT_LIMIT, "functions and subgraphs are nested more than %d deep",
                          INGOT_MAX_NESTING);
    }
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (++scope->importer->translated > MAX_TRANSLATED) {
            return ingot_fail(INGOT_LIMIT, "with its functions expanded it has more than %d nodes",
                              MAX_TRANSLATED);
        }
        onnx_call c = {
            .scope = scope,
            .graph = scope->graph,
            .node = node,
            .opset = scope->opset,
            .inputs = ingot_alloc(node->inputs.count + node->outputs.count + 2 * SPARE_OPERANDS,
                                  sizeof *c.inputs),
            .input_count = node->inputs.count,
            .output_count = node->outputs.count,
        };
        ingot_status status = translate_call(&c);
        ingot_free(c.inputs);
        INGOT_TRY_WITHIN(status, "%s", node->op);
    }
    return INGOT_OK;
}

ingot_status onnx_translate_graph(onnx_scope *scope, const onnx_graph *graph, onnx_value *outputs) {
    for (const onnx_tensor *tensor = graph->initializers;
         tensor < graph->initializers + graph->initializer_count; tensor++) {
        INGOT_TRY(onnx_define(scope, tensor->name, onnx_constant_value(scope, tensor)));
        INGOT_TRY(ingot_graph_status(scope->graph));
    }
    INGOT_TRY(translate_nodes(scope, graph));
    for (size_t i = 0; i < graph->output_count; i++) {
        INGOT_TRY_WITHIN(onnx_resolve(scope, graph->outputs[i].name, &outputs[i]), "output %zu", i);
        if (!outputs[i].tensor) {
            return ingot_fail(INGOT_BAD_FILE, "the output '%s' has no value",
                              graph->outputs[i].name);
        }
    }
    return INGOT_OK;
}

/* Tensors are bound by name. So an output that is listed twice is given once, and one that is also
 * an input gets another name. */
static void declare_output(ingot_graph *graph, const char *name, onnx_value value,
                           ingot_string_map *declared) {
    if (ingot_string_map_get(declared, ingot_string_of(name), NULL)) {
        return;
    }
    ingot_graph_record(graph, ingot_string_map_put(declared, ingot_string_of(name), 0));
    if (ingot_graph_find_tensor(graph, name)) {
        name = ingot_arena_format(&graph->arena, "%s_out", name);
    }
    ingot_graph_output(
        value.half == INGOT_TYPE_F32 ? value.tensor : ingot_cast(value.tensor, value.half), name);
}

/* An output may be a state's old value itself, so those are copied before any state is written. */
static void declare_outputs(ingot_graph *graph, const onnx_graph *model, onnx_value *outputs,
                            const ingot_config *configs) {
    for (onnx_value *output = outputs; output < outputs + model->output_count; output++) {
        if (output->tensor->state) {
            output->tensor = ingot_reshape(output->tensor, output->tensor->shape);
        }
    }
    ingot_string_map declared = {0};
    for (size_t i = 0; i < model->output_count; i++) {
        if (!onnx_assign_states(graph, configs, model->outputs[i].name, outputs[i].tensor)) {
            graph->node_name = "outputs";
            declare_output(graph, model->outputs[i].name, outputs[i], &declared);
        }
    }
    ingot_string_map_free(&declared);
}

static ingot_status build(onnx_scope *scope, ingot_mapping file, const ingot_config *configs) {
    onnx_importer *importer = scope->importer;
    INGOT_TRY(onnx_parse_model(&importer->arena, file, &importer->model));
    INGOT_TRY(onnx_index_operators(importer));
    INGOT_TRY(onnx_survey(importer));
    const onnx_graph *graph = importer->model.graph;
    scope->opset = importer->model.opset;
    scope->graph->folds = scope->graph->defers_checks = true;
    scope->graph->node_name = "inputs";
    INGOT_TRY(onnx_declare_inputs(scope, configs));
    INGOT_TRY(name_inputs(scope));
    onnx_value *outputs = ingot_arena_alloc(&importer->arena, graph->output_count, sizeof *outputs);
    INGOT_TRY(outputs ? onnx_translate_graph(scope, graph, outputs) : ingot_fail_memory());
    scope->graph->node_name = "outputs";
    onnx_note_ranges(scope);
    declare_outputs(scope->graph, graph, outputs, configs);
    return ingot_graph_status(scope->graph);
}

ingot_status onnx_import(ingot_graph *graph, const char *path, const ingot_config *configs) {
    onnx_importer importer = {.storage = {path, .owner = graph}};
    onnx_scope scope = {.importer = &importer, .graph = graph};
    ingot_mapping file;
    INGOT_TRY(ingot_graph_map_file(graph, path, &file));
    ingot_status status = build(&scope, file, configs);
    onnx_scope_free(&scope);
    ingot_string_map_free(&importer.operators);
    ingot_string_map_free(&importer.storage.files);
    ingot_arena_free(&importer.arena);
    return status == INGOT_OK ? status : ingot_fail_within(status, "%s", path);
}
