/* The JSON schemas that all apply to one value. `$ref`, `allOf` and a chosen branch of `anyOf` each
 * add one, so that what follows needs only the plain keywords. */
#ifndef INGOT_TEXT_GRAMMAR_SCHEMA_SET_H
#define INGOT_TEXT_GRAMMAR_SCHEMA_SET_H

#include "base/json.h"
#include "text/grammar/numbers.h"
#include "text/grammar/schema_index.h"

enum {
    INGOT_SCHEMA_SET_SIZE = 32,
    INGOT_SCHEMA_BYTES_PER_WORK = 64, /* of strings that are compared */
    INGOT_SCHEMA_MAX_DEPTH = 128,     /* of values, choices and references within each other */
    INGOT_SCHEMA_MAX_WORK = 1 << 26   /* members and items looked at */
};

typedef enum ingot_schema_type {
    INGOT_SCHEMA_NULL = 1,
    INGOT_SCHEMA_BOOLEAN = 2,
    INGOT_SCHEMA_INTEGER = 4,
    INGOT_SCHEMA_FRACTION = 8, /* the numbers that are no integers */
    INGOT_SCHEMA_STRING = 16,
    INGOT_SCHEMA_ARRAY = 32,
    INGOT_SCHEMA_OBJECT = 64,
    INGOT_SCHEMA_ANY = 127,
} ingot_schema_type;

/* Failures go to the grammar. */
typedef struct ingot_schema_reader {
    ingot_grammar *grammar;
    const ingot_json *root; /* where references start */
    bool is_lenient;        /* it passes over the keywords that cannot be enforced */
    size_t work;
    ingot_schema_index *index; /* may be NULL */
} ingot_schema_reader;

/* Start from {INGOT_SCHEMA_ANY}. It has no padding, and so can be a key. */
typedef struct ingot_schema_set {
    size_t types; /* the flags that all of them allow */
    size_t count;
    const ingot_json *members[INGOT_SCHEMA_SET_SIZE]; /* those with keywords beyond the type */
} ingot_schema_set;

/* Whether to go on: false after any failure. */
bool ingot_schema_spend(ingot_schema_reader *reader, size_t work);

/* Searches a long list by the index. False if the caller must go through the list itself. */
bool ingot_schema_look_up(ingot_schema_reader *reader, const ingot_json *list, ingot_string name,
                          const ingot_json **found);

/* As ingot_json_get, but null is a value, and the time counts. */
const ingot_json *ingot_schema_find(ingot_schema_reader *reader, const ingot_json *object,
                                    ingot_string key);

/* A member's keyword, whose value is known to be of the right kind; or NULL. */
const ingot_json *ingot_schema_keyword(ingot_schema_reader *reader, const ingot_json *member,
                                       const char *keyword);

/* It accepts NULL, and refuses a keyword that cannot be enforced. */
void ingot_schema_set_add(ingot_schema_reader *reader, ingot_schema_set *set,
                          const ingot_json *schema);

/* Of an object's member; a `name` of {NULL} stands for those that no schema lists. */
ingot_schema_set ingot_schema_of_property(ingot_schema_reader *reader, const ingot_schema_set *set,
                                          ingot_string name);
ingot_schema_set ingot_schema_of_item(ingot_schema_reader *reader, const ingot_schema_set *set,
                                      size_t index);

ingot_schema_set ingot_schema_with(ingot_schema_reader *reader, const ingot_schema_set *set,
                                   const ingot_json *schema);

/* Each member may have two choices, "anyOf" and "oneOf". Adding a member renumbers none. */
static inline size_t ingot_schema_choice_count(const ingot_schema_set *set) {
    return 2 * set->count;
}

/* Its branches, or NULL. */
const ingot_json *ingot_schema_choice(ingot_schema_reader *reader, const ingot_schema_set *set,
                                      size_t choice);

/* The tightest of the members' bounds. */
size_t ingot_schema_least(ingot_schema_reader *reader, const ingot_schema_set *set,
                          const char *keyword);
size_t ingot_schema_most(ingot_schema_reader *reader, const ingot_schema_set *set,
                         const char *keyword);
ingot_bound ingot_schema_bound(ingot_schema_reader *reader, const ingot_schema_set *set,
                               bool is_upper);

/* OpenAPI's name for the member that tells a union's branches apart, or NULL. It counts as
 * required. */
const ingot_json *ingot_schema_discriminator(ingot_schema_reader *reader, const ingot_json *member);

bool ingot_schema_requires(ingot_schema_reader *reader, const ingot_schema_set *set,
                           ingot_string name);

typedef struct ingot_json_list {
    const ingot_json *items; /* NULL if there is no list */
    size_t count;
} ingot_json_list;

/* The values of the first `const` or `enum`. */
ingot_json_list ingot_schema_values(ingot_schema_reader *reader, const ingot_schema_set *set);

/* Whether any keyword but those and the choices could rule a listed value out. */
bool ingot_schema_limits_values(ingot_schema_reader *reader, const ingot_schema_set *set);

/* Whether the types, and every `const` and `enum`, allow the value. */
bool ingot_schema_lists(ingot_schema_reader *reader, const ingot_schema_set *set,
                        const ingot_json *value);

/* The set's types, less those that no branch of a choice and no listed value has. */
size_t ingot_schema_possible_types(ingot_schema_reader *reader, const ingot_schema_set *set);

/* Whether types, listed values or a required member show that no value of the set satisfies both.
 */
bool ingot_schemas_exclude(ingot_schema_reader *reader, const ingot_schema_set *set,
                           const ingot_json *a, const ingot_json *b);

#endif
