/* Which keywords of JSON Schema are enforced, and adding a schema to a set. */
#include "text/grammar/schema_set.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define KIND(name) (1U << INGOT_JSON_##name)

enum {
    REFUSED = 0,
    NUMBER = KIND(INTEGER) | KIND(REAL),
    SCHEMA = KIND(OBJECT) | KIND(BOOL),
    ANYTHING = 0xFF,
    LISTS_AND_CHOICES = 4 /* the table's first rows */
};

/* With the kinds of value that each takes. As the standard says, unknown keywords assert nothing.
 */
static const struct {
    const char *name;
    unsigned kinds;
} keywords[] = {
    {"const", ANYTHING},
    {"enum", KIND(ARRAY)},
    {"anyOf", KIND(ARRAY)},
    {"oneOf", KIND(ARRAY)},
    {"minimum", NUMBER},
    {"maximum", NUMBER},
    {"exclusiveMinimum", NUMBER | KIND(BOOL)},
    {"exclusiveMaximum", NUMBER | KIND(BOOL)},
    {"minLength", NUMBER},
    {"maxLength", NUMBER},
    {"pattern", KIND(STRING)},
    {"format", KIND(STRING)},
    {"items", SCHEMA | KIND(ARRAY)},
    {"prefixItems", KIND(ARRAY)},
    {"additionalItems", SCHEMA},
    {"minItems", NUMBER},
    {"maxItems", NUMBER},
    {"properties", KIND(OBJECT)},
    {"required", KIND(ARRAY)},
    {"additionalProperties", SCHEMA},
    {"propertyNames", SCHEMA},
    {"multipleOf", REFUSED},
    {"uniqueItems", REFUSED},
    {"contains", REFUSED},
    {"unevaluatedItems", REFUSED},
    {"minProperties", REFUSED},
    {"maxProperties", REFUSED},
    {"patternProperties", REFUSED},
    {"unevaluatedProperties", REFUSED},
    {"dependencies", REFUSED},
    {"dependentRequired", REFUSED},
    {"dependentSchemas", REFUSED},
    {"not", REFUSED},
    {"if", REFUSED},
    {"$dynamicRef", REFUSED},
    {"$recursiveRef", REFUSED},
};

bool ingot_schema_spend(ingot_schema_reader *r, size_t work) {
    r->work += work + 1;
    if (r->work > INGOT_SCHEMA_MAX_WORK) {
        ingot_grammar_fail(r->grammar, INGOT_LIMIT,
                           "it is too large, or has too many combinations: compiling it looks at "
                           "more than %d members and items",
                           INGOT_SCHEMA_MAX_WORK);
    }
    return r->grammar->status == INGOT_OK;
}

bool ingot_schema_look_up(ingot_schema_reader *r, const ingot_json *list, ingot_string name,
                          const ingot_json **found) {
    enum {
        SHORTEST_INDEXED = 64,
        HASHING_WORK = 16
    };
    *found = NULL;
    if (!r->index || list->count < SHORTEST_INDEXED) {
        return false;
    }
    if (ingot_schema_spend(r, HASHING_WORK + name.size / INGOT_SCHEMA_BYTES_PER_WORK)) {
        ingot_grammar_check(r->grammar, ingot_schema_index_find(r->index, list, name, found),
                            INGOT_STATE_NONE);
    }
    return true;
}

const ingot_json *ingot_schema_find(ingot_schema_reader *r, const ingot_json *object,
                                    ingot_string key) {
    const size_t work_per_member = 1 + key.size / INGOT_SCHEMA_BYTES_PER_WORK;
    const ingot_json *found = NULL;
    if (!ingot_json_is(object, INGOT_JSON_OBJECT) || ingot_schema_look_up(r, object, key, &found) ||
        !ingot_schema_spend(r, object->count * work_per_member)) {
        return found;
    }
    for (size_t i = object->count; i-- > 0;) {
        if (ingot_string_equal(object->items[i].key, key)) {
            return &object->items[i];
        }
    }
    return NULL;
}

const ingot_json *ingot_schema_keyword(ingot_schema_reader *r, const ingot_json *member,
                                       const char *keyword) {
    const ingot_json *value = ingot_schema_find(r, member, ingot_string_of(keyword));
    return ingot_json_is(value, INGOT_JSON_NULL) && strcmp(keyword, "const") != 0 ? NULL : value;
}

static void refuse(ingot_schema_reader *r, const char *keyword, const char *reason) {
    ingot_grammar_fail(r->grammar, INGOT_BAD_ARGUMENT, "\"%s\" %s", keyword, reason);
}

/* Whether the schema has any keyword of the table. */
static bool check_keywords(ingot_schema_reader *r, const ingot_json *schema) {
    bool asserts = false;
    for (size_t i = 0; i < INGOT_COUNT(keywords); i++) {
        const char *name = keywords[i].name;
        const ingot_json *value = ingot_schema_keyword(r, schema, name);
        if (!value || (r->is_lenient && keywords[i].kinds == REFUSED) ||
            (strcmp(name, "uniqueItems") == 0 && !ingot_json_flag(value, true))) {
            continue;
        }
        if (!(keywords[i].kinds & 1U << value->kind)) {
            refuse(r, name,
                   keywords[i].kinds == REFUSED ? "cannot be enforced"
                                                : "has the wrong kind of value");
        }
        asserts = true;
    }
    return asserts;
}

