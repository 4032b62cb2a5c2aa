/* Executing statements and macros. */
#include "text/jinja/evaluator.h"
#include "text/jinja/print.h"

static size_t count_nodes(const jinja_node *first) {
    size_t count = 0;
    for (const jinja_node *node = first; node; node = node->next) {
        count++;
    }
    return count;
}

static ingot_status unpack(jinja_evaluator *evaluator, const jinja_node *targets,
                           jinja_value value) {
    jinja_list items;
    INGOT_TRY(jinja_iterate(&evaluator->heap, value, &items));
    if (items.count != count_nodes(targets)) {
        return ingot_fail(INGOT_BAD_FILE, "expected %zu values to unpack, found %zu",
                          count_nodes(targets), items.count);
    }
    size_t index = 0;
    for (const jinja_node *target = targets; target; target = target->next) {
        INGOT_TRY(jinja_assign(evaluator, target, jinja_list_at(items, index++)));
    }
    return INGOT_OK;
}

ingot_status jinja_assign(jinja_evaluator *evaluator, const jinja_node *target, jinja_value value) {
    INGOT_TRY(jinja_spend(&evaluator->heap, 1));
    if (target->kind == JINJA_NODE_VARIABLE) {
        return jinja_define(evaluator, target->name, value);
    }
    if (target->kind == JINJA_NODE_TUPLE) {
        return unpack(evaluator, target->items, value);
    }
    jinja_value object;
    INGOT_TRY(jinja_look_up(evaluator, target->left->name, &object));
    if (object.kind != JINJA_NAMESPACE) {
        return jinja_fail_type("a namespace to assign to", object);
    }
    jinja_value key = jinja_string(jinja_text_of(target->name));
    return jinja_dict_put(&evaluator->heap, object.dict, key, value);
}

ingot_status jinja_capture(jinja_evaluator *evaluator, const jinja_node *statements,
                           jinja_value *text) {
    jinja_text outer = evaluator->output;
    evaluator->output = (jinja_text){0};
    INGOT_TRY(jinja_execute(evaluator, statements));
    *text = jinja_string(evaluator->output);
    evaluator->output = outer;
    return INGOT_OK;
}

/* A parameter with neither an argument nor a default is undefined, and no error. */
static ingot_status define_parameters(jinja_evaluator *evaluator, const jinja_node *definition,
                                      jinja_arguments arguments) {
    size_t position = 0;
    size_t used = 0;
    for (const jinja_node *parameter = definition->items; parameter; parameter = parameter->next) {
        INGOT_TRY(jinja_spend(&evaluator->heap, 1 + arguments.count));
        bool by_position = position < arguments.count && arguments.items[position].name.size == 0;
        const jinja_value *given = by_position ? &arguments.items[position++].value
                                               : jinja_keyword(arguments, parameter->name);
        jinja_value value = jinja_undefined(parameter->name);
        if (given) {
            value = *given;
            used++;
        } else if (parameter->right) {
            INGOT_TRY(jinja_evaluate(evaluator, parameter->right, &value));
        }
        INGOT_TRY(jinja_define(evaluator, parameter->name, value));
    }
    if (used != arguments.count) {
        return ingot_fail(INGOT_BAD_FILE, "macro '%.*s' has a parameter for %zu of %zu arguments",
                          INGOT_STRING_ARGS(definition->name), used, arguments.count);
    }
    return INGOT_OK;
}

ingot_status jinja_call_macro(jinja_evaluator *evaluator, jinja_value macro,
                              jinja_arguments arguments, jinja_value *text) {
    const jinja_node *definition = macro.macro.definition;
    if (macro.macro.scope >= evaluator->scope_count) {
        return ingot_fail(INGOT_UNSUPPORTED, "macro '%.*s' is called outside its block",
                          INGOT_STRING_ARGS(definition->name));
    }
    jinja_open_scope(evaluator, macro.macro.scope);
    INGOT_TRY(define_parameters(evaluator, definition, arguments));
    INGOT_TRY(jinja_capture(evaluator, definition->body, text));
    jinja_close_scope(evaluator);
    return INGOT_OK;
}

static ingot_status execute_if(jinja_evaluator *evaluator, const jinja_node *node) {
    for (const jinja_node *branch = node->items; branch; branch = branch->next) {
        jinja_value condition = jinja_bool(true);
        if (branch->condition) {
            INGOT_TRY(jinja_evaluate(evaluator, branch->condition, &condition));
        }
        if (jinja_is_true(condition)) {
            return jinja_execute(evaluator, branch->body);
        }
    }
    return INGOT_OK;
}

static ingot_status execute_node(jinja_evaluator *evaluator, const jinja_node *node) {
    jinja_value value;
    switch (node->kind) {
    case JINJA_NODE_PRINT:
    case JINJA_NODE_SET:
        INGOT_TRY(jinja_evaluate(evaluator, node->right, &value));
        if (evaluator->jump != JINJA_NO_JUMP) {
            return INGOT_OK; /* a captured block was left half way, and its text is dropped */
        }
        return node->kind == JINJA_NODE_SET
                   ? jinja_assign(evaluator, node->left, value)
                   : jinja_print(&evaluator->heap, &evaluator->output, value);
    case JINJA_NODE_IF:
        return execute_if(evaluator, node);
    case JINJA_NODE_FOR:
        return jinja_execute_for(evaluator, node);
    case JINJA_NODE_MACRO:
        value = (jinja_value){.kind = JINJA_MACRO, .macro = {node, jinja_current_scope(evaluator)}};
        return jinja_define(evaluator, node->name, value);
    default:
        evaluator->jump = node->kind == JINJA_NODE_BREAK ? JINJA_BREAKING : JINJA_CONTINUING;
        return INGOT_OK;
    }
}

ingot_status jinja_execute(jinja_evaluator *evaluator, const jinja_node *statements) {
    for (const jinja_node *node = statements; node && evaluator->jump == JINJA_NO_JUMP;
         node = node->next) {
        INGOT_TRY(jinja_enter(evaluator));
        INGOT_TRY(jinja_leave(evaluator, node, execute_node(evaluator, node)));
    }
    return INGOT_OK;
}
