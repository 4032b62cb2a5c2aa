/* Evaluating expressions. */
#include "text/jinja/access.h"
#include "text/jinja/evaluator.h"

static ingot_status evaluate_sequence(jinja_evaluator *evaluator, const jinja_node *node,
                                      jinja_value *result) {
    jinja_list list = {0};
    for (const jinja_node *item = node->items; item; item = item->next) {
        INGOT_TRY(jinja_evaluate(evaluator, item, result));
        INGOT_TRY(jinja_list_push(&evaluator->heap, &list, *result));
    }
    *result = jinja_sequence(node->kind == JINJA_NODE_LIST ? JINJA_LIST : JINJA_TUPLE, list);
    return INGOT_OK;
}

static ingot_status evaluate_dict(jinja_evaluator *evaluator, const jinja_node *node,
                                  jinja_value *result) {
    INGOT_TRY(jinja_dict_new(&evaluator->heap, JINJA_DICT, result));
    for (const jinja_node *key = node->items; key; key = key->next->next) {
        jinja_entry entry;
        INGOT_TRY(jinja_evaluate(evaluator, key, &entry.key));
        INGOT_TRY(jinja_evaluate(evaluator, key->next, &entry.value));
        INGOT_TRY(jinja_dict_put(&evaluator->heap, result->dict, entry.key, entry.value));
    }
    return INGOT_OK;
}

static ingot_status get_attribute(jinja_evaluator *evaluator, jinja_value object, ingot_string name,
                                  jinja_value *result) {
    if (object.kind == JINJA_LOOP) {
        return jinja_loop_attribute(evaluator, object.loop, name, result);
    }
    return jinja_get_attribute(&evaluator->heap, object, name, result);
}

static ingot_status evaluate_item(jinja_evaluator *evaluator, const jinja_node *node,
                                  jinja_value *result) {
    jinja_value key;
    INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
    INGOT_TRY(jinja_evaluate(evaluator, node->right, &key));
    if (result->kind == JINJA_LOOP && key.kind == JINJA_STRING) {
        return get_attribute(evaluator, *result, jinja_text_view(key.text), result);
    }
    return jinja_get_item(&evaluator->heap, *result, key, result);
}

static ingot_status evaluate_slice(jinja_evaluator *evaluator, const jinja_node *node,
                                   jinja_value *result) {
    INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
    jinja_value bounds[3];
    const jinja_node *bound = node->items;
    for (size_t i = 0; i < 3; i++, bound = bound->next) {
        INGOT_TRY(jinja_evaluate(evaluator, bound, &bounds[i]));
    }
    return jinja_get_slice(&evaluator->heap, *result, bounds, result);
}

/* Evaluates the arguments of `node` onto the stack, and calls a function or a macro with them. */
static ingot_status apply(jinja_evaluator *evaluator, const jinja_node *node, jinja_value callee,
                          jinja_value *result) {
    size_t first = evaluator->argument_count;
    for (const jinja_node *item = node->items; item; item = item->next) {
        if (evaluator->argument_count == JINJA_MAX_PENDING_ARGUMENTS) {
            return ingot_fail(INGOT_LIMIT, "the calls under way have more than %d arguments",
                              JINJA_MAX_PENDING_ARGUMENTS);
        }
        jinja_argument *argument = &evaluator->arguments[evaluator->argument_count++];
        argument->name = item->name;
        INGOT_TRY(jinja_evaluate(evaluator, item->right, &argument->value));
    }
    jinja_arguments arguments = {evaluator->arguments + first, evaluator->argument_count - first};
    if (callee.kind == JINJA_MACRO) {
        INGOT_TRY(jinja_call_macro(evaluator, callee, arguments, result));
    } else if (callee.kind == JINJA_FUNCTION) {
        jinja_value self = callee.function.self ? *callee.function.self : jinja_none();
        INGOT_TRY(jinja_invoke(&evaluator->heap, callee.function.builtin, self, arguments, result));
    } else {
        return jinja_fail_type("something to call", callee);
    }
    evaluator->argument_count = first;
    return INGOT_OK;
}

static jinja_value bind(const jinja_builtin *builtin, const jinja_value *self) {
    return (jinja_value){.kind = JINJA_FUNCTION, .function = {builtin, self}};
}

static ingot_status evaluate_call(jinja_evaluator *evaluator, const jinja_node *node,
                                  jinja_value *result) {
    const jinja_node *callee = node->left;
    if (callee->kind != JINJA_NODE_ATTRIBUTE) {
        INGOT_TRY(jinja_evaluate(evaluator, callee, result));
        return apply(evaluator, node, *result, result);
    }
    /* A method that is called at once can borrow its object from this frame. */
    jinja_value self;
    INGOT_TRY(jinja_evaluate(evaluator, callee->left, &self));
    const jinja_builtin *method = jinja_find_method(self.kind, callee->name);
    if (method) {
        return apply(evaluator, node, bind(method, &self), result);
    }
    INGOT_TRY(get_attribute(evaluator, self, callee->name, result));
    return apply(evaluator, node, *result, result);
}

