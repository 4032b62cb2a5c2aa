/* Cuts a template into tokens. All whitespace control is settled here. */
#ifndef INGOT_TEXT_JINJA_LEXER_H
#define INGOT_TEXT_JINJA_LEXER_H

#include "text/jinja/value.h"

typedef enum jinja_token_kind {
    JINJA_TOKEN_TEXT,    /* between tags */
    JINJA_TOKEN_NAME,    /* keywords too */
    JINJA_TOKEN_LITERAL, /* a string or a number */
    JINJA_TOKEN_SYMBOL,  /* an operator, a bracket, or a delimiter without its + or - */
    JINJA_TOKEN_END,
} jinja_token_kind;

typedef struct jinja_token {
    jinja_token_kind kind;
    uint32_t offset; /* in the source */
    ingot_string spelling;
    jinja_value value; /* of a text or a literal */
} jinja_token;

/* The caller frees `items`, also after a failure. */
typedef struct jinja_tokens {
    jinja_token *items;
    size_t count;
    size_t capacity;
} jinja_tokens;

/* A NUL-terminated copy without a byte-order mark or a last newline, with "\n" for line ends. */
ingot_status jinja_clean_source(jinja_heap *heap, ingot_string raw, ingot_string *source);

/* Tokens point into `source`, which must be clean, and into `heap`. The last is the END. */
ingot_status jinja_tokenize(jinja_heap *heap, ingot_string source, jinja_tokens *tokens);

/* Puts the line and column of `offset` before the recorded message. */
void jinja_error_locate(ingot_string source, size_t offset);

#endif
