/* Expressions, from the tightest binding to the loosest. The order is Jinja's, not Python's:
 * a filter binds tighter than any operator, and `~` lies between `*` and `+`. */
#include "text/jinja/parser.h"

static ingot_status new_constant(jinja_parser *parser, jinja_value value, jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_CONSTANT, node));
    (*node)->constant = value;
    return INGOT_OK;
}

/* Adjacent strings are one. */
static ingot_status parse_literal(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(new_constant(parser, parser->token->value, node));
    parser->token++;
    if ((*node)->constant.kind == JINJA_STRING) {
        jinja_text text = (*node)->constant.text;
        while (parser->token->kind == JINJA_TOKEN_LITERAL &&
               parser->token->value.kind == JINJA_STRING) {
            INGOT_TRY(jinja_append(parser->heap, &text, parser->token->value.text));
            parser->token++;
        }
        (*node)->constant.text = jinja_text_of(jinja_text_view(text));
    }
    return INGOT_OK;
}

static ingot_status parse_name(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_CONSTANT, node));
    if (jinja_accept(parser, "true") || jinja_accept(parser, "True")) {
        (*node)->constant = jinja_bool(true);
    } else if (jinja_accept(parser, "false") || jinja_accept(parser, "False")) {
        (*node)->constant = jinja_bool(false);
    } else if (jinja_accept(parser, "none") || jinja_accept(parser, "None")) {
        (*node)->constant = jinja_none();
    } else {
        (*node)->kind = JINJA_NODE_VARIABLE;
        return jinja_expect_name(parser, &(*node)->name);
    }
    return INGOT_OK;
}

ingot_status jinja_parse_items(jinja_parser *parser, jinja_rule *item, const char *closer,
                               jinja_node **link) {
    while (!jinja_accept(parser, closer)) {
        INGOT_TRY(item(parser, link));
        while (*link) {
            link = &(*link)->next;
        }
        if (!jinja_accept(parser, ",")) {
            return jinja_expect(parser, closer);
        }
    }
    return INGOT_OK;
}

static ingot_status parse_dict_entry(jinja_parser *parser, jinja_node **key) {
    INGOT_TRY(jinja_parse_expression(parser, key));
    INGOT_TRY(jinja_expect(parser, ":"));
    return jinja_parse_expression(parser, &(*key)->next);
}

static ingot_status parse_primary(jinja_parser *parser, jinja_node **node) {
    if (parser->token->kind == JINJA_TOKEN_LITERAL) {
        return parse_literal(parser, node);
    }
    if (parser->token->kind == JINJA_TOKEN_NAME) {
        return parse_name(parser, node);
    }
    if (jinja_accept(parser, "[")) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_LIST, node));
        return jinja_parse_items(parser, jinja_parse_expression, "]", &(*node)->items);
    }
    if (jinja_accept(parser, "{")) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_DICT, node));
        return jinja_parse_items(parser, parse_dict_entry, "}", &(*node)->items);
    }
    if (!jinja_accept(parser, "(")) {
        jinja_error_expected(parser, "an expression");
        return INGOT_BAD_FILE;
    }
    if (jinja_accept(parser, ")")) {
        return jinja_new_node(parser, JINJA_NODE_TUPLE, node);
    }
    INGOT_TRY(jinja_parse_tuple(parser, jinja_parse_expression, node));
    return jinja_expect(parser, ")");
}

static ingot_status parse_argument(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_ARGUMENT, node));
    if (parser->token->kind == JINJA_TOKEN_NAME && jinja_token_is(parser->token + 1, "=")) {
        (*node)->name = parser->token->spelling;
        parser->token += 2;
    }
    return jinja_parse_expression(parser, &(*node)->right);
}

/* After the opening parenthesis. */
static ingot_status parse_arguments(jinja_parser *parser, jinja_node *call) {
    INGOT_TRY(jinja_parse_items(parser, parse_argument, ")", &call->items));
    for (const jinja_node *item = call->items; item && item->next; item = item->next) {
        if (item->name.size > 0 && item->next->name.size == 0) {
            return ingot_fail(INGOT_BAD_FILE, "an argument without a name follows '%.*s'",
                              INGOT_STRING_ARGS(item->name));
        }
    }
    return INGOT_OK;
}

static ingot_status parse_bound(jinja_parser *parser, jinja_node **node) {
    if (jinja_token_is(parser->token, ":") || jinja_token_is(parser->token, "]")) {
        return new_constant(parser, jinja_none(), node);
    }
    return jinja_parse_expression(parser, node);
}

