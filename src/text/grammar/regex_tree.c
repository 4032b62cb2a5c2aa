#include "text/grammar/regex_tree.h"

#include "text/grammar/characters.h"
#include "text/grammar/regex.h"
#include "text/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct span {
    int32_t low;
    int32_t high;
} span;

enum {
    NO_CHARACTER = -1
};

typedef struct parser {
    ingot_grammar *grammar;
    ingot_arena *arena;
    ingot_string pattern; /* NUL-terminated */
    const char *at;
    ingot_state any;
    span *spans; /* of the class that is being read */
    size_t span_count;
    size_t span_capacity;
} parser;

static void refuse(parser *p, const char *what) {
    ingot_grammar_fail(p->grammar, INGOT_UNSUPPORTED, "the pattern '%.*s' has %s at byte %zu",
                       INGOT_STRING_ARGS(p->pattern), what, (size_t)(p->at - p->pattern.data));
}

static bool is_over(const parser *p) {
    return p->at == p->pattern.data + p->pattern.size || p->grammar->status != INGOT_OK;
}

static bool take(parser *p, const char *text) {
    bool found = strncmp(p->at, text, strlen(text)) == 0;
    p->at += found ? strlen(text) : 0;
    return found;
}

static int32_t take_character(parser *p) {
    if (is_over(p)) {
        refuse(p, "an early end");
        return 0;
    }
    ingot_utf8_char next = ingot_utf8_at(p->pattern, (size_t)(p->at - p->pattern.data));
    p->at += next.size;
    return next.state == INGOT_UTF8_VALID ? next.code_point : 0xFFFD;
}

/* ---- Classes ---- */

static void add_span(parser *p, int32_t low, int32_t high) {
    ingot_status status = INGOT_GROW(p->spans, p->span_capacity, p->span_count + 1);
    if (ingot_grammar_check(p->grammar, status, INGOT_STATE_END) && low <= high) {
        p->spans[p->span_count++] = (span){low, high};
    }
}

/* `spans` ascend by their starts. NULL stands for the parser's first, which may move meanwhile. */
static void add_complement(parser *p, const span *spans, size_t count) {
    int32_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const span own = spans ? spans[i] : p->spans[i];
        add_span(p, next, own.low - 1);
        next = own.high < next ? next : own.high + 1;
    }
    add_span(p, next, INGOT_LAST_CODE_POINT);
}

static bool add_named_class(parser *p, int32_t letter) {
    static const struct {
        char letter;
        size_t count;
        span spans[10];
    } classes[] = {
        {'d', 1, {{'0', '9'}}},
        {'w', 4, {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}},
        {'s',
         10,
         {{'\t', '\r'},
          {' ', ' '},
          {0xA0, 0xA0},
          {0x1680, 0x1680},
          {0x2000, 0x200A},
          {0x2028, 0x2029},
          {0x202F, 0x202F},
          {0x205F, 0x205F},
          {0x3000, 0x3000},
          {0xFEFF, 0xFEFF}}},
    };
    for (size_t i = 0; i < INGOT_COUNT(classes); i++) {
        if (letter == toupper(classes[i].letter)) {
            add_complement(p, classes[i].spans, classes[i].count);
            return true;
        }
        if (letter == classes[i].letter) {
            for (size_t j = 0; j < classes[i].count; j++) {
                add_span(p, classes[i].spans[j].low, classes[i].spans[j].high);
            }
            return true;
        }
    }
    return false;
}

static int32_t take_hexadecimal(parser *p, size_t count) {
    char digits[5] = "";
    if (strspn(p->at, "0123456789abcdefABCDEF") < count) {
        refuse(p, "a malformed escape");
        return 0;
    }
    memcpy(digits, p->at, count);
    p->at += count;
    return (int32_t)strtol(digits, NULL, 16);
}

/* Gives a character, or adds a class such as \d itself. */
static int32_t take_member(parser *p) {
    static const char letters[] = "nrtfv0";
    static const char meanings[] = {'\n', '\r', '\t', '\f', '\v', '\0'};
    if (!take(p, "\\")) {
        return take_character(p);
    }
    const int32_t letter = take_character(p);
    if (letter > 0x7F || !isalnum(letter)) {
        return letter;
    }
    if (strchr(letters, letter)) {
        return meanings[strchr(letters, letter) - letters];
    }
    if (letter == 'x' || letter == 'u') {
        return take_hexadecimal(p, letter == 'x' ? 2 : 4);
    }
    if (!add_named_class(p, letter)) {
        refuse(p, "an escape that is not supported");
    }
    return NO_CHARACTER;
}

static void add_member(parser *p, bool allows_range) {
    const int32_t low = take_member(p);
    if (low == NO_CHARACTER) {
        return;
    }
    int32_t high = low;
    if (allows_range && p->at[0] == '-' && p->at[1] != ']' && take(p, "-")) {
        high = take_member(p);
    }
    if (high < low) {
        refuse(p, "a malformed range");
    }
    add_span(p, low, high);
}

static int compare_spans(const void *a, const void *b) {
    return ((const span *)a)->low - ((const span *)b)->low;
}

