/* A regular expression of ECMA-262's syntax, parsed. */
#ifndef INGOT_TEXT_GRAMMAR_REGEX_TREE_H
#define INGOT_TEXT_GRAMMAR_REGEX_TREE_H

#include "base/memory.h"
#include "text/grammar/grammar.h"

/* One character or one group, repeated. */
typedef struct ingot_regex_term {
    ingot_state characters; /* a rule, unless there is a group */
    const struct ingot_regex_branch *group;
    size_t least;
    size_t most;
    const struct ingot_regex_term *previous;
} ingot_regex_term;

typedef struct ingot_regex_branch {
    const ingot_regex_term *last; /* NULL if it is empty */
    const struct ingot_regex_branch *other;
} ingot_regex_branch;

/* An end without an anchor gets a run of `any`. A failure is the grammar's. */
const ingot_regex_branch *ingot_regex_parse(ingot_grammar *grammar, ingot_arena *arena,
                                            ingot_string pattern, ingot_state any);

#endif