/* After the opening bracket. */
static ingot_status parse_subscript(jinja_parser *parser, jinja_node *node) {
    if (jinja_token_is(parser->token, "]")) {
        jinja_error_expected(parser, "an index");
        return INGOT_BAD_FILE;
    }
    INGOT_TRY(parse_bound(parser, &node->right));
    if (jinja_accept(parser, ":")) {
        node->kind = JINJA_NODE_SLICE;
        node->items = node->right;
        node->right = NULL;
        INGOT_TRY(parse_bound(parser, &node->items->next));
        jinja_node **step = &node->items->next->next;
        INGOT_TRY(jinja_accept(parser, ":") ? parse_bound(parser, step)
                                            : new_constant(parser, jinja_none(), step));
    }
    return jinja_expect(parser, "]");
}

/* After the dot: a name, or an index. */
static ingot_status parse_member(jinja_parser *parser, jinja_node **node) {
    if (parser->token->value.kind == JINJA_INTEGER) {
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ITEM, node));
        return parse_literal(parser, &(*node)->right);
    }
    INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ATTRIBUTE, node));
    return jinja_expect_name(parser, &(*node)->name);
}

static ingot_status parse_postfix(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(parse_primary(parser, node));
    for (;;) {
        if (jinja_accept(parser, ".")) {
            INGOT_TRY(parse_member(parser, node));
        } else if (jinja_accept(parser, "[")) {
            INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ITEM, node));
            INGOT_TRY(parse_subscript(parser, *node));
        } else if (jinja_accept(parser, "(")) {
            INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_CALL, node));
            (*node)->offset = (*node)->left->offset;
            INGOT_TRY(parse_arguments(parser, *node));
        } else {
            return INGOT_OK;
        }
    }
}

static ingot_status parse_signed(jinja_parser *parser, jinja_node **node) {
    if (jinja_accept(parser, "+")) {
        INGOT_TRY(new_constant(parser, jinja_integer(0), node));
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ARITHMETIC, node));
        (*node)->operation = JINJA_ADD;
    } else if (jinja_accept(parser, "-")) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_NEGATE, node));
    } else {
        return parse_postfix(parser, node);
    }
    return jinja_parse_nested(parser, parse_signed, &(*node)->right);
}

static void resolve(jinja_parser *parser, jinja_node *node, const jinja_builtin *builtin) {
    node->builtin = builtin;
    if (!builtin && !parser->in_condition && !parser->first_unknown) {
        parser->first_unknown = node;
    }
}

ingot_status jinja_parse_filter(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_FILTER, node));
    INGOT_TRY(jinja_expect_name(parser, &(*node)->name));
    resolve(parser, *node, jinja_find_filter((*node)->name));
    return jinja_accept(parser, "(") ? parse_arguments(parser, *node) : INGOT_OK;
}

/* A test may take one argument without parentheses: `n is divisibleby 3`. */
static bool starts_bare_argument(const jinja_token *token) {
    if (token->kind == JINJA_TOKEN_NAME) {
        return !jinja_token_is(token, "else") && !jinja_token_is(token, "or") &&
               !jinja_token_is(token, "and");
    }
    return token->kind == JINJA_TOKEN_LITERAL || jinja_token_is(token, "[") ||
           jinja_token_is(token, "{");
}

static ingot_status parse_test(jinja_parser *parser, jinja_node **node) {
    bool negated = jinja_accept(parser, "not");
    INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_TEST, node));
    jinja_node *test = *node;
    INGOT_TRY(jinja_expect_name(parser, &test->name));
    resolve(parser, test, jinja_find_builtin(jinja_tests, test->name));
    if (jinja_accept(parser, "(")) {
        INGOT_TRY(parse_arguments(parser, test));
    } else if (starts_bare_argument(parser->token)) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_ARGUMENT, &test->items));
        INGOT_TRY(parse_postfix(parser, &test->items->right));
    }
    if (negated) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_NOT, node));
        (*node)->right = test;
    }
    return INGOT_OK;
}

static ingot_status parse_filtered(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(parse_signed(parser, node));
    for (;;) {
        if (jinja_accept(parser, "|")) {
            INGOT_TRY(jinja_parse_filter(parser, node));
        } else if (jinja_accept(parser, "is")) {
            INGOT_TRY(parse_test(parser, node));
        } else {
            return INGOT_OK;
        }
    }
}

