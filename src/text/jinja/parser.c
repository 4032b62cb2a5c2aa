#include "text/jinja/parser.h"

#include <stdio.h>

bool jinja_token_is(const jinja_token *token, const char *spelling) {
    return (token->kind == JINJA_TOKEN_NAME || token->kind == JINJA_TOKEN_SYMBOL) &&
           ingot_string_is(token->spelling, spelling);
}

bool jinja_accept(jinja_parser *parser, const char *spelling) {
    bool matches = jinja_token_is(parser->token, spelling);
    parser->token += matches;
    return matches;
}

void jinja_error_expected(const jinja_parser *parser, const char *expected) {
    if (parser->token->kind == JINJA_TOKEN_END) {
        ingot_error_set("expected %s, found the end of the template", expected);
    } else {
        ingot_error_set("expected %s, found '%.*s'", expected,
                        INGOT_STRING_ARGS(parser->token->spelling));
    }
}

ingot_status jinja_expect(jinja_parser *parser, const char *spelling) {
    if (jinja_accept(parser, spelling)) {
        return INGOT_OK;
    }
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", spelling);
    jinja_error_expected(parser, quoted);
    return INGOT_BAD_FILE;
}

ingot_status jinja_expect_name(jinja_parser *parser, ingot_string *name) {
    if (parser->token->kind != JINJA_TOKEN_NAME) {
        jinja_error_expected(parser, "a name");
        return INGOT_BAD_FILE;
    }
    *name = parser->token->spelling;
    parser->token++;
    return INGOT_OK;
}

ingot_status jinja_new_node(jinja_parser *parser, jinja_node_kind kind, jinja_node **node) {
    INGOT_TRY(JINJA_NEW(parser->heap, *node, 1));
    (*node)->kind = kind;
    (*node)->offset = parser->token->offset;
    return INGOT_OK;
}

ingot_status jinja_wrap_node(jinja_parser *parser, jinja_node_kind kind, jinja_node **node) {
    jinja_node *left = *node;
    INGOT_TRY(jinja_new_node(parser, kind, node));
    (*node)->left = left;
    return INGOT_OK;
}

ingot_status jinja_parse_nested(jinja_parser *parser, jinja_rule *rule, jinja_node **node) {
    if (parser->depth == INGOT_JINJA_MAX_NESTING) {
        return ingot_fail(INGOT_LIMIT, "the template is nested deeper than %d levels",
                          INGOT_JINJA_MAX_NESTING);
    }
    parser->depth++;
    ingot_status status = rule(parser, node);
    parser->depth--;
    return status;
}
