/* What a set of schemas says about its value. */
#include "text/grammar/schema_set.h"

#include <math.h>

ingot_schema_set ingot_schema_of_property(ingot_schema_reader *r, const ingot_schema_set *set,
                                          ingot_string name) {
    ingot_schema_set inner = {.types = INGOT_SCHEMA_ANY};
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *listed = ingot_schema_keyword(r, set->members[i], "properties");
        const ingot_json *own = name.data ? ingot_schema_find(r, listed, name) : NULL;
        ingot_schema_set_add(
            r, &inner,
            own ? own : ingot_schema_keyword(r, set->members[i], "additionalProperties"));
    }
    return inner;
}

ingot_schema_set ingot_schema_of_item(ingot_schema_reader *r, const ingot_schema_set *set,
                                      size_t index) {
    ingot_schema_set inner = {.types = INGOT_SCHEMA_ANY};
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *first = ingot_schema_keyword(r, set->members[i], "prefixItems");
        const ingot_json *rest = ingot_schema_keyword(r, set->members[i], "items");
        if (ingot_json_is(rest, INGOT_JSON_ARRAY)) { /* as drafts before 2020 have it */
            first = rest;
            rest = ingot_schema_keyword(r, set->members[i], "additionalItems");
        }
        ingot_schema_set_add(r, &inner,
                             first && index < first->count ? &first->items[index] : rest);
    }
    return inner;
}

ingot_schema_set ingot_schema_with(ingot_schema_reader *r, const ingot_schema_set *set,
                                   const ingot_json *schema) {
    ingot_schema_set both = *set;
    ingot_schema_set_add(r, &both, schema);
    return both;
}

const ingot_json *ingot_schema_choice(ingot_schema_reader *r, const ingot_schema_set *set,
                                      size_t choice) {
    return ingot_schema_keyword(r, set->members[choice / 2], choice % 2 ? "oneOf" : "anyOf");
}

static bool number_of(const ingot_json *value, long double *number) {
    double real = 0;
    const bool found = ingot_json_number(value, &real);
    *number = ingot_json_is(value, INGOT_JSON_INTEGER) ? (long double)value->integer : real;
    return found;
}

/* The largest of the members' values, each times `sign`. */
static long double largest(ingot_schema_reader *r, const ingot_schema_set *set, const char *keyword,
                           int sign) {
    long double found = -INFINITY;
    for (size_t i = 0; i < set->count; i++) {
        long double number;
        if (number_of(ingot_schema_keyword(r, set->members[i], keyword), &number)) {
            found = fmaxl(found, sign * number);
        }
    }
    return found;
}

static size_t as_count(long double number) {
    return number >= (long double)INT64_MAX ? INGOT_UNBOUNDED : (size_t)fmaxl(number, 0);
}

size_t ingot_schema_least(ingot_schema_reader *r, const ingot_schema_set *set,
                          const char *keyword) {
    return as_count(ceill(largest(r, set, keyword, 1)));
}

size_t ingot_schema_most(ingot_schema_reader *r, const ingot_schema_set *set, const char *keyword) {
    return as_count(-largest(r, set, keyword, -1));
}

ingot_bound ingot_schema_bound(ingot_schema_reader *r, const ingot_schema_set *set, bool is_upper) {
    const char *strict_keyword = is_upper ? "exclusiveMaximum" : "exclusiveMinimum";
    const int sign = is_upper ? -1 : 1;
    const long double plain = largest(r, set, is_upper ? "maximum" : "minimum", sign);
    const long double strict = largest(r, set, strict_keyword, sign);
    bool is_exclusive = strict >= plain;
    for (size_t i = 0; i < set->count; i++) { /* in draft 4 it is a flag on the plain bound */
        is_exclusive |=
            ingot_json_flag(ingot_schema_keyword(r, set->members[i], strict_keyword), false);
    }
    return (ingot_bound){sign * fmaxl(plain, strict), is_exclusive};
}

static bool are_equal(ingot_schema_reader *r, const ingot_json *a, const ingot_json *b) {
    long double x;
    long double y;
    if (!b || !ingot_schema_spend(r, 0)) {
        return false;
    }
    if (number_of(a, &x) && number_of(b, &y)) {
        return x == y;
    }
    if (a->kind != b->kind || a->kind == INGOT_JSON_NULL) {
        return a->kind == b->kind;
    }
    if (a->kind == INGOT_JSON_BOOL) {
        return a->boolean == b->boolean;
    }
    if (a->kind == INGOT_JSON_STRING) {
        return ingot_schema_spend(r, b->string.size / INGOT_SCHEMA_BYTES_PER_WORK) &&
               ingot_string_equal(a->string, b->string);
    }
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const ingot_json *item = &a->items[i];
        equal = are_equal(r, item,
                          a->kind == INGOT_JSON_ARRAY ? &b->items[i]
                                                      : ingot_schema_find(r, b, item->key));
    }
    return equal;
}