/* Takes the operators that bind at least as tightly as `weakest`. All group to the left. */
static ingot_status parse_arithmetic(jinja_parser *parser, int weakest, jinja_node **node) {
    static const int strengths[JINJA_OPERATOR_COUNT] = {
        [JINJA_ADD] = 0,    [JINJA_SUBTRACT] = 0,     [JINJA_CONCATENATE] = 1, [JINJA_MULTIPLY] = 2,
        [JINJA_DIVIDE] = 2, [JINJA_FLOOR_DIVIDE] = 2, [JINJA_MODULO] = 2,      [JINJA_POWER] = 3,
    };
    INGOT_TRY(parse_filtered(parser, node));
    for (;;) {
        jinja_operator operation = 0;
        while (operation < JINJA_OPERATOR_COUNT &&
               !jinja_token_is(parser->token, jinja_operator_symbol(operation))) {
            operation++;
        }
        if (operation == JINJA_OPERATOR_COUNT || strengths[operation] < weakest) {
            return INGOT_OK;
        }
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ARITHMETIC, node));
        (*node)->operation = operation;
        parser->token++;
        INGOT_TRY(parse_arithmetic(parser, strengths[operation] + 1, &(*node)->right));
    }
}

static bool accept_relation(jinja_parser *parser, jinja_relation *relation) {
    static const char *const symbols[] = {
        [JINJA_EQUAL] = "==",  [JINJA_NOT_EQUAL] = "!=",
        [JINJA_LESS] = "<",    [JINJA_LESS_OR_EQUAL] = "<=",
        [JINJA_GREATER] = ">", [JINJA_GREATER_OR_EQUAL] = ">=",
        [JINJA_IN] = "in",
    };
    for (*relation = 0; *relation < INGOT_COUNT(symbols); ++*relation) {
        if (jinja_accept(parser, symbols[*relation])) {
            return true;
        }
    }
    if (jinja_token_is(parser->token, "not") && jinja_token_is(parser->token + 1, "in")) {
        parser->token += 2;
        *relation = JINJA_NOT_IN;
        return true;
    }
    return false;
}

static ingot_status parse_comparison(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(parse_arithmetic(parser, 0, node));
    jinja_node **link = NULL;
    jinja_relation relation;
    while (accept_relation(parser, &relation)) {
        if (!link) {
            INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_COMPARE, node));
            link = &(*node)->items;
        }
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_RELATION, link));
        (*link)->relation = relation;
        INGOT_TRY(parse_arithmetic(parser, 0, &(*link)->right));
        link = &(*link)->next;
    }
    return INGOT_OK;
}

static ingot_status parse_not(jinja_parser *parser, jinja_node **node) {
    if (!jinja_accept(parser, "not")) {
        return parse_comparison(parser, node);
    }
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_NOT, node));
    return jinja_parse_nested(parser, parse_not, &(*node)->right);
}

static ingot_status parse_and(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(parse_not(parser, node));
    while (jinja_accept(parser, "and")) {
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_AND, node));
        INGOT_TRY(parse_not(parser, &(*node)->right));
    }
    return INGOT_OK;
}

ingot_status jinja_parse_or(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(parse_and(parser, node));
    while (jinja_accept(parser, "or")) {
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_OR, node));
        INGOT_TRY(parse_and(parser, &(*node)->right));
    }
    return INGOT_OK;
}

static ingot_status parse_choice(jinja_parser *parser, jinja_node **node) {
    const jinja_node *unknown_before = parser->first_unknown;
    INGOT_TRY(jinja_parse_or(parser, node));
    while (jinja_accept(parser, "if")) {
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_CHOICE, node));
        INGOT_TRY(jinja_parse_or(parser, &(*node)->condition));
        if (jinja_accept(parser, "else")) {
            INGOT_TRY(jinja_parse_expression(parser, &(*node)->right));
        }
        parser->first_unknown = unknown_before; /* all of this turned out to be under an `if` */
    }
    return INGOT_OK;
}

ingot_status jinja_parse_expression(jinja_parser *parser, jinja_node **node) {
    return jinja_parse_nested(parser, parse_choice, node);
}

static bool ends_tuple(const jinja_token *token) {
    return jinja_token_is(token, ")") || jinja_token_is(token, "}}") || jinja_token_is(token, "%}");
}

ingot_status jinja_parse_tuple(jinja_parser *parser, jinja_rule *item, jinja_node **node) {
    INGOT_TRY(item(parser, node));
    if (!jinja_token_is(parser->token, ",")) {
        return INGOT_OK;
    }
    jinja_node *last = *node;
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_TUPLE, node));
    (*node)->items = last;
    while (jinja_accept(parser, ",") && !ends_tuple(parser->token)) {
        INGOT_TRY(item(parser, &last->next));
        last = last->next;
    }
    return INGOT_OK;
}
