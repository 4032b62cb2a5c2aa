#include "text/grammar/grammar.h"

#include "base/memory.h"
#include "base/size.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ingot_grammar_init(ingot_grammar *grammar) {
    *grammar = (ingot_grammar){0};
    ingot_grammar_add(grammar, (ingot_state_node){INGOT_STATE_FORKS, .is_dead = true});
    ingot_grammar_add(grammar, (ingot_state_node){.kind = INGOT_STATE_RETURNS});
}

void ingot_grammar_free(ingot_grammar *grammar) {
    ingot_free(grammar->nodes);
    *grammar = (ingot_grammar){0};
}

ingot_state ingot_grammar_fail(ingot_grammar *grammar, ingot_status status, const char *format,
                               ...) {
    if (grammar->status == INGOT_OK) {
        char message[INGOT_MAX_ERROR_BYTES];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        grammar->status = ingot_fail(status, "%s", message);
    }
    return INGOT_STATE_NONE;
}

ingot_state ingot_grammar_check(ingot_grammar *grammar, ingot_status status, ingot_state state) {
    grammar->status = grammar->status == INGOT_OK ? status : grammar->status;
    return grammar->status == INGOT_OK ? state : INGOT_STATE_NONE;
}

ingot_state ingot_grammar_add(ingot_grammar *grammar, ingot_state_node node) {
    if (grammar->count == INGOT_GRAMMAR_MAX_STATES) {
        return ingot_grammar_fail(grammar, INGOT_LIMIT, "it needs more than %d states",
                                  INGOT_GRAMMAR_MAX_STATES);
    }
    if (grammar->status == INGOT_OK) {
        grammar->status = INGOT_GROW(grammar->nodes, grammar->capacity, grammar->count + 1);
    }
    if (grammar->status != INGOT_OK) {
        return INGOT_STATE_NONE;
    }
    grammar->nodes[grammar->count] = node;
    return (ingot_state)grammar->count++;
}

ingot_state ingot_grammar_range(ingot_grammar *grammar, ingot_symbol low, ingot_symbol high,
                                ingot_state next) {
    return next == INGOT_STATE_NONE || low > high
               ? INGOT_STATE_NONE
               : ingot_grammar_add(grammar, (ingot_state_node){INGOT_STATE_TAKES, next, .low = low,
                                                               .high = high});
}

ingot_state ingot_grammar_bytes(ingot_grammar *grammar, ingot_string bytes, ingot_state next) {
    for (size_t i = bytes.size; i-- > 0 && next != INGOT_STATE_NONE;) {
        next = ingot_grammar_range(grammar, (uint8_t)bytes.data[i], (uint8_t)bytes.data[i], next);
    }
    return next;
}

ingot_state ingot_grammar_text(ingot_grammar *grammar, const char *text, ingot_state next) {
    return ingot_grammar_bytes(grammar, ingot_string_of(text), next);
}

ingot_state ingot_grammar_either(ingot_grammar *grammar, ingot_state a, ingot_state b) {
    if (a == INGOT_STATE_NONE || b == INGOT_STATE_NONE) {
        return a == INGOT_STATE_NONE ? b : a;
    }
    return ingot_grammar_add(grammar, (ingot_state_node){INGOT_STATE_FORKS, a, .other = b});
}

ingot_state ingot_grammar_call(ingot_grammar *grammar, ingot_state rule, ingot_state next) {
    return rule == INGOT_STATE_NONE || next == INGOT_STATE_NONE
               ? INGOT_STATE_NONE
               : ingot_grammar_add(grammar,
                                   (ingot_state_node){INGOT_STATE_CALLS, next, .other = rule});
}

ingot_state ingot_grammar_declare(ingot_grammar *grammar) {
    return ingot_grammar_add(grammar, (ingot_state_node){.kind = INGOT_STATE_FORKS});
}

void ingot_grammar_define(ingot_grammar *grammar, ingot_state declared, ingot_state definition) {
    if (declared != INGOT_STATE_NONE) {
        grammar->nodes[declared].next = definition;
    }
}