bool ingot_schema_limits_values(ingot_schema_reader *r, const ingot_schema_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        for (size_t j = LISTS_AND_CHOICES; j < INGOT_COUNT(keywords); j++) {
            if (ingot_schema_keyword(r, set->members[i], keywords[j].name)) {
                return true;
            }
        }
    }
    return false;
}

static size_t types_named(ingot_schema_reader *r, const ingot_json *type) {
    static const struct {
        const char *name;
        size_t flags;
    } names[] = {
        {"null", INGOT_SCHEMA_NULL},       {"boolean", INGOT_SCHEMA_BOOLEAN},
        {"integer", INGOT_SCHEMA_INTEGER}, {"number", INGOT_SCHEMA_INTEGER | INGOT_SCHEMA_FRACTION},
        {"string", INGOT_SCHEMA_STRING},   {"array", INGOT_SCHEMA_ARRAY},
        {"object", INGOT_SCHEMA_OBJECT},
    };
    size_t flags = 0;
    if (type->kind == INGOT_JSON_ARRAY) {
        for (size_t i = 0; i < type->count && ingot_schema_spend(r, INGOT_COUNT(names)); i++) {
            flags |= types_named(r, &type->items[i]);
        }
        return flags;
    }
    for (size_t i = 0; type->kind == INGOT_JSON_STRING && i < INGOT_COUNT(names); i++) {
        flags |= ingot_string_is(type->string, names[i].name) ? names[i].flags : 0;
    }
    if (flags == 0) {
        refuse(r, "type", "names no type of JSON");
    }
    return flags;
}

/* Reads one step of a JSON pointer in a URI's fragment, and gives what follows it. */
static const char *unescape_step(const char *at, char *step, size_t capacity, size_t *size) {
    for (*size = 0; *at && *at != '/' && *size + 1 < capacity; at++) {
        char byte = *at;
        if (byte == '~' && (at[1] == '0' || at[1] == '1')) {
            byte = *++at == '0' ? '~' : '/';
        } else if (byte == '%' && isxdigit((unsigned char)at[1]) &&
                   isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        step[(*size)++] = byte;
    }
    step[*size] = '\0';
    return at;
}

static const ingot_json *resolve(ingot_schema_reader *r, const ingot_json *reference) {
    const char *text = ingot_json_text(reference) ? reference->string.data : "";
    const ingot_json *target = *text == '#' ? r->root : NULL;
    const char *at = text + (target != NULL);
    while (target && *at == '/') {
        char step[1024];
        size_t size;
        at = unescape_step(at + 1, step, sizeof step, &size);
        if (target->kind == INGOT_JSON_ARRAY) {
            const size_t index = isdigit((unsigned char)*step) ? strtoul(step, NULL, 10) : SIZE_MAX;
            target = index < target->count ? &target->items[index] : NULL;
        } else {
            target = ingot_schema_find(r, target, (ingot_string){step, size});
        }
    }
    if (!target || *at) {
        ingot_grammar_fail(r->grammar, INGOT_BAD_ARGUMENT,
                           "\"$ref\": '%.200s' is no pointer to a part of this schema", text);
    }
    return target;
}

static void add_member(ingot_schema_reader *r, ingot_schema_set *set, const ingot_json *schema) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->members[i] == schema) {
            return;
        }
    }
    if (set->count == INGOT_SCHEMA_SET_SIZE) {
        ingot_grammar_fail(r->grammar, INGOT_LIMIT, "more than %d schemas apply to one value",
                           INGOT_SCHEMA_SET_SIZE);
        return;
    }
    set->members[set->count++] = schema;
}

static void add(ingot_schema_reader *r, ingot_schema_set *set, const ingot_json *schema,
                size_t depth) {
    if (!schema || !ingot_schema_spend(r, 0)) {
        return;
    }
    if (schema->kind == INGOT_JSON_BOOL) {
        set->types = schema->boolean ? set->types : 0;
        return;
    }
    if (schema->kind != INGOT_JSON_OBJECT || depth == INGOT_SCHEMA_MAX_DEPTH) {
        ingot_grammar_fail(r->grammar, INGOT_BAD_ARGUMENT,
                           schema->kind == INGOT_JSON_OBJECT
                               ? "its references go round in a circle"
                               : "a schema must be an object, true or false");
        return;
    }
    const ingot_json *type = ingot_schema_keyword(r, schema, "type");
    set->types &= type ? types_named(r, type) : INGOT_SCHEMA_ANY;
    if (check_keywords(r, schema)) {
        add_member(r, set, schema);
    }
    const ingot_json *reference = ingot_schema_keyword(r, schema, "$ref");
    add(r, set, reference ? resolve(r, reference) : NULL, depth + 1);
    const ingot_json *all = ingot_schema_keyword(r, schema, "allOf");
    if (all && all->kind != INGOT_JSON_ARRAY) {
        refuse(r, "allOf", "has the wrong kind of value");
        return;
    }
    for (size_t i = 0; all && i < all->count && ingot_schema_spend(r, 0); i++) {
        add(r, set, &all->items[i], depth + 1);
    }
}

void ingot_schema_set_add(ingot_schema_reader *r, ingot_schema_set *set, const ingot_json *schema) {
    add(r, set, schema, 0);
}
