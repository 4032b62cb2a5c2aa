/* The state of one rendering, shared by the files that walk the tree. A failure ends the
 * rendering, so they do not unwind scopes or arguments on the way out. */
#ifndef INGOT_TEXT_JINJA_EVALUATOR_H
#define INGOT_TEXT_JINJA_EVALUATOR_H

#include "text/jinja/syntax.h"

enum {
    JINJA_MAX_SCOPES = INGOT_JINJA_MAX_RECURSION + 1, /* a node under way opens at most one */
    JINJA_MAX_PENDING_ARGUMENTS = 2048
};

/* The template has one; so has each turn of a loop, call of a macro and captured block. */
typedef struct jinja_scope {
    jinja_dict variables; /* its memory is reused by the next scope at this place */
    size_t parent;        /* always lower than its own index; unused in scope 0 */
} jinja_scope;

typedef enum jinja_jump {
    JINJA_NO_JUMP,
    JINJA_BREAKING,
    JINJA_CONTINUING,
} jinja_jump;

/* Start from all zeros, with `scope_count` 1. The two stacks keep loops free of allocation. */
typedef struct jinja_evaluator {
    jinja_heap heap;
    jinja_text output; /* of the innermost macro or captured block, else of the template */
    jinja_jump jump;
    unsigned depth;
    const jinja_node *failed_node; /* the innermost */
    jinja_scope scopes[JINJA_MAX_SCOPES];
    size_t scope_count; /* the last is the current one */
    jinja_argument arguments[JINJA_MAX_PENDING_ARGUMENTS];
    size_t argument_count;
} jinja_evaluator;

/* evaluator.c: each node is visited between these two, which limit the work and place errors. */
ingot_status jinja_enter(jinja_evaluator *evaluator);
ingot_status jinja_leave(jinja_evaluator *evaluator, const jinja_node *node, ingot_status status);

/* evaluator.c: scopes. */
size_t jinja_current_scope(const jinja_evaluator *evaluator);
void jinja_open_scope(jinja_evaluator *evaluator, size_t parent);
void jinja_close_scope(jinja_evaluator *evaluator);
ingot_status jinja_define(jinja_evaluator *evaluator, ingot_string name, jinja_value value);
ingot_status jinja_look_up(jinja_evaluator *evaluator, ingot_string name, jinja_value *value);

/* evaluate.c */
ingot_status jinja_evaluate(jinja_evaluator *evaluator, const jinja_node *node,
                            jinja_value *result);

/* execute.c */
ingot_status jinja_execute(jinja_evaluator *evaluator, const jinja_node *statements);
ingot_status jinja_capture(jinja_evaluator *evaluator, const jinja_node *statements,
                           jinja_value *text);
ingot_status jinja_assign(jinja_evaluator *evaluator, const jinja_node *target, jinja_value value);
ingot_status jinja_call_macro(jinja_evaluator *evaluator, jinja_value macro,
                              jinja_arguments arguments, jinja_value *text);

/* loop.c */
ingot_status jinja_execute_for(jinja_evaluator *evaluator, const jinja_node *node);
ingot_status jinja_loop_attribute(jinja_evaluator *evaluator, struct jinja_loop *loop,
                                  ingot_string name, jinja_value *result);

#endif