static ingot_status evaluate_builtin(jinja_evaluator *evaluator, const jinja_node *node,
                                     jinja_value *result) {
    if (!node->builtin) {
        return jinja_fail_unknown(node->kind == JINJA_NODE_TEST ? "test" : "filter", node->name);
    }
    jinja_value self;
    INGOT_TRY(jinja_evaluate(evaluator, node->left, &self));
    return apply(evaluator, node, bind(node->builtin, &self), result);
}

static ingot_status evaluate_arithmetic(jinja_evaluator *evaluator, const jinja_node *node,
                                        jinja_value *result) {
    jinja_value right;
    INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
    INGOT_TRY(jinja_evaluate(evaluator, node->right, &right));
    return jinja_calculate(&evaluator->heap, *result, node->operation, right, result);
}

/* a < b < c means a < b and b < c. */
static ingot_status evaluate_comparison(jinja_evaluator *evaluator, const jinja_node *node,
                                        jinja_value *result) {
    jinja_value left;
    INGOT_TRY(jinja_evaluate(evaluator, node->left, &left));
    bool holds = true;
    for (const jinja_node *link = node->items; link && holds; link = link->next) {
        jinja_value right;
        INGOT_TRY(jinja_evaluate(evaluator, link->right, &right));
        INGOT_TRY(jinja_relate(&evaluator->heap, left, link->relation, right, &holds));
        left = right;
    }
    *result = jinja_bool(holds);
    return INGOT_OK;
}

static ingot_status evaluate_choice(jinja_evaluator *evaluator, const jinja_node *node,
                                    jinja_value *result) {
    INGOT_TRY(jinja_evaluate(evaluator, node->condition, result));
    const jinja_node *chosen = jinja_is_true(*result) ? node->left : node->right;
    *result = (jinja_value){.kind = JINJA_UNDEFINED};
    return chosen ? jinja_evaluate(evaluator, chosen, result) : INGOT_OK;
}

static ingot_status evaluate_node(jinja_evaluator *evaluator, const jinja_node *node,
                                  jinja_value *result) {
    switch (node->kind) {
    case JINJA_NODE_VARIABLE:
        return jinja_look_up(evaluator, node->name, result);
    case JINJA_NODE_CAPTURE:
        jinja_open_scope(evaluator, jinja_current_scope(evaluator));
        INGOT_TRY(jinja_capture(evaluator, node->body, result));
        jinja_close_scope(evaluator);
        return INGOT_OK;
    case JINJA_NODE_LIST:
    case JINJA_NODE_TUPLE:
        return evaluate_sequence(evaluator, node, result);
    case JINJA_NODE_DICT:
        return evaluate_dict(evaluator, node, result);
    case JINJA_NODE_ATTRIBUTE:
        INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
        return get_attribute(evaluator, *result, node->name, result);
    case JINJA_NODE_ITEM:
        return evaluate_item(evaluator, node, result);
    case JINJA_NODE_SLICE:
        return evaluate_slice(evaluator, node, result);
    case JINJA_NODE_CALL:
        return evaluate_call(evaluator, node, result);
    case JINJA_NODE_FILTER:
    case JINJA_NODE_TEST:
        return evaluate_builtin(evaluator, node, result);
    case JINJA_NODE_NEGATE:
        INGOT_TRY(jinja_evaluate(evaluator, node->right, result));
        return jinja_negate(&evaluator->heap, *result, result);
    case JINJA_NODE_NOT:
        INGOT_TRY(jinja_evaluate(evaluator, node->right, result));
        *result = jinja_bool(!jinja_is_true(*result));
        return INGOT_OK;
    case JINJA_NODE_AND:
        INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
        return jinja_is_true(*result) ? jinja_evaluate(evaluator, node->right, result) : INGOT_OK;
    case JINJA_NODE_OR:
        INGOT_TRY(jinja_evaluate(evaluator, node->left, result));
        return jinja_is_true(*result) ? INGOT_OK : jinja_evaluate(evaluator, node->right, result);
    case JINJA_NODE_ARITHMETIC:
        return evaluate_arithmetic(evaluator, node, result);
    case JINJA_NODE_COMPARE:
        return evaluate_comparison(evaluator, node, result);
    case JINJA_NODE_CHOICE:
        return evaluate_choice(evaluator, node, result);
    default:
        *result = node->constant;
        return INGOT_OK;
    }
}

ingot_status jinja_evaluate(jinja_evaluator *evaluator, const jinja_node *node,
                            jinja_value *result) {
    INGOT_TRY(jinja_enter(evaluator));
    return jinja_leave(evaluator, node, evaluate_node(evaluator, node, result));
}
