#include "text/grammar/matcher.h"

#include "base/memory.h"

#include <string.h>

/* A state, and the frame of its rule's call. Frame 0 is the text's end. */
typedef struct place {
    ingot_state state;
    uint32_t frame;
} place;

/* All calls of a rule at one point of the text share a frame, which lists where they return to. So
 * alternatives that begin alike are followed once, however deeply they nest. */
typedef struct frame {
    place back;
    uint32_t more; /* the next of the list, or zero */
} frame;

#define ANY_CALLER UINT32_MAX /* as a frame: the visit that tells a rule's frame of this round */

typedef struct places {
    place *items;
    size_t count;
    size_t capacity;
} places;

/* What holds after one more symbol. */
typedef struct level {
    size_t first_path;
    size_t frame_count;
    bool can_end;
} level;

typedef struct visit {
    place at;
    uint64_t round;
    uint32_t own_frame;
} visit;

struct ingot_matcher {
    const ingot_grammar *grammar;
    places paths; /* the states that take a symbol, level after level */
    frame *frames;
    size_t frame_count;
    size_t frame_capacity;
    places pending;
    level *levels; /* the first is the committed one */
    size_t level_count;
    size_t level_capacity;
    size_t work;

    /* The places that this symbol has led through, as a hash set that a new round empties. */
    visit *visits;
    size_t slot_count;
    size_t visit_count;
    uint64_t round;
};

static ingot_status add(places *list, place item) {
    INGOT_TRY(INGOT_GROW(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = item;
    return INGOT_OK;
}

static visit *slot_of(const ingot_matcher *m, place at) {
    size_t slot = (at.state * 0x9E3779B1U + at.frame * 0x85EBCA77U) >> 8;
    for (;; slot++) {
        visit *found = &m->visits[slot & (m->slot_count - 1)];
        if (found->round != m->round ||
            (found->at.state == at.state && found->at.frame == at.frame)) {
            return found;
        }
    }
}

static ingot_status grow_visits(ingot_matcher *m) {
    visit *old = m->visits;
    const size_t old_count = m->slot_count;
    const size_t new_count = old_count ? 2 * old_count : 64;
    visit *visits = ingot_alloc(new_count, sizeof *visits);
    if (!visits) {
        return ingot_fail_memory();
    }
    m->visits = visits;
    m->slot_count = new_count;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].round == m->round) {
            *slot_of(m, old[i].at) = old[i];
        }
    }
    ingot_free(old);
    return INGOT_OK;
}

static bool was_visited(const ingot_matcher *m, place at) {
    return m->slot_count > 0 && slot_of(m, at)->round == m->round;
}

static ingot_status fail_readings(int limit, const char *unit) {
    return ingot_fail(
        INGOT_LIMIT,
        "the schema allows too many readings of one text: more than %d states for a %s", limit,
        unit);
}

static ingot_status note_visit(ingot_matcher *m, place at, uint32_t own_frame) {
    INGOT_TRY(2 * m->visit_count >= m->slot_count ? grow_visits(m) : INGOT_OK);
    *slot_of(m, at) = (visit){at, m->round, own_frame};
    if (++m->visit_count > INGOT_MATCHER_MAX_BRANCHES) {
        return fail_readings(INGOT_MATCHER_MAX_BRANCHES, "byte");
    }
    return m->work > INGOT_MATCHER_MAX_WORK ? fail_readings(INGOT_MATCHER_MAX_WORK, "token")
                                            : INGOT_OK;
}

static ingot_status reach(ingot_matcher *m, place at) {
    m->work++;
    if (m->grammar->nodes[at.state].is_dead || was_visited(m, at)) {
        return INGOT_OK;
    }
    INGOT_TRY(note_visit(m, at, 0));
    return add(&m->pending, at);
}

static ingot_status add_frame(ingot_matcher *m, frame made) {
    INGOT_TRY(INGOT_GROW(m->frames, m->frame_capacity, m->frame_count + 1));
    m->frames[m->frame_count++] = made;
    return INGOT_OK;
}

static ingot_status call(ingot_matcher *m, ingot_state rule, place back) {
    const place key = {rule, ANY_CALLER};
    const uint32_t added = (uint32_t)m->frame_count;
    if (!was_visited(m, key)) {
        INGOT_TRY(add_frame(m, (frame){back, 0}));
        INGOT_TRY(note_visit(m, key, added));
        return reach(m, (place){rule, added});
    }
    const uint32_t shared = slot_of(m, key)->own_frame;
    INGOT_TRY(add_frame(m, (frame){back, m->frames[shared].more}));
    m->frames[shared].more = added;
    const bool has_returned = was_visited(m, (place){INGOT_STATE_END, shared}); /* taking nothing */
    return has_returned ? reach(m, back) : INGOT_OK;
}