ingot_state ingot_grammar_repeat(ingot_grammar *grammar, ingot_state rule, size_t least,
                                 size_t most, ingot_state next) {
    if (least > most) {
        return INGOT_STATE_NONE;
    }
    ingot_state state = next;
    if (most == INGOT_UNBOUNDED) {
        state = ingot_grammar_declare(grammar);
        ingot_state again = ingot_grammar_call(grammar, rule, state);
        ingot_grammar_define(grammar, state, ingot_grammar_either(grammar, again, next));
    } else if (rule != INGOT_STATE_NONE) {
        for (size_t i = least; i < ingot_min(most, INGOT_GRAMMAR_MAX_REPEATS); i++) {
            state = ingot_grammar_either(grammar, ingot_grammar_call(grammar, rule, state), next);
            if (grammar->status != INGOT_OK) {
                break;
            }
        }
    }
    for (size_t i = 0; i < least && state != INGOT_STATE_NONE; i++) {
        state = ingot_grammar_call(grammar, rule, state);
    }
    return state;
}

/* Any byte but the two, which may be the same. */
static ingot_state other_byte(ingot_grammar *grammar, uint8_t a, uint8_t b, ingot_state next) {
    const ingot_symbol low = a < b ? a : b;
    const ingot_symbol high = a < b ? b : a;
    ingot_state state = ingot_grammar_range(grammar, high + 1, UINT8_MAX, next);
    state =
        ingot_grammar_either(grammar, state, ingot_grammar_range(grammar, low + 1, high - 1, next));
    return ingot_grammar_either(grammar, state, ingot_grammar_range(grammar, 0, low - 1, next));
}

ingot_state ingot_grammar_until(ingot_grammar *grammar, const char *marker, ingot_state next) {
    const uint8_t first = (uint8_t)marker[0];
    const ingot_state unmatched = ingot_grammar_declare(grammar);
    const ingot_state one_matched = ingot_grammar_declare(grammar);
    const ingot_state restart = ingot_grammar_range(grammar, first, first, one_matched);
    for (size_t i = strlen(marker); i-- > 1;) {
        const uint8_t byte = (uint8_t)marker[i];
        next = ingot_grammar_range(grammar, byte, byte, next);
        next = ingot_grammar_either(grammar, next, byte == first ? INGOT_STATE_NONE : restart);
        next = ingot_grammar_either(grammar, next, other_byte(grammar, first, byte, unmatched));
    }
    ingot_grammar_define(grammar, one_matched, next);
    ingot_grammar_define(
        grammar, unmatched,
        ingot_grammar_either(grammar, restart, other_byte(grammar, first, first, unmatched)));
    return unmatched;
}

static bool leads_to_end(const ingot_grammar *grammar, const ingot_state_node *node) {
    const bool by_next = !grammar->nodes[node->next].is_dead;
    const bool by_other = !grammar->nodes[node->other].is_dead;
    return node->kind == INGOT_STATE_CALLS ? by_next && by_other : by_next || by_other;
}

/* Edge 2n is state n's `next`, and 2n + 1 its `other`. Those into one state form a list. */
typedef struct back_edges {
    uint32_t *first;     /* [states] */
    uint32_t *following; /* [2 states] */
    ingot_state *queue;  /* [states] */
} back_edges;

static void mark_dead_ends(ingot_grammar *grammar, back_edges edges) {
    for (uint32_t edge = 2 * (INGOT_STATE_END + 1); edge < 2 * grammar->count; edge++) {
        ingot_state_node *node = &grammar->nodes[edge / 2];
        const ingot_state target = edge % 2 ? node->other : node->next;
        edges.following[edge] = edges.first[target];
        edges.first[target] = edge;
        node->is_dead = true;
    }
    size_t queued = 0;
    edges.queue[queued++] = INGOT_STATE_END;
    while (queued > 0) {
        const ingot_state living = edges.queue[--queued];
        for (uint32_t edge = edges.first[living]; edge != 0; edge = edges.following[edge]) {
            ingot_state_node *node = &grammar->nodes[edge / 2];
            if (node->is_dead && leads_to_end(grammar, node)) {
                node->is_dead = false;
                edges.queue[queued++] = edge / 2;
            }
        }
    }
}

ingot_status ingot_grammar_finish(ingot_grammar *grammar, ingot_state start) {
    INGOT_TRY(grammar->status);
    const size_t count = grammar->count;
    uint32_t *memory = ingot_alloc(4 * count, sizeof *memory);
    if (!memory) {
        return ingot_fail_memory();
    }
    mark_dead_ends(grammar, (back_edges){memory, memory + count, memory + 3 * count});
    ingot_free(memory);
    grammar->start = start;
    return grammar->nodes[start].is_dead
               ? ingot_fail(INGOT_BAD_ARGUMENT, "no value that can be written satisfies it")
               : INGOT_OK;
}
