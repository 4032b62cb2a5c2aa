/* Names, and how a subgraph reaches those of the graphs around it. */
#include "dtype/dtype.h"
#include "formats/onnx/terms.h"

#include <stdio.h>

enum {
    MAX_BODY_SYMBOLS = 256 /* that are shared; any further sizes each get their own */
};

ingot_status onnx_define(onnx_scope *scope, const char *name, onnx_value value) {
    INGOT_TRY(INGOT_GROW(scope->values, scope->value_capacity, scope->value_count + 1));
    scope->values[scope->value_count] = value;
    return ingot_string_map_put(&scope->names, ingot_string_of(name),
                                (uint32_t)scope->value_count++);
}

ingot_status onnx_resolve(onnx_scope *scope, const char *name, onnx_value *value) {
    uint32_t index;
    if (ingot_string_map_get(&scope->names, ingot_string_of(name), &index)) {
        *value = scope->values[index];
        return INGOT_OK;
    }
    if (!scope->outer) {
        return ingot_fail(INGOT_BAD_FILE, "nothing before it makes the value '%s'", name);
    }
    INGOT_TRY(onnx_resolve(scope->outer, name, value));
    if (scope->body && value->tensor) {
        value->tensor = onnx_capture(scope->body, value->tensor);
        INGOT_TRY(ingot_graph_status(scope->graph));
    }
    return onnx_define(scope, name, *value);
}

onnx_value onnx_constant_value(onnx_scope *scope, const onnx_tensor *tensor) {
    ingot_constant_desc desc;
    if (ingot_graph_record(
            scope->graph, onnx_read_tensor(&scope->importer->storage, tensor, &desc)) != INGOT_OK) {
        return (onnx_value){0};
    }
    return (onnx_value){ingot_graph_constant(scope->graph, &desc),
                        ingot_type_is_half(desc.type) ? desc.type : INGOT_TYPE_F32,
                        onnx_is_narrow(tensor->type)};
}

onnx_scope onnx_inner_scope(const onnx_call *c, onnx_body *body) {
    return (onnx_scope){
        .importer = c->scope->importer,
        .graph = body ? body->graph : c->graph,
        .outer = c->scope,
        .body = body,
        .caller = c->scope->caller,
        .function = c->scope->function,
        .opset = c->opset,
        .depth = c->scope->depth + 1,
    };
}

void onnx_scope_free(onnx_scope *scope) {
    ingot_string_map_free(&scope->names);
    ingot_free(scope->values);
}

onnx_body *onnx_begin_body(onnx_call *c, const char *role) {
    onnx_body *body = onnx_allocate(c, 1, sizeof *body);
    ingot_dim(*symbols)[2] = onnx_allocate(c, MAX_BODY_SYMBOLS, sizeof *symbols);
    if (!body || !symbols ||
        ingot_graph_record(c->graph, ingot_graph_create_subgraph(c->graph, role, &body->graph)) !=
            INGOT_OK) {
        return NULL;
    }
    body->symbols = symbols;
    body->graph->folds = body->graph->defers_checks = true;
    body->graph->node_name = c->graph->node_name;
    return body;
}

typedef struct numbered {
    char text[48];
} numbered;

static numbered number_name(const char *kind, size_t number) {
    numbered name;
    snprintf(name.text, sizeof name.text, "%s %zu", kind, number);
    return name;
}

static ingot_dim symbol_for(onnx_body *body, ingot_dim outer, bool is_shared) {
    for (size_t i = 0; is_shared && i < body->symbol_count; i++) {
        if (body->symbols[i][0] == outer) {
            return body->symbols[i][1];
        }
    }
    ingot_dim symbol =
        ingot_graph_symbol(body->graph, number_name("size", body->graph->dims.count).text, 0);
    if (is_shared && body->symbol_count < MAX_BODY_SYMBOLS) {
        body->symbols[body->symbol_count][0] = outer;
        body->symbols[body->symbol_count++][1] = symbol;
    }
    return symbol;
}

ingot_tensor *onnx_body_input(onnx_body *body, const ingot_tensor *like, bool may_vary) {
    ingot_shape shape = ingot_tensor_shape(like);
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (may_vary || !ingot_dim_is_number(shape.dims[axis])) {
            shape.dims[axis] = symbol_for(body, shape.dims[axis], !may_vary);
        }
    }
    return ingot_graph_input(body->graph, number_name("input", body->graph->inputs.count).text,
                             type_of(like), shape);
}

ingot_tensor *onnx_capture(onnx_body *body, ingot_tensor *outer) {
    ingot_tensor *inner = NULL;
    if (!outer) {
        return NULL;
    }
    if (outer->kind == INGOT_TENSOR_CONSTANT) {
        ingot_graph_record(body->graph, ingot_graph_new_tensor(body->graph, outer, &inner));
    } else if (body->captured_count == INGOT_MAX_OPERANDS) {
        ingot_graph_record(body->graph,
                           ingot_fail(INGOT_LIMIT, "a subgraph reads more than %d outer values",
                                      INGOT_MAX_OPERANDS));
    } else {
        body->captured[body->captured_count++] = outer;
        inner = onnx_body_input(body, outer, false);
    }
    return inner;
}

void onnx_body_output(onnx_body *body, ingot_tensor *value) {
    ingot_graph_output(value, number_name("output", body->graph->outputs.count).text);
}