static bool holds(ingot_schema_reader *r, const ingot_json *array, const ingot_json *value) {
    if (value >= array->items && value < array->items + array->count) {
        return true;
    }
    const ingot_json *found;
    if (value->kind == INGOT_JSON_STRING && ingot_schema_look_up(r, array, value->string, &found)) {
        return found != NULL;
    }
    for (size_t i = 0; i < array->count && ingot_schema_spend(r, 0); i++) {
        if (are_equal(r, &array->items[i], value)) {
            return true;
        }
    }
    return false;
}

const ingot_json *ingot_schema_discriminator(ingot_schema_reader *r, const ingot_json *member) {
    const ingot_json *name =
        ingot_schema_keyword(r, ingot_schema_keyword(r, member, "discriminator"), "propertyName");
    return ingot_json_text(name) ? name : NULL;
}

bool ingot_schema_requires(ingot_schema_reader *r, const ingot_schema_set *set, ingot_string name) {
    const ingot_json wanted = {INGOT_JSON_STRING, .string = name};
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *required = ingot_schema_keyword(r, set->members[i], "required");
        if ((required && holds(r, required, &wanted)) ||
            are_equal(r, &wanted, ingot_schema_discriminator(r, set->members[i]))) {
            return true;
        }
    }
    return false;
}

ingot_json_list ingot_schema_values(ingot_schema_reader *r, const ingot_schema_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        const ingot_json *only = ingot_schema_keyword(r, set->members[i], "const");
        const ingot_json *listed = ingot_schema_keyword(r, set->members[i], "enum");
        if (only || listed) {
            return only ? (ingot_json_list){only, 1}
                        : (ingot_json_list){listed->items, listed->count};
        }
    }
    return (ingot_json_list){0};
}

static size_t type_of(const ingot_json *value) {
    static const size_t by_kind[] = {
        [INGOT_JSON_NULL] = INGOT_SCHEMA_NULL,       [INGOT_JSON_BOOL] = INGOT_SCHEMA_BOOLEAN,
        [INGOT_JSON_INTEGER] = INGOT_SCHEMA_INTEGER, [INGOT_JSON_REAL] = INGOT_SCHEMA_FRACTION,
        [INGOT_JSON_STRING] = INGOT_SCHEMA_STRING,   [INGOT_JSON_ARRAY] = INGOT_SCHEMA_ARRAY,
        [INGOT_JSON_OBJECT] = INGOT_SCHEMA_OBJECT,
    };
    const bool is_whole = value->kind == INGOT_JSON_REAL && value->real == floor(value->real);
    return is_whole ? INGOT_SCHEMA_INTEGER : by_kind[value->kind];
}

bool ingot_schema_lists(ingot_schema_reader *r, const ingot_schema_set *set,
                        const ingot_json *value) {
    bool allowed = set->types & type_of(value);
    for (size_t i = 0; allowed && i < set->count; i++) {
        const ingot_json *only = ingot_schema_keyword(r, set->members[i], "const");
        const ingot_json *listed = ingot_schema_keyword(r, set->members[i], "enum");
        allowed = (!only || are_equal(r, only, value)) && (!listed || holds(r, listed, value));
    }
    return allowed;
}

static size_t listed_types(ingot_schema_reader *r, const ingot_schema_set *set) {
    const ingot_json_list values = ingot_schema_values(r, set);
    if (!values.items) {
        return set->types;
    }
    size_t types = 0;
    for (size_t i = 0; i < values.count && ingot_schema_spend(r, 0); i++) {
        types |= type_of(&values.items[i]);
    }
    return types & set->types;
}

size_t ingot_schema_possible_types(ingot_schema_reader *r, const ingot_schema_set *set) {
    size_t types = listed_types(r, set);
    for (size_t choice = 0; choice < ingot_schema_choice_count(set); choice++) {
        const ingot_json *branches = ingot_schema_choice(r, set, choice);
        size_t in_any = branches ? 0 : INGOT_SCHEMA_ANY;
        for (size_t i = 0; branches && i < branches->count && ingot_schema_spend(r, 0); i++) {
            ingot_schema_set branch = {.types = INGOT_SCHEMA_ANY};
            ingot_schema_set_add(r, &branch, &branches->items[i]);
            in_any |= listed_types(r, &branch);
        }
        types &= in_any;
    }
    return types;
}
