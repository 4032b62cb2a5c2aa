/* The `for` tag and its `loop` variable. */
#include "text/jinja/evaluator.h"

/* A loop's `if` is applied only when the next item is asked for, since the body may change what
 * the condition reads. */
typedef struct jinja_loop {
    const jinja_node *node;
    size_t scope;        /* the one around the loop */
    jinja_list accepted; /* so far */
    jinja_list waiting;  /* not yet put to the condition */
    size_t index;
} jinja_loop;

/* Accepts items until there are `wanted`, or none is left. */
static ingot_status accept_items(jinja_evaluator *evaluator, jinja_loop *loop, size_t wanted) {
    while (loop->accepted.count < wanted && loop->waiting.count > 0) {
        jinja_value item = jinja_list_at(loop->waiting, 0);
        loop->waiting = jinja_list_slice(loop->waiting, 1, 1, loop->waiting.count - 1);
        jinja_value verdict;
        jinja_open_scope(evaluator, loop->scope);
        INGOT_TRY(jinja_assign(evaluator, loop->node->left, item));
        INGOT_TRY(jinja_evaluate(evaluator, loop->node->condition, &verdict));
        jinja_close_scope(evaluator);
        if (jinja_is_true(verdict)) {
            INGOT_TRY(jinja_list_push(&evaluator->heap, &loop->accepted, item));
        }
    }
    return INGOT_OK;
}

/* The attributes that depend on the items to come. */
static ingot_status look_ahead(jinja_evaluator *evaluator, jinja_loop *loop, ingot_string name,
                               jinja_value *result) {
    size_t next = loop->index + 1;
    if (ingot_string_is(name, "last")) {
        INGOT_TRY(accept_items(evaluator, loop, next + 1));
        *result = jinja_bool(next >= loop->accepted.count);
    } else if (ingot_string_is(name, "nextitem")) {
        INGOT_TRY(accept_items(evaluator, loop, next + 1));
        if (next < loop->accepted.count) {
            *result = jinja_list_at(loop->accepted, next);
        }
    } else if (ingot_string_is(name, "length")) {
        INGOT_TRY(accept_items(evaluator, loop, SIZE_MAX));
        *result = jinja_integer((int64_t)loop->accepted.count);
    } else if (ingot_string_is(name, "revindex") || ingot_string_is(name, "revindex0")) {
        INGOT_TRY(accept_items(evaluator, loop, SIZE_MAX));
        size_t passed = ingot_string_is(name, "revindex") ? loop->index : next;
        *result = jinja_integer((int64_t)(loop->accepted.count - passed));
    }
    return INGOT_OK;
}

ingot_status jinja_loop_attribute(jinja_evaluator *evaluator, jinja_loop *loop, ingot_string name,
                                  jinja_value *result) {
    *result = jinja_undefined(name);
    if (ingot_string_is(name, "index0")) {
        *result = jinja_integer((int64_t)loop->index);
    } else if (ingot_string_is(name, "index")) {
        *result = jinja_integer((int64_t)loop->index + 1);
    } else if (ingot_string_is(name, "first")) {
        *result = jinja_bool(loop->index == 0);
    } else if (ingot_string_is(name, "previtem") && loop->index > 0) {
        *result = jinja_list_at(loop->accepted, loop->index - 1);
    } else {
        return look_ahead(evaluator, loop, name, result);
    }
    return INGOT_OK;
}

/* Each turn starts from a fresh scope, so only a namespace carries values between turns. */
static ingot_status take_turn(jinja_evaluator *evaluator, jinja_loop *loop) {
    INGOT_TRY(jinja_spend(&evaluator->heap, 2));
    jinja_open_scope(evaluator, loop->scope);
    jinja_value variable = {.kind = JINJA_LOOP, .loop = loop};
    INGOT_TRY(jinja_define(evaluator, ingot_string_of("loop"), variable));
    INGOT_TRY(
        jinja_assign(evaluator, loop->node->left, jinja_list_at(loop->accepted, loop->index)));
    INGOT_TRY(jinja_execute(evaluator, loop->node->body));
    jinja_close_scope(evaluator);
    return INGOT_OK;
}

ingot_status jinja_execute_for(jinja_evaluator *evaluator, const jinja_node *node) {
    jinja_value sequence;
    INGOT_TRY(jinja_evaluate(evaluator, node->right, &sequence));
    jinja_loop *loop; /* on the heap, since a namespace may keep it */
    INGOT_TRY(JINJA_NEW(&evaluator->heap, loop, 1));
    *loop = (jinja_loop){.node = node, .scope = jinja_current_scope(evaluator)};
    INGOT_TRY(jinja_iterate(&evaluator->heap, sequence,
                            node->condition ? &loop->waiting : &loop->accepted));

    bool finished_a_turn = false; /* Jinja runs the `else` unless a turn reached its end */
    jinja_jump jump = JINJA_NO_JUMP;
    for (size_t index = 0; jump != JINJA_BREAKING; index++) {
        INGOT_TRY(accept_items(evaluator, loop, index + 1));
        if (index == loop->accepted.count) {
            break;
        }
        loop->index = index;
        INGOT_TRY(take_turn(evaluator, loop));
        jump = evaluator->jump;
        evaluator->jump = JINJA_NO_JUMP;
        finished_a_turn |= jump == JINJA_NO_JUMP;
    }
    loop->waiting = (jinja_list){0}; /* the condition must not outlive its scope */

    if (!finished_a_turn) {
        jinja_open_scope(evaluator, loop->scope);
        INGOT_TRY(jinja_execute(evaluator, node->items));
        jinja_close_scope(evaluator);
    }
    return INGOT_OK;
}
