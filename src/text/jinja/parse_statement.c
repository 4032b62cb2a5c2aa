/* Tags, and the template as a whole. */
#include "text/jinja/parser.h"

/* Each tag's rule starts after its name and stops before its last "%}". */
typedef struct tag {
    const char *name;
    jinja_node_kind kind;
    ingot_status (*parse)(jinja_parser *parser, jinja_node *node);
} tag;

static ingot_status parse_statements(jinja_parser *parser, jinja_node **link);

/* From the "%}" that opens a body to the name in the tag that ends it. */
static ingot_status parse_body(jinja_parser *parser, bool in_loop, bool in_condition,
                               jinja_node **body) {
    INGOT_TRY(jinja_expect(parser, "%}"));
    jinja_parser outer = *parser;
    parser->in_loop = in_loop;
    parser->in_condition = in_condition;
    INGOT_TRY(jinja_parse_nested(parser, parse_statements, body));
    parser->in_loop = outer.in_loop;
    parser->in_condition = outer.in_condition;
    jinja_accept(parser, "{%");
    return INGOT_OK;
}

static ingot_status parse_if(jinja_parser *parser, jinja_node *node) {
    bool was_in_condition = parser->in_condition;
    parser->in_condition = true;
    jinja_node **link = &node->items;
    do {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_BRANCH, link));
        INGOT_TRY(jinja_parse_tuple(parser, jinja_parse_or, &(*link)->condition));
        INGOT_TRY(parse_body(parser, parser->in_loop, true, &(*link)->body));
        link = &(*link)->next;
    } while (jinja_accept(parser, "elif"));
    if (jinja_accept(parser, "else")) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_BRANCH, link));
        INGOT_TRY(parse_body(parser, parser->in_loop, true, &(*link)->body));
    }
    parser->in_condition = was_in_condition;
    return jinja_expect(parser, "endif");
}

static ingot_status parse_targets(jinja_parser *parser, jinja_node **node);

/* A variable, a namespace's attribute, or targets in parentheses. */
static ingot_status parse_target(jinja_parser *parser, jinja_node **node) {
    if (jinja_accept(parser, "(")) {
        INGOT_TRY(jinja_parse_nested(parser, parse_targets, node));
        return jinja_expect(parser, ")");
    }
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_VARIABLE, node));
    INGOT_TRY(jinja_expect_name(parser, &(*node)->name));
    if (jinja_accept(parser, ".")) {
        INGOT_TRY(jinja_wrap_node(parser, JINJA_NODE_ATTRIBUTE, node));
        return jinja_expect_name(parser, &(*node)->name);
    }
    return INGOT_OK;
}

static ingot_status parse_targets(jinja_parser *parser, jinja_node **node) {
    return jinja_parse_tuple(parser, parse_target, node);
}

static ingot_status parse_for(jinja_parser *parser, jinja_node *node) {
    INGOT_TRY(parse_targets(parser, &node->left));
    INGOT_TRY(jinja_expect(parser, "in"));
    INGOT_TRY(jinja_parse_tuple(parser, jinja_parse_or, &node->right));
    if (jinja_accept(parser, "if")) {
        INGOT_TRY(jinja_parse_expression(parser, &node->condition));
    }
    if (jinja_token_is(parser->token, "recursive")) {
        return ingot_fail(INGOT_UNSUPPORTED, "recursive loops are not supported");
    }
    INGOT_TRY(parse_body(parser, true, false, &node->body));
    if (jinja_accept(parser, "else")) {
        INGOT_TRY(parse_body(parser, parser->in_loop, false, &node->items));
    }
    return jinja_expect(parser, "endfor");
}

/* A body as an expression: its text, passed through the filters that come next. */
static ingot_status parse_capture(jinja_parser *parser, bool starts_with_filter, bool in_loop,
                                  jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_CAPTURE, node));
    jinja_node *capture = *node;
    if (starts_with_filter) {
        do {
            INGOT_TRY(jinja_parse_filter(parser, node));
        } while (jinja_accept(parser, "|"));
    }
    return parse_body(parser, in_loop, false, &capture->body);
}

static ingot_status parse_set(jinja_parser *parser, jinja_node *node) {
    INGOT_TRY(parse_targets(parser, &node->left));
    if (jinja_accept(parser, "=")) {
        return jinja_parse_tuple(parser, jinja_parse_expression, &node->right);
    }
    INGOT_TRY(parse_capture(parser, jinja_accept(parser, "|"), parser->in_loop, &node->right));
    return jinja_expect(parser, "endset");
}

static ingot_status parse_filter_block(jinja_parser *parser, jinja_node *node) {
    INGOT_TRY(parse_capture(parser, true, parser->in_loop, &node->right));
    return jinja_expect(parser, "endfilter");
}

/* It marks the assistant's words for training, and leaves the text as it is. */
static ingot_status parse_generation(jinja_parser *parser, jinja_node *node) {
    INGOT_TRY(parse_capture(parser, false, false, &node->right));
    return jinja_expect(parser, "endgeneration");
}

