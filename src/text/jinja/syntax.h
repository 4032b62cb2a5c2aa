/* The syntax tree. A sequence of nodes is its first, linked through `next`. */
#ifndef INGOT_TEXT_JINJA_SYNTAX_H
#define INGOT_TEXT_JINJA_SYNTAX_H

#include "text/jinja/arithmetic.h"
#include "text/jinja/builtin.h"
#include "text/jinja/compare.h"

/* Each comment shows the members that the kind uses; brackets mark those that may be NULL. */
typedef enum jinja_node_kind {
    JINJA_NODE_CONSTANT,
    JINJA_NODE_VARIABLE,   /* name */
    JINJA_NODE_CAPTURE,    /* the text that `body` renders, in a scope of its own */
    JINJA_NODE_LIST,       /* items */
    JINJA_NODE_TUPLE,      /* items */
    JINJA_NODE_DICT,       /* items: keys and values in turn */
    JINJA_NODE_ATTRIBUTE,  /* left.name */
    JINJA_NODE_ITEM,       /* left[right] */
    JINJA_NODE_SLICE,      /* left[items]: always three */
    JINJA_NODE_CALL,       /* left(items) */
    JINJA_NODE_FILTER,     /* left | name(items), and [builtin] */
    JINJA_NODE_TEST,       /* left is name(items), and [builtin] */
    JINJA_NODE_ARGUMENT,   /* [name]=right; as a macro's parameter, name=[right] */
    JINJA_NODE_NEGATE,     /* -right */
    JINJA_NODE_NOT,        /* not right */
    JINJA_NODE_AND,        /* left and right */
    JINJA_NODE_OR,         /* left or right */
    JINJA_NODE_ARITHMETIC, /* left operation right */
    JINJA_NODE_COMPARE,    /* left, then items that are relations */
    JINJA_NODE_RELATION,   /* relation right */
    JINJA_NODE_CHOICE,     /* left if condition else [right] */

    JINJA_NODE_PRINT,  /* {{ right }}, or plain text */
    JINJA_NODE_IF,     /* items that are branches */
    JINJA_NODE_BRANCH, /* [condition], body */
    JINJA_NODE_FOR,    /* for left in right if [condition], body, else items */
    JINJA_NODE_SET,    /* set left = right */
    JINJA_NODE_MACRO,  /* macro name(items), body */
    JINJA_NODE_BREAK,
    JINJA_NODE_CONTINUE,
} jinja_node_kind;

typedef struct jinja_node {
    jinja_node_kind kind;
    uint32_t offset; /* in the source */
    ingot_string name;
    struct jinja_node *left;
    struct jinja_node *right;
    struct jinja_node *condition;
    struct jinja_node *items;
    struct jinja_node *body;
    struct jinja_node *next;
    union {
        jinja_value constant; /* its text has no store, so no rendering can append to it */
        const jinja_builtin *builtin;
        jinja_operator operation;
        jinja_relation relation;
    };
} jinja_node;

/* `source` must be clean. The tree points into it, and lives in `heap`. */
ingot_status jinja_parse(jinja_heap *heap, ingot_string source, jinja_node **statements);

#endif
