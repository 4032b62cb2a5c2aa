/* What a text may be, as a network of states that call each other as rules do.
 *
 * It is built from the end backwards: each function takes the state that comes next and returns the
 * one to start from. A rule is a state whose paths lead to INGOT_STATE_END. Building needs no
 * checks, since a grammar remembers its first failure. */
#ifndef INGOT_TEXT_GRAMMAR_GRAMMAR_H
#define INGOT_TEXT_GRAMMAR_GRAMMAR_H

#include "base/string.h"

enum {
    INGOT_GRAMMAR_MAX_STATES = 1 << 20,
    /* A larger maximum counts as this one, which only leaves texts out. */
    INGOT_GRAMMAR_MAX_REPEATS = 1 << 16
};

#define INGOT_UNBOUNDED SIZE_MAX

/* A byte, or INGOT_FIRST_CONTROL plus the id of a control token. */
typedef uint32_t ingot_symbol;
typedef uint32_t ingot_state;

enum {
    INGOT_FIRST_CONTROL = 256,
    INGOT_STATE_NONE = 0, /* which no text gets past */
    INGOT_STATE_END = 1
};

typedef enum ingot_state_kind {
    INGOT_STATE_TAKES, /* a symbol from `low` to `high`, then `next` */
    INGOT_STATE_FORKS, /* `other` or `next` */
    INGOT_STATE_CALLS, /* the rule `other`, then `next` */
    INGOT_STATE_RETURNS,
} ingot_state_kind;

typedef struct ingot_state_node {
    ingot_state_kind kind;
    ingot_state next;
    ingot_state other;
    ingot_symbol low;
    ingot_symbol high;
    bool is_dead; /* no path from it ends */
} ingot_state_node;

typedef struct ingot_grammar {
    ingot_state_node *nodes;
    size_t count;
    size_t capacity;
    ingot_state start;
    ingot_status status;
} ingot_grammar;

void ingot_grammar_init(ingot_grammar *grammar);
void ingot_grammar_free(ingot_grammar *grammar);

/* Keeps the first failure, and gives INGOT_STATE_NONE. */
ingot_state ingot_grammar_fail(ingot_grammar *grammar, ingot_status status, const char *format, ...)
    INGOT_PRINTF(3);
ingot_state ingot_grammar_check(ingot_grammar *grammar, ingot_status status, ingot_state state);

ingot_state ingot_grammar_add(ingot_grammar *grammar, ingot_state_node node);
ingot_state ingot_grammar_range(ingot_grammar *grammar, ingot_symbol low, ingot_symbol high,
                                ingot_state next);
ingot_state ingot_grammar_bytes(ingot_grammar *grammar, ingot_string bytes, ingot_state next);
ingot_state ingot_grammar_text(ingot_grammar *grammar, const char *text, ingot_state next);
ingot_state ingot_grammar_either(ingot_grammar *grammar, ingot_state a, ingot_state b);
ingot_state ingot_grammar_call(ingot_grammar *grammar, ingot_state rule, ingot_state next);
ingot_state ingot_grammar_repeat(ingot_grammar *grammar, ingot_state rule, size_t least,
                                 size_t most, ingot_state next);

/* Any bytes up to the first `marker`, whose first byte must not recur in it before its last. */
ingot_state ingot_grammar_until(ingot_grammar *grammar, const char *marker, ingot_state next);

/* For loops and recursion: a state that can be used before it is defined. */
ingot_state ingot_grammar_declare(ingot_grammar *grammar);
void ingot_grammar_define(ingot_grammar *grammar, ingot_state declared, ingot_state definition);

/* Marks the dead ends, so that every text that is begun can be finished. It fails if none can. */
ingot_status ingot_grammar_finish(ingot_grammar *grammar, ingot_state start);

#endif