static ingot_status parse_parameter(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_ARGUMENT, node));
    INGOT_TRY(jinja_expect_name(parser, &(*node)->name));
    return jinja_accept(parser, "=") ? jinja_parse_expression(parser, &(*node)->right) : INGOT_OK;
}

static ingot_status parse_macro(jinja_parser *parser, jinja_node *node) {
    INGOT_TRY(jinja_expect_name(parser, &node->name));
    INGOT_TRY(jinja_expect(parser, "("));
    INGOT_TRY(jinja_parse_items(parser, parse_parameter, ")", &node->items));
    INGOT_TRY(parse_body(parser, false, false, &node->body));
    return jinja_expect(parser, "endmacro");
}

static ingot_status parse_jump(jinja_parser *parser, jinja_node *node) {
    if (!parser->in_loop) {
        parser->token--;
        return ingot_fail(INGOT_BAD_FILE, "'%s' is outside a loop",
                          node->kind == JINJA_NODE_BREAK ? "break" : "continue");
    }
    return INGOT_OK;
}

static const tag tags[] = {
    {"if", JINJA_NODE_IF, parse_if},
    {"for", JINJA_NODE_FOR, parse_for},
    {"set", JINJA_NODE_SET, parse_set},
    {"macro", JINJA_NODE_MACRO, parse_macro},
    {"filter", JINJA_NODE_PRINT, parse_filter_block},
    {"generation", JINJA_NODE_PRINT, parse_generation},
    {"break", JINJA_NODE_BREAK, parse_jump},
    {"continue", JINJA_NODE_CONTINUE, parse_jump},
};

static ingot_status parse_tag(jinja_parser *parser, jinja_node **node) {
    for (size_t i = 0; i < INGOT_COUNT(tags); i++) {
        if (jinja_token_is(parser->token, tags[i].name)) {
            INGOT_TRY(jinja_new_node(parser, tags[i].kind, node));
            parser->token++;
            INGOT_TRY(tags[i].parse(parser, *node));
            return jinja_expect(parser, "%}");
        }
    }
    if (parser->token->kind != JINJA_TOKEN_NAME) {
        jinja_error_expected(parser, "the name of a tag");
        return INGOT_BAD_FILE;
    }
    return jinja_fail_unknown("tag", parser->token->spelling);
}

static ingot_status parse_print(jinja_parser *parser, jinja_node **node) {
    INGOT_TRY(jinja_new_node(parser, JINJA_NODE_PRINT, node));
    if (parser->token->kind == JINJA_TOKEN_TEXT) {
        INGOT_TRY(jinja_new_node(parser, JINJA_NODE_CONSTANT, &(*node)->right));
        (*node)->right->constant = parser->token->value;
        parser->token++;
        return INGOT_OK;
    }
    INGOT_TRY(jinja_expect(parser, "{{"));
    INGOT_TRY(jinja_parse_tuple(parser, jinja_parse_expression, &(*node)->right));
    return jinja_expect(parser, "}}");
}

static bool ends_body(const jinja_token *token) {
    if (!jinja_token_is(token, "{%")) {
        return token->kind == JINJA_TOKEN_END;
    }
    const jinja_token *name = token + 1;
    return jinja_token_is(name, "elif") || jinja_token_is(name, "else") ||
           ingot_string_starts_with(name->spelling, "end");
}

static ingot_status parse_statements(jinja_parser *parser, jinja_node **link) {
    for (; !ends_body(parser->token); link = &(*link)->next) {
        INGOT_TRY(jinja_accept(parser, "{%") ? parse_tag(parser, link) : parse_print(parser, link));
    }
    return INGOT_OK;
}

static ingot_status parse_template(jinja_parser *parser, ingot_string source,
                                   jinja_node **statements) {
    ingot_status status = parse_statements(parser, statements);
    if (status == INGOT_OK && jinja_accept(parser, "{%")) {
        status = ingot_fail(INGOT_BAD_FILE, "'%.*s' belongs to no open block",
                            INGOT_STRING_ARGS(parser->token->spelling));
    }
    size_t offset = parser->token->offset;
    const jinja_node *unknown = parser->first_unknown;
    if (status == INGOT_OK && unknown) {
        status =
            jinja_fail_unknown(unknown->kind == JINJA_NODE_TEST ? "test" : "filter", unknown->name);
        offset = unknown->offset;
    }
    if (status != INGOT_OK) {
        jinja_error_locate(source, offset);
    }
    return status;
}

ingot_status jinja_parse(jinja_heap *heap, ingot_string source, jinja_node **statements) {
    *statements = NULL;
    jinja_tokens tokens = {0};
    ingot_status status = jinja_tokenize(heap, source, &tokens);
    if (status == INGOT_OK) {
        jinja_parser parser = {.heap = heap, .token = tokens.items};
        status = parse_template(&parser, source, statements);
    }
    ingot_free(tokens.items);
    return status;
}
