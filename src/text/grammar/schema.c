#include "text/grammar/schema.h"

#include "base/json_writer.h"
#include "base/size.h"
#include "text/grammar/characters.h"
#include "text/grammar/matcher.h"
#include "text/grammar/regex.h"

#include <stddef.h>
#include <string.h>

enum {
    LONGEST_INDENT = 32,
    BYTE_WORK = 256 /* what a byte of a pattern, or of a value to be matched, counts as */
};

#define DAY                                                                                        \
    "[1-9]\\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-" \
    "31)"
#define LEAP_DAY "([1-9]\\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)-02-29"
#define DATE "(" DAY "|" LEAP_DAY ")"
#define HOUR "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR ":[0-5]\\d(\\.\\d{1,6})?(Z|[+-]" HOUR ")"
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define HEX "[0-9a-f]"
#define HOST "([a-zA-Z0-9]+(-[a-zA-Z0-9]+)*\\.)+[a-zA-Z]{2,24}"

/* Any other format is a mere annotation. */
static const char *const formats[][2] = {
    {"date", "^" DATE "$"},
    {"time", "^" TIME "$"},
    {"date-time", "^" DATE "T" TIME "$"},
    {"uuid", "^" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$"},
    {"ipv4", "^" OCTET "(\\." OCTET "){3}$"},
    {"email", "^[\\w+-]+(\\.[\\w+-]+)*@" HOST "$"},
};

void ingot_schema_compiler_free(ingot_schema_compiler *c) {
    ingot_string_map_free(&c->rules);
    ingot_schema_index_free(&c->index);
    ingot_arena_free(&c->arena);
}

ingot_schema_set ingot_schema_begin(ingot_schema_compiler *c, const ingot_json *schema,
                                    size_t types) {
    ingot_schema_set set = {.types = types};
    c->reader.root = schema;
    c->reader.index = &c->index;
    ingot_schema_set_add(&c->reader, &set, schema);
    return set;
}

ingot_state ingot_schema_space(ingot_schema_compiler *c, ingot_state next) {
    ingot_grammar *g = c->reader.grammar;
    const ingot_state end = INGOT_STATE_END;
    if (!c->space) {
        const ingot_state blank = ingot_grammar_text(g, " ", end);
        const ingot_state step = ingot_grammar_either(g, blank, ingot_grammar_text(g, "\t", end));
        const ingot_state line =
            ingot_grammar_text(g, "\n", ingot_grammar_repeat(g, step, 0, LONGEST_INDENT, end));
        c->space = ingot_grammar_either(g, ingot_grammar_either(g, blank, line), end);
    }
    return ingot_grammar_call(g, c->space, next);
}

ingot_state ingot_grammar_json(ingot_grammar *g, const ingot_json *value, ingot_state next) {
    if (next == INGOT_STATE_NONE || g->status != INGOT_OK) {
        return INGOT_STATE_NONE;
    }
    ingot_buffer text = {0};
    next = ingot_grammar_check(g, ingot_json_format(value, &text), next);
    next = ingot_grammar_bytes(g, ingot_buffer_view(&text), next);
    ingot_buffer_free(&text);
    return next;
}

/* A pattern goes before a format, which is an annotation by the standard. */
static ingot_string pattern_of(ingot_schema_reader *r, const ingot_schema_set *set) {
    ingot_string pattern = {0};
    ingot_string by_format = {0};
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *own = ingot_schema_keyword(r, set->members[i], "pattern");
        if (own && pattern.data && !ingot_string_equal(own->string, pattern)) {
            ingot_grammar_fail(r->grammar, INGOT_UNSUPPORTED,
                               "two patterns for one string cannot be enforced");
        }
        pattern = own ? own->string : pattern;
        const ingot_json *format = ingot_schema_keyword(r, set->members[i], "format");
        for (size_t j = 0; format && j < INGOT_COUNT(formats); j++) {
            if (ingot_string_is(format->string, formats[j][0])) {
                by_format = ingot_string_of(formats[j][1]);
            }
        }
    }
    pattern = pattern.data ? pattern : by_format;
    return ingot_schema_spend(r, BYTE_WORK * ingot_min(pattern.size, INGOT_REGEX_MAX_BYTES))
               ? pattern
               : (ingot_string){0};
}

static ingot_state build_string(ingot_schema_compiler *c, const ingot_schema_set *set) {
    ingot_grammar *g = c->reader.grammar;
    const size_t least = ingot_schema_least(&c->reader, set, "minLength");
    const size_t most = ingot_schema_most(&c->reader, set, "maxLength");
    const ingot_string pattern = pattern_of(&c->reader, set);
    c->character = c->character ? c->character : ingot_grammar_any_character(g);
    ingot_state state = ingot_grammar_text(g, "\"", INGOT_STATE_END);
    state = pattern.data ? ingot_grammar_regex(g, pattern, c->character, least, most, state)
                         : ingot_grammar_repeat(g, c->character, least, most, state);
    return ingot_grammar_text(g, "\"", state);
}

