/* The rules for a schema's arrays and objects. */
#include "base/size.h"
#include "text/grammar/schema.h"

enum {
    NAME_WORK = 16 /* what hashing and keeping one counts as */
};

static ingot_state after_comma(ingot_schema_compiler *c, ingot_state next) {
    return ingot_grammar_text(c->reader.grammar, ",", ingot_schema_space(c, next));
}

/* `contents` leads to `closing`. */
static ingot_state enclose(ingot_schema_compiler *c, const char *opening, ingot_state contents,
                           ingot_state closing, bool may_be_empty) {
    ingot_grammar *g = c->reader.grammar;
    const ingot_state state =
        ingot_grammar_either(g, contents, may_be_empty ? closing : INGOT_STATE_NONE);
    return ingot_grammar_text(g, opening, ingot_schema_space(c, state));
}

/* How many of the first items have schemas of their own. */
static size_t count_positions(ingot_schema_reader *r, const ingot_schema_set *set) {
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *first = ingot_schema_keyword(r, set->members[i], "prefixItems");
        const ingot_json *all = ingot_schema_keyword(r, set->members[i], "items");
        count = ingot_max(count, first ? first->count : 0);
        count = ingot_max(count, ingot_json_is(all, INGOT_JSON_ARRAY) ? all->count : 0);
    }
    return count;
}

ingot_state ingot_schema_array(ingot_schema_compiler *c, const ingot_schema_set *set) {
    ingot_schema_reader *r = &c->reader;
    ingot_grammar *g = r->grammar;
    const size_t least = ingot_schema_least(r, set, "minItems");
    const size_t most = ingot_schema_most(r, set, "maxItems");
    const size_t leading = ingot_min(ingot_max(count_positions(r, set), 1), most);
    const ingot_state bracket = ingot_grammar_text(g, "]", INGOT_STATE_END);
    const ingot_state closing = ingot_schema_space(c, bracket);

    const ingot_schema_set later = ingot_schema_of_item(r, set, leading);
    const ingot_state another = after_comma(c, ingot_schema_value(c, &later, INGOT_STATE_END));
    ingot_state state =
        ingot_grammar_repeat(g, another, least - ingot_min(least, leading),
                             most == INGOT_UNBOUNDED ? most : most - leading, closing);
    for (size_t i = leading; i-- > 0 && ingot_schema_spend(r, 0);) {
        const ingot_schema_set item = ingot_schema_of_item(r, set, i);
        state = ingot_schema_value(c, &item, state);
        if (i > 0) {
            state = ingot_grammar_either(g, after_comma(c, state),
                                         i >= least ? closing : INGOT_STATE_NONE);
        }
    }
    return enclose(c, "[", leading > 0 ? state : INGOT_STATE_NONE, bracket, least == 0);
}

typedef struct name_list {
    ingot_string *items;
    size_t count;
    size_t capacity;
    ingot_string_map seen;
} name_list;

static ingot_status add_name(name_list *names, ingot_string name) {
    if (ingot_string_map_get(&names->seen, name, NULL)) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_string_map_put(&names->seen, name, 0));
    INGOT_TRY(INGOT_GROW(names->items, names->capacity, names->count + 1));
    names->items[names->count++] = name;
    return INGOT_OK;
}

static ingot_status list_names(ingot_schema_reader *r, const ingot_schema_set *set,
                               name_list *names) {
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *listed = ingot_schema_keyword(r, set->members[i], "properties");
        for (size_t j = 0; listed && j < listed->count && ingot_schema_spend(r, NAME_WORK); j++) {
            INGOT_TRY(add_name(names, listed->items[j].key));
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *required = ingot_schema_keyword(r, set->members[i], "required");
        for (size_t j = 0; required && j < required->count && ingot_schema_spend(r, NAME_WORK);
             j++) {
            INGOT_TRY(ingot_json_text(&required->items[j])
                          ? add_name(names, required->items[j].string)
                          : ingot_fail(INGOT_BAD_ARGUMENT, "\"required\" must list strings"));
        }
        const ingot_json *tag = ingot_schema_discriminator(r, set->members[i]);
        INGOT_TRY(tag ? add_name(names, tag->string) : INGOT_OK);
    }
    return INGOT_OK;
}

