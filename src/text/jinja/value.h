/* The values that templates compute with. They behave as Python's do, and are passed by copy.
 * All but namespaces and loops are immutable, as in Jinja's immutable sandbox. */
#ifndef INGOT_TEXT_JINJA_VALUE_H
#define INGOT_TEXT_JINJA_VALUE_H

#include "text/jinja/text.h"

typedef enum jinja_kind {
    JINJA_UNDEFINED,
    JINJA_NONE,
    JINJA_BOOL,
    JINJA_INTEGER,
    JINJA_REAL,
    JINJA_STRING,
    JINJA_LIST,
    JINJA_TUPLE,
    JINJA_GENERATOR, /* what `map` and `select` give: always true, and without a length */
    JINJA_DICT,
    JINJA_NAMESPACE,
    JINJA_LOOP,
    JINJA_MACRO,
    JINJA_FUNCTION,
} jinja_kind;

/* An immutable view: item i is at start + i * step in the store. Without a store that number is
 * the item itself. So slices, reversals and ranges take no memory. {0} is the empty list. */
typedef struct jinja_list {
    struct jinja_list_store *store;
    int64_t start;
    int64_t step;
    size_t count;
} jinja_list;

/* Keeps the order of insertion. */
typedef struct jinja_dict {
    struct jinja_entry *entries;
    size_t count;
    size_t capacity;
} jinja_dict;

typedef struct jinja_value {
    jinja_kind kind;
    bool is_markup; /* a string marked by the `safe` filter: `+` escapes what it is joined to */
    union {
        ingot_string missing_name; /* of an undefined value, for messages; may be empty */
        int64_t integer;           /* also a bool's 0 or 1 */
        double real;
        jinja_text text;
        jinja_list list;  /* also of a tuple or a generator */
        jinja_dict *dict; /* also of a namespace */
        struct jinja_loop *loop;
        struct {
            const struct jinja_node *definition;
            size_t scope;
        } macro;
        struct {
            const struct jinja_builtin *builtin;
            const struct jinja_value *self; /* of a method, else NULL */
        } function;
    };
} jinja_value;

typedef struct jinja_entry {
    jinja_value key;
    jinja_value value;
} jinja_entry;

static inline jinja_value jinja_undefined(ingot_string name) {
    return (jinja_value){.kind = JINJA_UNDEFINED, .missing_name = name};
}

static inline jinja_value jinja_none(void) {
    return (jinja_value){.kind = JINJA_NONE};
}

static inline jinja_value jinja_bool(bool truth) {
    return (jinja_value){.kind = JINJA_BOOL, .integer = truth};
}

static inline jinja_value jinja_integer(int64_t integer) {
    return (jinja_value){.kind = JINJA_INTEGER, .integer = integer};
}

static inline jinja_value jinja_real(double real) {
    return (jinja_value){.kind = JINJA_REAL, .real = real};
}

static inline jinja_value jinja_string(jinja_text text) {
    return (jinja_value){.kind = JINJA_STRING, .text = text};
}

/* `kind` is a list, a tuple or a generator. */
static inline jinja_value jinja_sequence(jinja_kind kind, jinja_list list) {
    return (jinja_value){.kind = kind, .list = list};
}

static inline bool jinja_is_integral(jinja_value value) {
    return value.kind == JINJA_INTEGER || value.kind == JINJA_BOOL;
}

static inline bool jinja_is_number(jinja_value value) {
    return jinja_is_integral(value) || value.kind == JINJA_REAL;
}

static inline bool jinja_is_list_or_tuple(jinja_value value) {
    return value.kind == JINJA_LIST || value.kind == JINJA_TUPLE;
}

static inline double jinja_as_real(jinja_value number) {
    return number.kind == JINJA_REAL ? number.real : (double)number.integer;
}

bool jinja_is_true(jinja_value value);

/* "a string", "none" and so on. */
const char *jinja_kind_name(jinja_kind kind);

/* Fails with "expected <expected>, found ...", naming an undefined value if it can. */
void jinja_error_type(const char *expected, jinja_value found);
#define jinja_fail_type(expected, found) (jinja_error_type(expected, found), INGOT_BAD_FILE)

jinja_value jinja_list_at(jinja_list list, size_t index);
jinja_list jinja_list_slice(jinja_list list, int64_t start, int64_t step, size_t count);

/* Other views of the same items stay as they are. Repeated pushing takes linear time. */
ingot_status jinja_list_push(jinja_heap *heap, jinja_list *list, jinja_value item);
ingot_status jinja_list_extend(jinja_heap *heap, jinja_list *list, jinja_list more);

/* `kind` is a dict or a namespace. */
ingot_status jinja_dict_new(jinja_heap *heap, jinja_kind kind, jinja_value *dict);

/* `*found` is NULL if the key is absent, and otherwise valid until the dict next grows. */
ingot_status jinja_dict_find(jinja_heap *heap, const jinja_dict *dict, jinja_value key,
                             jinja_value **found);
ingot_status jinja_dict_put(jinja_heap *heap, jinja_dict *dict, jinja_value key, jinja_value value);
ingot_status jinja_dict_add_new(jinja_heap *heap, jinja_dict *dict, jinja_entry entry);

/* The (key, value) tuples. */
ingot_status jinja_dict_pairs(jinja_heap *heap, const jinja_dict *dict, jinja_list *pairs);

/* What a `for` visits: items, keys or characters, and nothing of an undefined value. */
ingot_status jinja_iterate(jinja_heap *heap, jinja_value value, jinja_list *items);

#endif
