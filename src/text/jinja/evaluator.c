#include "text/jinja/evaluator.h"

#include <assert.h>

ingot_status jinja_enter(jinja_evaluator *evaluator) {
    if (evaluator->depth == INGOT_JINJA_MAX_RECURSION) {
        return ingot_fail(INGOT_LIMIT, "the template recurses deeper than %d levels",
                          INGOT_JINJA_MAX_RECURSION);
    }
    evaluator->depth++;
    return jinja_spend(&evaluator->heap, 1);
}

ingot_status jinja_leave(jinja_evaluator *evaluator, const jinja_node *node, ingot_status status) {
    evaluator->depth--;
    if (status != INGOT_OK && !evaluator->failed_node) {
        evaluator->failed_node = node;
    }
    return status;
}

size_t jinja_current_scope(const jinja_evaluator *evaluator) {
    return evaluator->scope_count - 1;
}

void jinja_open_scope(jinja_evaluator *evaluator, size_t parent) {
    assert(parent < evaluator->scope_count && evaluator->scope_count < JINJA_MAX_SCOPES);
    jinja_scope *scope = &evaluator->scopes[evaluator->scope_count++];
    scope->variables.count = 0;
    scope->parent = parent;
}

void jinja_close_scope(jinja_evaluator *evaluator) {
    evaluator->scope_count--;
}

ingot_status jinja_define(jinja_evaluator *evaluator, ingot_string name, jinja_value value) {
    jinja_dict *variables = &evaluator->scopes[jinja_current_scope(evaluator)].variables;
    return jinja_dict_put(&evaluator->heap, variables, jinja_string(jinja_text_of(name)), value);
}

ingot_status jinja_look_up(jinja_evaluator *evaluator, ingot_string name, jinja_value *value) {
    jinja_value key = jinja_string(jinja_text_of(name));
    const jinja_scope *scope = &evaluator->scopes[jinja_current_scope(evaluator)];
    for (;; scope = &evaluator->scopes[scope->parent]) {
        jinja_value *found;
        INGOT_TRY(jinja_dict_find(&evaluator->heap, &scope->variables, key, &found));
        if (found) {
            *value = *found;
            return INGOT_OK;
        }
        if (scope == evaluator->scopes) {
            break;
        }
        INGOT_TRY(jinja_spend(&evaluator->heap, 1));
    }
    const jinja_builtin *function = jinja_find_builtin(jinja_functions, name);
    *value = function ? (jinja_value){.kind = JINJA_FUNCTION, .function = {function, NULL}}
                      : jinja_undefined(name);
    return INGOT_OK;
}