static ingot_state build_types(ingot_schema_compiler *c, const ingot_schema_set *set) {
    ingot_grammar *g = c->reader.grammar;
    const ingot_state end = INGOT_STATE_END;
    ingot_state rule =
        set->types & INGOT_SCHEMA_NULL ? ingot_grammar_text(g, "null", end) : INGOT_STATE_NONE;
    if (set->types & INGOT_SCHEMA_BOOLEAN) {
        rule = ingot_grammar_either(g, rule, ingot_grammar_text(g, "true", end));
        rule = ingot_grammar_either(g, rule, ingot_grammar_text(g, "false", end));
    }
    if (set->types & INGOT_SCHEMA_INTEGER) {
        const ingot_bound low = ingot_schema_bound(&c->reader, set, false);
        const ingot_bound high = ingot_schema_bound(&c->reader, set, true);
        const bool is_integer = !(set->types & INGOT_SCHEMA_FRACTION);
        rule = ingot_grammar_either(g, rule, ingot_grammar_number(g, low, high, is_integer, end));
    }
    if (set->types & INGOT_SCHEMA_STRING) {
        rule = ingot_grammar_either(g, rule, build_string(c, set));
    }
    if (set->types & INGOT_SCHEMA_ARRAY) {
        rule = ingot_grammar_either(g, rule, ingot_schema_array(c, set));
    }
    if (set->types & INGOT_SCHEMA_OBJECT) {
        rule = ingot_grammar_either(g, rule, ingot_schema_object(c, set));
    }
    return rule;
}

bool ingot_schema_fits(ingot_schema_compiler *c, ingot_state rule, const ingot_json *value) {
    ingot_grammar *g = c->reader.grammar;
    ingot_buffer text = {0};
    bool matches = false;
    ingot_status status = ingot_json_format(value, &text);
    if (status == INGOT_OK && ingot_schema_spend(&c->reader, BYTE_WORK * text.size)) {
        status =
            ingot_grammar_matches(g, rule, ingot_buffer_view(&text), &matches, &c->reader.work);
    }
    ingot_buffer_free(&text);
    return ingot_grammar_check(g, status, INGOT_STATE_END) && matches;
}

/* Those that the other keywords allow too. */
static ingot_state build_values(ingot_schema_compiler *c, const ingot_schema_set *set,
                                ingot_json_list values) {
    ingot_schema_reader *r = &c->reader;
    const bool has_others = ingot_schema_limits_values(r, set);
    const ingot_state others = has_others ? build_types(c, set) : INGOT_STATE_NONE;
    ingot_state rule = INGOT_STATE_NONE;
    for (size_t i = 0; i < values.count && ingot_schema_spend(r, 0); i++) {
        const ingot_json *value = &values.items[i];
        if (ingot_schema_lists(r, set, value) &&
            (!has_others || ingot_schema_fits(c, others, value))) {
            rule = ingot_grammar_either(r->grammar, rule,
                                        ingot_grammar_json(r->grammar, value, INGOT_STATE_END));
        }
    }
    return rule;
}

/* Otherwise a value of one branch might satisfy another too, which "oneOf" forbids. */
static void check_exclusive(ingot_schema_reader *r, const ingot_schema_set *set,
                            const ingot_json *branches) {
    for (size_t i = 0; i < branches->count && ingot_schema_spend(r, 0); i++) {
        for (size_t j = 0; j < i && ingot_schema_spend(r, 0); j++) {
            if (!ingot_schemas_exclude(r, set, &branches->items[i], &branches->items[j])) {
                ingot_grammar_fail(r->grammar, INGOT_UNSUPPORTED,
                                   "\"oneOf\" cannot be enforced, as branches %zu and %zu may "
                                   "overlap; \"anyOf\" can",
                                   j + 1, i + 1);
            }
        }
    }
}

static ingot_state build(ingot_schema_compiler *c, const ingot_schema_set *set, size_t choice);

/* The choices before `choice` are made. */
static ingot_state build_choices(ingot_schema_compiler *c, const ingot_schema_set *set,
                                 size_t choice) {
    ingot_schema_reader *r = &c->reader;
    for (; choice < ingot_schema_choice_count(set); choice++) {
        const ingot_json *branches = ingot_schema_choice(r, set, choice);
        if (!branches) {
            continue;
        }
        if (ingot_string_is(branches->key, "oneOf")) {
            check_exclusive(r, set, branches);
        }
        ingot_state rule = INGOT_STATE_NONE;
        for (size_t i = 0; i < branches->count && ingot_schema_spend(r, 0); i++) {
            const ingot_schema_set chosen = ingot_schema_with(r, set, &branches->items[i]);
            rule = ingot_grammar_either(r->grammar, rule, build(c, &chosen, choice + 1));
        }
        return rule;
    }
    const ingot_json_list values = ingot_schema_values(r, set);
    return values.items ? build_values(c, set, values) : build_types(c, set);
}

static ingot_state build(ingot_schema_compiler *c, const ingot_schema_set *set, size_t choice) {
    if (c->depth == INGOT_SCHEMA_MAX_DEPTH) {
        return ingot_grammar_fail(c->reader.grammar, INGOT_LIMIT,
                                  "it is nested deeper than %d levels", INGOT_SCHEMA_MAX_DEPTH);
    }
    c->depth++;
    const ingot_state rule = set->types ? build_choices(c, set, choice) : INGOT_STATE_NONE;
    c->depth--;
    return rule;
}

/* Each set gets one rule, which is also how a schema comes to contain itself. */
ingot_state ingot_schema_value(ingot_schema_compiler *c, const ingot_schema_set *set,
                               ingot_state next) {
    ingot_grammar *g = c->reader.grammar;
    ingot_string key = {(const char *)set,
                        offsetof(ingot_schema_set, members) + set->count * sizeof(void *)};
    ingot_state rule = INGOT_STATE_NONE;
    if (g->status == INGOT_OK && set->types && !ingot_string_map_get(&c->rules, key, &rule)) {
        rule = ingot_grammar_declare(g);
        key.data = ingot_arena_copy(&c->arena, key.data, key.size, 1);
        rule = ingot_grammar_check(
            g, key.data ? ingot_string_map_put(&c->rules, key, rule) : ingot_fail_memory(), rule);
        ingot_grammar_define(g, rule, build(c, set, 0));
    }
    return ingot_grammar_call(g, rule, next);
}
