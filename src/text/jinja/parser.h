/* What the statement and expression parsers share. Both descend recursively. */
#ifndef INGOT_TEXT_JINJA_PARSER_H
#define INGOT_TEXT_JINJA_PARSER_H

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

typedef struct jinja_parser {
    jinja_heap *heap;
    const jinja_token *token; /* the next one; after a failure, the one at fault */
    unsigned depth;
    bool in_loop;
    /* Jinja forgives an unknown filter or test under an `if` until it is reached. */
    bool in_condition;
    const jinja_node *first_unknown; /* of those that are not forgiven */
} jinja_parser;

typedef ingot_status jinja_rule(jinja_parser *parser, jinja_node **node);

/* These match a name or a symbol. */
bool jinja_token_is(const jinja_token *token, const char *spelling);
bool jinja_accept(jinja_parser *parser, const char *spelling);
ingot_status jinja_expect(jinja_parser *parser, const char *spelling);
ingot_status jinja_expect_name(jinja_parser *parser, ingot_string *name);

void jinja_error_expected(const jinja_parser *parser, const char *expected);

/* A node placed at the next token. */
ingot_status jinja_new_node(jinja_parser *parser, jinja_node_kind kind, jinja_node **node);

/* Replaces `*node` with a new node that has it as `left`. */
ingot_status jinja_wrap_node(jinja_parser *parser, jinja_node_kind kind, jinja_node **node);

/* Applies `rule` one level deeper. Every cycle in the grammar passes through here. */
ingot_status jinja_parse_nested(jinja_parser *parser, jinja_rule *rule, jinja_node **node);

ingot_status jinja_parse_expression(jinja_parser *parser, jinja_node **node);
ingot_status jinja_parse_or(jinja_parser *parser, jinja_node **node); /* stops before an `if` */

/* Items separated by commas, up to and including `closer`. An item may be several nodes. */
ingot_status jinja_parse_items(jinja_parser *parser, jinja_rule *item, const char *closer,
                               jinja_node **link);

/* One `item`, or a tuple if commas follow. */
ingot_status jinja_parse_tuple(jinja_parser *parser, jinja_rule *item, jinja_node **node);

/* Wraps `*node` in the filter whose name comes next. */
ingot_status jinja_parse_filter(jinja_parser *parser, jinja_node **node);

#endif
