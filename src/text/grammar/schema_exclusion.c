/* Showing that no value satisfies two schemas, which makes "oneOf" the same as "anyOf". */
#include "text/grammar/schema_set.h"

enum {
    TAG_DEPTH = 2 /* how far inside two objects a member that tells them apart is looked for */
};

typedef struct side {
    ingot_schema_set set;
    size_t open_choice; /* those before it are made, or common to both sides */
} side;

static bool exclude(ingot_schema_reader *r, const side *a, const side *b, size_t depth);

static bool lists_none_of(ingot_schema_reader *r, const side *a, const side *b) {
    const ingot_json_list values = ingot_schema_values(r, &a->set);
    for (size_t i = 0; values.items && i < values.count && ingot_schema_spend(r, 0); i++) {
        if (ingot_schema_lists(r, &b->set, &values.items[i])) {
            return false;
        }
    }
    return values.items != NULL;
}

static bool differ_in(ingot_schema_reader *r, const side *a, const side *b, const ingot_json *name,
                      size_t depth) {
    if (!ingot_json_text(name)) {
        return false;
    }
    const side in_a = {ingot_schema_of_property(r, &a->set, name->string), 0};
    const side in_b = {ingot_schema_of_property(r, &b->set, name->string), 0};
    return exclude(r, &in_a, &in_b, depth + 1);
}

static bool differ_in_a_tag(ingot_schema_reader *r, const side *a, const side *b, size_t depth) {
    bool found = false;
    for (size_t i = 0; i < a->set.count && !found; i++) {
        const ingot_json *required = ingot_schema_keyword(r, a->set.members[i], "required");
        found = differ_in(r, a, b, ingot_schema_discriminator(r, a->set.members[i]), depth);
        for (size_t j = 0; required && j < required->count && !found && ingot_schema_spend(r, 0);
             j++) {
            found = differ_in(r, a, b, &required->items[j], depth);
        }
    }
    return found;
}

/* Whether `a` has a choice left, and then whether each of its branches excludes `b`. */
static bool split(ingot_schema_reader *r, const side *a, const side *b, size_t depth,
                  bool *excludes) {
    for (size_t choice = a->open_choice; choice < ingot_schema_choice_count(&a->set); choice++) {
        const ingot_json *branches = ingot_schema_choice(r, &a->set, choice);
        if (!branches) {
            continue;
        }
        *excludes = true;
        for (size_t i = 0; i < branches->count && *excludes && ingot_schema_spend(r, 0); i++) {
            const side branch = {ingot_schema_with(r, &a->set, &branches->items[i]), choice + 1};
            *excludes = exclude(r, &branch, b, depth);
        }
        return true;
    }
    return false;
}

static bool exclude(ingot_schema_reader *r, const side *a, const side *b, size_t depth) {
    const size_t common = a->set.types & b->set.types;
    bool excludes = common == 0 || lists_none_of(r, a, b) || lists_none_of(r, b, a) ||
                    (common == INGOT_SCHEMA_OBJECT && depth < TAG_DEPTH &&
                     (differ_in_a_tag(r, a, b, depth) || differ_in_a_tag(r, b, a, depth)));
    if (!excludes && !split(r, a, b, depth, &excludes)) {
        split(r, b, a, depth, &excludes);
    }
    return excludes;
}

bool ingot_schemas_exclude(ingot_schema_reader *r, const ingot_schema_set *set, const ingot_json *a,
                           const ingot_json *b) {
    const side with_a = {ingot_schema_with(r, set, a), ingot_schema_choice_count(set)};
    const side with_b = {ingot_schema_with(r, set, b), ingot_schema_choice_count(set)};
    return exclude(r, &with_a, &with_b, 0);
}