const ingot_string *ingot_schema_names(ingot_schema_compiler *c, const ingot_schema_set *set,
                                       size_t *count) {
    ingot_schema_reader *r = &c->reader;
    name_list names = {0};
    ingot_grammar_check(r->grammar, list_names(r, set, &names), INGOT_STATE_NONE);
    const ingot_string *kept =
        ingot_arena_copy(&c->arena, names.items, names.count, sizeof *names.items);
    if (!kept) {
        ingot_grammar_fail(r->grammar, INGOT_NO_MEMORY, "out of memory");
    }
    *count = kept && r->grammar->status == INGOT_OK ? names.count : 0;
    ingot_string_map_free(&names.seen);
    ingot_free(names.items);
    return kept;
}

static ingot_state after_key(ingot_schema_compiler *c, const ingot_schema_set *set,
                             ingot_string name, ingot_state next) {
    ingot_grammar *g = c->reader.grammar;
    const ingot_schema_set inner = ingot_schema_of_property(&c->reader, set, name);
    const ingot_state value = ingot_schema_value(c, &inner, next);
    return ingot_grammar_text(g, ":",
                              ingot_grammar_either(g, ingot_grammar_text(g, " ", value), value));
}

static ingot_schema_set schema_of_keys(ingot_schema_reader *r, const ingot_schema_set *set) {
    ingot_schema_set keys = {.types = INGOT_SCHEMA_STRING};
    for (size_t i = 0; i < set->count; i++) {
        ingot_schema_set_add(r, &keys, ingot_schema_keyword(r, set->members[i], "propertyNames"));
    }
    return keys;
}

/* An empty "properties" lists all that is wanted too, unless more is expressly allowed. */
static bool wants_no_members(ingot_schema_reader *r, const ingot_schema_set *set) {
    bool has_list = false;
    for (size_t i = 0; i < set->count; i++) {
        if (ingot_schema_keyword(r, set->members[i], "additionalProperties")) {
            return false;
        }
        has_list |= ingot_schema_keyword(r, set->members[i], "properties") != NULL;
    }
    return has_list;
}

/* Of an object that lists no names. */
static ingot_state free_members(ingot_schema_compiler *c, const ingot_schema_set *set,
                                const ingot_schema_set *keys, ingot_state closing) {
    ingot_grammar *g = c->reader.grammar;
    const ingot_state member =
        ingot_schema_value(c, keys, after_key(c, set, (ingot_string){0}, INGOT_STATE_END));
    const ingot_state another = after_comma(c, member);
    return ingot_grammar_call(g, member,
                              ingot_grammar_repeat(g, another, 0, INGOT_UNBOUNDED, closing));
}

ingot_state ingot_schema_object(ingot_schema_compiler *c, const ingot_schema_set *set) {
    ingot_schema_reader *r = &c->reader;
    ingot_grammar *g = r->grammar;
    const ingot_state brace = ingot_grammar_text(g, "}", INGOT_STATE_END);
    const ingot_state closing = ingot_schema_space(c, brace);
    const ingot_schema_set keys = schema_of_keys(r, set);
    size_t count;
    const ingot_string *names = ingot_schema_names(c, set, &count);
    if (count == 0) {
        const ingot_state any =
            wants_no_members(r, set) ? INGOT_STATE_NONE : free_members(c, set, &keys, closing);
        return enclose(c, "{", any, brace, true);
    }
    const ingot_state key_rule = ingot_schema_value(c, &keys, INGOT_STATE_END);

    /* Going backwards: the members that may come next, and whether the object may end first. */
    ingot_state members = INGOT_STATE_NONE;
    bool may_end = true;
    for (size_t i = count; i-- > 0 && ingot_schema_spend(r, 0);) {
        const ingot_state rest =
            ingot_grammar_either(g, after_comma(c, members), may_end ? closing : INGOT_STATE_NONE);
        const ingot_json key = {INGOT_JSON_STRING, .string = names[i]};
        const bool is_allowed =
            keys.count == 0 ? keys.types != 0 : ingot_schema_fits(c, key_rule, &key);
        const ingot_state member =
            is_allowed ? ingot_grammar_json(g, &key, after_key(c, set, names[i], rest))
                       : INGOT_STATE_NONE;
        const bool is_required = ingot_schema_requires(r, set, names[i]);
        members = ingot_grammar_either(g, member, is_required ? INGOT_STATE_NONE : members);
        may_end &= !is_required;
    }
    return enclose(c, "{", members, brace, may_end);
}
