#include "text/grammar/regex.h"

#include "base/size.h"
#include "text/grammar/regex_tree.h"

static ingot_state build_branches(ingot_grammar *g, const ingot_regex_branch *branch,
                                  ingot_state next);

/* Even what is empty takes a state, so that the limit on states bounds the time too. */
static ingot_state counted(ingot_grammar *g, ingot_state state) {
    return ingot_grammar_add(g, (ingot_state_node){INGOT_STATE_FORKS, .next = state});
}

static ingot_state build_once(ingot_grammar *g, const ingot_regex_term *term, ingot_state next) {
    return counted(g, build_branches(g, term->group, next));
}

/* Groups are written out, so that each call is one character. */
static ingot_state build_term(ingot_grammar *g, const ingot_regex_term *term, ingot_state next) {
    if (!term->group) {
        return ingot_grammar_repeat(g, term->characters, term->least, term->most, next);
    }
    ingot_state state = next;
    if (term->most == INGOT_UNBOUNDED) {
        state = ingot_grammar_declare(g);
        ingot_grammar_define(g, state, ingot_grammar_either(g, build_once(g, term, state), next));
    }
    const size_t count = term->most == INGOT_UNBOUNDED ? term->least : term->most;
    for (size_t i = count; i-- > 0 && g->status == INGOT_OK;) {
        state = ingot_grammar_either(g, build_once(g, term, state),
                                     i < term->least ? INGOT_STATE_NONE : next);
    }
    return state;
}

static ingot_state build_branches(ingot_grammar *g, const ingot_regex_branch *branch,
                                  ingot_state next) {
    ingot_state either = INGOT_STATE_NONE;
    for (; branch && g->status == INGOT_OK; branch = branch->other) {
        ingot_state state = next;
        for (const ingot_regex_term *term = branch->last; term; term = term->previous) {
            const ingot_state before = build_term(g, term, state);
            state = before == state || before == INGOT_STATE_NONE ? counted(g, before) : before;
        }
        either = ingot_grammar_either(g, either, state);
    }
    return either;
}

/* The states from `exit` on are a pattern's. They are copied for each count of characters so far,
 * and a call leads into the next copy. Without a maximum, the last copy leads into itself. */
static ingot_state count_characters(ingot_grammar *g, ingot_state exit, ingot_state start,
                                    size_t least, size_t most, ingot_state next) {
    const ingot_state size = (ingot_state)g->count - exit;
    if (most != INGOT_UNBOUNDED) { /* a lower maximum only leaves texts out */
        most = ingot_min(most, ingot_max(least, INGOT_REGEX_MAX_COUNTING_STATES / size));
    }
    const size_t last = most == INGOT_UNBOUNDED ? least : most;
    for (size_t taken = 0; taken <= last && g->status == INGOT_OK; taken++) {
        const ingot_state shift = (ingot_state)g->count - exit;
        const ingot_state after_call = taken < last ? shift + size : shift;
        const ingot_state way_out = taken >= least ? next : INGOT_STATE_NONE;
        ingot_grammar_add(g, (ingot_state_node){INGOT_STATE_FORKS, .next = way_out});
        for (ingot_state i = exit + 1; i < exit + size; i++) {
            ingot_state_node node = g->nodes[i];
            if (node.kind == INGOT_STATE_CALLS) {
                node.next = taken == most ? INGOT_STATE_NONE : node.next + after_call;
            } else {
                node.next += node.next == INGOT_STATE_NONE ? 0 : shift;
                node.other += node.other == INGOT_STATE_NONE ? 0 : shift;
            }
            ingot_grammar_add(g, node);
        }
    }
    return ingot_grammar_check(g, INGOT_OK, start + size);
}

ingot_state ingot_grammar_regex(ingot_grammar *g, ingot_string pattern, ingot_state any,
                                size_t least, size_t most, ingot_state next) {
    ingot_arena arena = {0};
    const ingot_regex_branch *tree = ingot_regex_parse(g, &arena, pattern, any);
    const ingot_state exit = ingot_grammar_declare(g);
    const ingot_state start = build_branches(g, tree, exit);
    ingot_arena_free(&arena);
    if (g->status != INGOT_OK || start == INGOT_STATE_NONE || least > most) {
        return INGOT_STATE_NONE;
    }
    if (least == 0 && most == INGOT_UNBOUNDED) {
        ingot_grammar_define(g, exit, next);
        return start;
    }
    return count_characters(g, exit, start, least, most, next);
}
