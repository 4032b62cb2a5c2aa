/* Follows a text through a grammar, along every path at once. Symbols are tried and taken back as
 * on a stack, until they are committed. */
#ifndef INGOT_TEXT_GRAMMAR_MATCHER_H
#define INGOT_TEXT_GRAMMAR_MATCHER_H

#include "text/grammar/grammar.h"

/* Past either, a grammar is too ambiguous to follow, and the status is INGOT_LIMIT. */
enum {
    INGOT_MATCHER_MAX_BRANCHES = 1 << 19, /* states that one symbol leads through */
    INGOT_MATCHER_MAX_WORK = 1 << 26      /* states looked at between two commits */
};

typedef struct ingot_matcher ingot_matcher;

/* The grammar may grow meanwhile. */
ingot_status ingot_matcher_create(const ingot_grammar *grammar, ingot_state start,
                                  ingot_matcher **matcher);
void ingot_matcher_free(ingot_matcher *matcher);

/* A symbol that does not fit changes nothing. */
ingot_status ingot_matcher_push(ingot_matcher *matcher, ingot_symbol symbol, bool *fits);

/* Keeps the first `count` of the symbols that were pushed since the last commit. */
void ingot_matcher_keep(ingot_matcher *matcher, size_t count);
void ingot_matcher_commit(ingot_matcher *matcher);

bool ingot_matcher_can_end(const ingot_matcher *matcher);
bool ingot_matcher_can_go_on(const ingot_matcher *matcher);

/* Whether all of `text` leads from `start` to the end. It adds to `work`. */
ingot_status ingot_grammar_matches(const ingot_grammar *grammar, ingot_state start,
                                   ingot_string text, bool *matches, size_t *work);

#endif