static ingot_status follow(ingot_matcher *m, place at, level *reached) {
    const ingot_state_node *node = &m->grammar->nodes[at.state];
    switch (node->kind) {
    case INGOT_STATE_TAKES:
        return add(&m->paths, at);
    case INGOT_STATE_FORKS:
        INGOT_TRY(reach(m, (place){node->next, at.frame}));
        return reach(m, (place){node->other, at.frame});
    case INGOT_STATE_CALLS:
        return call(m, node->other, (place){node->next, at.frame});
    default:
        reached->can_end |= at.frame == 0;
        for (uint32_t i = at.frame; i != 0; i = m->frames[i].more) {
            INGOT_TRY(reach(m, m->frames[i].back));
        }
        return INGOT_OK;
    }
}

/* Follows the pending places to those that take a symbol, which make the next level. */
static ingot_status add_level(ingot_matcher *m) {
    INGOT_TRY(INGOT_GROW(m->levels, m->level_capacity, m->level_count + 1));
    level reached = {.first_path = m->paths.count};
    while (m->pending.count > 0) {
        INGOT_TRY(follow(m, m->pending.items[--m->pending.count], &reached));
    }
    reached.frame_count = m->frame_count;
    m->levels[m->level_count++] = reached;
    return INGOT_OK;
}

static ingot_status begin(ingot_matcher *m, ingot_state start) {
    m->round = 1;
    INGOT_TRY(m->grammar->status);
    INGOT_TRY(add_frame(m, (frame){0}));
    INGOT_TRY(reach(m, (place){start, 0}));
    return add_level(m);
}

ingot_status ingot_matcher_create(const ingot_grammar *grammar, ingot_state start,
                                  ingot_matcher **matcher) {
    *matcher = ingot_alloc(1, sizeof **matcher);
    if (!*matcher) {
        return ingot_fail_memory();
    }
    (*matcher)->grammar = grammar;
    ingot_status status = begin(*matcher, start);
    if (status != INGOT_OK) {
        ingot_matcher_free(*matcher);
        *matcher = NULL;
    }
    return status;
}

void ingot_matcher_free(ingot_matcher *m) {
    if (m) {
        ingot_free(m->paths.items);
        ingot_free(m->frames);
        ingot_free(m->pending.items);
        ingot_free(m->levels);
        ingot_free(m->visits);
        ingot_free(m);
    }
}

static const level *top(const ingot_matcher *m) {
    return &m->levels[m->level_count - 1];
}

ingot_status ingot_matcher_push(ingot_matcher *m, ingot_symbol symbol, bool *fits) {
    m->round++;
    m->visit_count = 0;
    m->work += m->paths.count - top(m)->first_path;
    for (size_t i = top(m)->first_path; i < m->paths.count; i++) {
        const place at = m->paths.items[i];
        const ingot_state_node *node = &m->grammar->nodes[at.state];
        if (symbol >= node->low && symbol <= node->high) {
            INGOT_TRY(reach(m, (place){node->next, at.frame}));
        }
    }
    *fits = m->pending.count > 0;
    return *fits ? add_level(m) : INGOT_OK;
}

void ingot_matcher_keep(ingot_matcher *m, size_t count) {
    if (count + 1 < m->level_count) {
        m->paths.count = m->levels[count + 1].first_path;
        m->frame_count = m->levels[count].frame_count;
        m->level_count = count + 1;
    }
}

void ingot_matcher_commit(ingot_matcher *m) {
    const level last = *top(m);
    m->paths.count -= last.first_path;
    if (m->paths.count > 0) {
        memmove(m->paths.items, m->paths.items + last.first_path, m->paths.count * sizeof(place));
    }
    m->levels[0] = (level){0, last.frame_count, last.can_end};
    m->level_count = 1;
    m->work = 0;
}

bool ingot_matcher_can_end(const ingot_matcher *m) {
    return top(m)->can_end;
}

bool ingot_matcher_can_go_on(const ingot_matcher *m) {
    return m->paths.count > top(m)->first_path;
}

ingot_status ingot_grammar_matches(const ingot_grammar *grammar, ingot_state start,
                                   ingot_string text, bool *matches, size_t *work) {
    ingot_matcher *m;
    INGOT_TRY(ingot_matcher_create(grammar, start, &m));
    ingot_status status = INGOT_OK;
    *matches = true;
    for (size_t i = 0; i < text.size && *matches && status == INGOT_OK; i++) {
        status = ingot_matcher_push(m, (uint8_t)text.data[i], matches);
    }
    *matches = *matches && ingot_matcher_can_end(m);
    *work += m->work;
    ingot_matcher_free(m);
    return status;
}