static ingot_state parse_class(parser *p) {
    static const span line_ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
    size_t first = 0;
    p->span_count = 0;
    if (take(p, ".")) {
        add_complement(p, line_ends, INGOT_COUNT(line_ends));
    } else if (take(p, "[")) {
        const bool is_negated = take(p, "^");
        while (p->grammar->status == INGOT_OK && !take(p, "]")) {
            add_member(p, true);
        }
        if (is_negated) {
            first = p->span_count;
            if (first > 0) {
                qsort(p->spans, first, sizeof *p->spans, compare_spans);
            }
            add_complement(p, NULL, first);
        }
    } else {
        add_member(p, false);
    }
    ingot_state rule = INGOT_STATE_NONE;
    for (size_t i = first; i < p->span_count; i++) {
        rule = ingot_grammar_either(
            p->grammar, rule,
            ingot_grammar_characters(p->grammar, p->spans[i].low, p->spans[i].high));
    }
    return rule;
}

/* ---- Terms and branches ---- */

static size_t take_count(parser *p) {
    char *end;
    size_t count = strtoul(p->at, &end, 10);
    p->at = end;
    return count;
}

static void parse_repeats(parser *p, ingot_regex_term *term) {
    term->least = term->most = 1;
    if (*p->at == '*' || *p->at == '+' || *p->at == '?') {
        term->least = *p->at == '+';
        term->most = *p->at++ == '?' ? 1 : INGOT_UNBOUNDED;
    } else if (*p->at == '{' && isdigit((unsigned char)p->at[1]) && take(p, "{")) {
        term->least = term->most = take_count(p);
        if (take(p, ",")) {
            term->most = isdigit((unsigned char)*p->at) ? take_count(p) : INGOT_UNBOUNDED;
        }
        if (!take(p, "}") || term->least > term->most) {
            refuse(p, "a malformed count");
        }
    } else {
        return;
    }
    take(p, "?"); /* laziness changes which match is found, not whether one is */
}

static void *keep(parser *p, const void *item, size_t size) {
    void *copy = ingot_arena_copy(p->arena, item, 1, size);
    if (!copy) {
        ingot_grammar_fail(p->grammar, INGOT_NO_MEMORY, "out of memory");
    }
    return copy;
}

static const ingot_regex_branch *parse_branches(parser *p, size_t depth);

static const ingot_regex_branch *parse_group(parser *p, size_t depth) {
    const bool is_named = p->at[0] == '?' && p->at[1] == '<' && p->at[2] != '=' && p->at[2] != '!';
    if (depth > INGOT_REGEX_MAX_NESTING) {
        ingot_grammar_fail(p->grammar, INGOT_LIMIT, "a pattern nests groups deeper than %d levels",
                           INGOT_REGEX_MAX_NESTING);
    } else if (is_named && strchr(p->at, '>')) {
        p->at = strchr(p->at, '>') + 1;
    } else if (!take(p, "?:") && *p->at == '?') {
        refuse(p, "a lookaround or a flag");
    }
    const ingot_regex_branch *group = is_over(p) ? NULL : parse_branches(p, depth);
    if (!take(p, ")")) {
        refuse(p, "a group that is not closed");
    }
    return group;
}

static const ingot_regex_term *parse_term(parser *p, size_t depth,
                                          const ingot_regex_term *previous) {
    ingot_regex_term term = {.previous = previous};
    if (*p->at && strchr("^$*+?", *p->at)) {
        refuse(p, "an anchor or a quantifier out of place");
    } else if (take(p, "(")) {
        term.group = parse_group(p, depth + 1);
    } else {
        term.characters = parse_class(p);
    }
    parse_repeats(p, &term);
    return keep(p, &term, sizeof term);
}

static const ingot_regex_term *any_run(parser *p, const ingot_regex_term *previous) {
    const ingot_regex_term run = {p->any, NULL, 0, INGOT_UNBOUNDED, previous};
    return keep(p, &run, sizeof run);
}

static const ingot_regex_term *parse_terms(parser *p, size_t depth) {
    const ingot_regex_term *last = depth > 0 || take(p, "^") ? NULL : any_run(p, NULL);
    while (!is_over(p) && *p->at != '|' && *p->at != ')') {
        if (depth == 0 && take(p, "$")) {
            return last;
        }
        last = parse_term(p, depth, last);
    }
    return depth > 0 ? last : any_run(p, last);
}

static const ingot_regex_branch *parse_branches(parser *p, size_t depth) {
    const ingot_regex_branch *branches = NULL;
    do {
        const ingot_regex_branch branch = {parse_terms(p, depth), branches};
        branches = keep(p, &branch, sizeof branch);
    } while (take(p, "|"));
    return branches;
}

const ingot_regex_branch *ingot_regex_parse(ingot_grammar *grammar, ingot_arena *arena,
                                            ingot_string pattern, ingot_state any) {
    if (pattern.size > INGOT_REGEX_MAX_BYTES) {
        ingot_grammar_fail(grammar, INGOT_LIMIT, "a pattern has more than %d bytes",
                           INGOT_REGEX_MAX_BYTES);
        return NULL;
    }
    parser p = {grammar, arena, pattern, pattern.data, .any = any};
    const ingot_regex_branch *branches = parse_branches(&p, 0);
    if (!is_over(&p)) {
        refuse(&p, "text after its end");
    }
    ingot_free(p.spans);
    return branches;
}
