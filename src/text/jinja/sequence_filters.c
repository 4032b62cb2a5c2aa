/* The filters that go through the items of a list, a dict or a string. */
#include "text/jinja/access.h"
#include "text/jinja/arithmetic.h"
#include "text/jinja/compare.h"
#include "text/jinja/methods.h"
#include "text/jinja/number.h"
#include "text/jinja/print.h"

/* The variants of `choose`. */
enum {
    KEEP_PASSING = 0,
    KEEP_FAILING = 1,
    BY_ATTRIBUTE = 2
};

/* Follows a path such as "function.name" or "0". No path, or none, leads to the item itself. */
static ingot_status follow(jinja_heap *heap, const jinja_value *path, jinja_value *item) {
    INGOT_TRY(jinja_spend(heap, 1));
    if (!path || path->kind == JINJA_NONE) {
        return INGOT_OK;
    }
    if (path->kind != JINJA_STRING) {
        return jinja_get_item(heap, *item, *path, item);
    }
    INGOT_TRY(jinja_spend(heap, path->text.size));
    for (size_t start = 0; start <= path->text.size;) {
        size_t dot = jinja_text_find(path->text, start, jinja_literal("."));
        size_t end = dot == SIZE_MAX ? path->text.size : dot;
        jinja_text part = jinja_text_slice(path->text, start, end);
        jinja_value index;
        INGOT_TRY(jinja_parse_number(jinja_text_view(part), &index));
        jinja_value key = index.kind == JINJA_INTEGER ? index : jinja_string(part);
        INGOT_TRY(jinja_get_item(heap, *item, key, item));
        start = end + 1;
    }
    return INGOT_OK;
}

/* Pairs each item with the key that it is compared by. */
static ingot_status attach_keys(jinja_heap *heap, jinja_value sequence, const jinja_value *path,
                                bool case_sensitive, jinja_dict *keyed) {
    jinja_list items;
    INGOT_TRY(jinja_iterate(heap, sequence, &items));
    *keyed = (jinja_dict){0};
    for (size_t i = 0; i < items.count; i++) {
        jinja_entry entry = {jinja_list_at(items, i), jinja_list_at(items, i)};
        INGOT_TRY(follow(heap, path, &entry.key));
        if (!case_sensitive && entry.key.kind == JINJA_STRING) {
            jinja_text lower = {0};
            INGOT_TRY(jinja_append_lower(heap, &lower, entry.key.text));
            entry.key = jinja_string(lower);
        }
        INGOT_TRY(jinja_dict_add_new(heap, keyed, entry));
    }
    return INGOT_OK;
}

static ingot_status detach_keys(jinja_heap *heap, jinja_dict keyed, jinja_kind kind,
                                jinja_value *result) {
    *result = jinja_sequence(kind, (jinja_list){0});
    for (size_t i = 0; i < keyed.count; i++) {
        INGOT_TRY(jinja_list_push(heap, &result->list, keyed.entries[i].value));
    }
    return INGOT_OK;
}

static ingot_status sort(const jinja_call *call, jinja_value *result) {
    jinja_dict keyed;
    INGOT_TRY(attach_keys(call->heap, call->self, call->given[2], jinja_flag(call, 1), &keyed));
    /* Jinja wraps each key in a list, so equal keys need no order: all may be undefined. */
    for (size_t i = 0; i < keyed.count; i++) {
        jinja_list wrapped = {0};
        INGOT_TRY(jinja_list_push(call->heap, &wrapped, keyed.entries[i].key));
        keyed.entries[i].key = jinja_sequence(JINJA_LIST, wrapped);
    }
    INGOT_TRY(jinja_sort(call->heap, keyed.entries, keyed.count, jinja_flag(call, 0)));
    return detach_keys(call->heap, keyed, JINJA_LIST, result);
}

static ingot_status sort_dict(const jinja_call *call, jinja_value *result) {
    if (call->self.kind != JINJA_DICT) {
        return jinja_fail_type("a dict", call->self);
    }
    jinja_text by = jinja_literal("key");
    INGOT_TRY(jinja_text_parameter(call, 1, &by));
    jinja_value column = jinja_integer(ingot_string_is(jinja_text_view(by), "value"));
    if (column.integer == 0 && !ingot_string_is(jinja_text_view(by), "key")) {
        return ingot_fail(INGOT_BAD_FILE, "can only sort by 'key' or by 'value'");
    }
    jinja_value pairs = jinja_sequence(JINJA_LIST, (jinja_list){0});
    jinja_dict keyed;
    INGOT_TRY(jinja_dict_pairs(call->heap, call->self.dict, &pairs.list));
    INGOT_TRY(attach_keys(call->heap, pairs, &column, jinja_flag(call, 0), &keyed));
    INGOT_TRY(jinja_sort(call->heap, keyed.entries, keyed.count, jinja_flag(call, 2)));
    return detach_keys(call->heap, keyed, JINJA_LIST, result);
}

static ingot_status unique(const jinja_call *call, jinja_value *result) {
    jinja_dict keyed;
    INGOT_TRY(attach_keys(call->heap, call->self, call->given[1], jinja_flag(call, 0), &keyed));
    jinja_dict seen = {0};
    for (size_t i = 0; i < keyed.count; i++) {
        jinja_entry entry = keyed.entries[i];
        jinja_value *found;
        INGOT_TRY(jinja_dict_find(call->heap, &seen, entry.key, &found));
        if (!found) {
            INGOT_TRY(jinja_dict_put(call->heap, &seen, entry.key, entry.value));
        }
    }
    return detach_keys(call->heap, seen, JINJA_GENERATOR, result);
}

/* The variant is the relation by which one item beats another. */
static ingot_status extreme(const jinja_call *call, jinja_value *result) {
    jinja_dict keyed;
    INGOT_TRY(attach_keys(call->heap, call->self, call->given[1], jinja_flag(call, 0), &keyed));
    jinja_entry best = {.value.kind = JINJA_UNDEFINED};
    for (size_t i = 0; i < keyed.count; i++) {
        bool wins = true;
        if (i > 0) {
            INGOT_TRY(
                jinja_relate(call->heap, keyed.entries[i].key, call->variant, best.key, &wins));
        }
        best = wins ? keyed.entries[i] : best;
    }
    *result = best.value;
    return INGOT_OK;
}

static ingot_status sum(const jinja_call *call, jinja_value *result) {
    jinja_list items;
    INGOT_TRY(jinja_iterate(call->heap, call->self, &items));
    *result = call->given[1] ? *call->given[1] : jinja_integer(0);
    for (size_t i = 0; i < items.count; i++) {
        jinja_value item = jinja_list_at(items, i);
        INGOT_TRY(follow(call->heap, call->given[0], &item));
        INGOT_TRY(jinja_calculate(call->heap, *result, JINJA_ADD, item, result));
    }
    return INGOT_OK;
}

static ingot_status join(const jinja_call *call, jinja_value *result) {
    jinja_list items;
    INGOT_TRY(jinja_iterate(call->heap, call->self, &items));
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0 && call->given[0]) {
            INGOT_TRY(jinja_print(call->heap, &result->text, *call->given[0]));
        }
        jinja_value item = jinja_list_at(items, i);
        INGOT_TRY(follow(call->heap, call->given[1], &item));
        INGOT_TRY(jinja_print(call->heap, &result->text, item));
    }
    return INGOT_OK;
}

/* Applies the filter or test that the first argument names, with the rest as its arguments. */
static ingot_status apply_named(jinja_heap *heap, bool is_test, jinja_arguments arguments,
                                jinja_value item, jinja_value *result) {
    if (arguments.count == 0 || arguments.items[0].value.kind != JINJA_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected the name of a %s", is_test ? "test" : "filter");
    }
    ingot_string name = jinja_text_view(arguments.items[0].value.text);
    const jinja_builtin *builtin =
        is_test ? jinja_find_builtin(jinja_tests, name) : jinja_find_filter(name);
    if (!builtin) {
        return jinja_fail_unknown(is_test ? "test" : "filter", name);
    }
    jinja_arguments rest = {arguments.items + 1, arguments.count - 1};
    return jinja_invoke(heap, builtin, item, rest, result);
}

/* Jinja's map and select take anything false, such as none, for an empty list. */
static ingot_status iterate_if_true(const jinja_call *call, jinja_list *items) {
    *items = (jinja_list){0};
    return jinja_is_true(call->self) ? jinja_iterate(call->heap, call->self, items) : INGOT_OK;
}

static ingot_status map(const jinja_call *call, jinja_value *result) {
    /* Each map('map', ...) recurses with one argument fewer. */
    if (call->arguments.count > INGOT_JINJA_MAX_NESTING) {
        return ingot_fail(INGOT_LIMIT, "map has over %d arguments", INGOT_JINJA_MAX_NESTING);
    }
    bool has_filter = call->arguments.count > 0 && call->arguments.items[0].name.size == 0;
    const jinja_value *path = jinja_keyword(call->arguments, ingot_string_of("attribute"));
    const jinja_value *fallback = jinja_keyword(call->arguments, ingot_string_of("default"));
    jinja_list items;
    INGOT_TRY(iterate_if_true(call, &items));
    *result = jinja_sequence(JINJA_GENERATOR, (jinja_list){0});
    for (size_t i = 0; i < items.count; i++) {
        jinja_value item = jinja_list_at(items, i);
        if (has_filter || !path) {
            INGOT_TRY(apply_named(call->heap, false, call->arguments, item, &item));
        } else {
            INGOT_TRY(follow(call->heap, path, &item));
            if (item.kind == JINJA_UNDEFINED && fallback && fallback->kind != JINJA_NONE) {
                item = *fallback;
            }
        }
        INGOT_TRY(jinja_list_push(call->heap, &result->list, item));
    }
    return INGOT_OK;
}

static ingot_status choose(const jinja_call *call, jinja_value *result) {
    jinja_arguments test = call->arguments;
    const jinja_value *path = NULL;
    if (call->variant & BY_ATTRIBUTE) {
        if (test.count == 0) {
            return ingot_fail(INGOT_BAD_FILE, "expected the name of an attribute");
        }
        path = &test.items[0].value;
        test = (jinja_arguments){test.items + 1, test.count - 1};
    }
    jinja_list items;
    INGOT_TRY(iterate_if_true(call, &items));
    *result = jinja_sequence(JINJA_GENERATOR, (jinja_list){0});
    for (size_t i = 0; i < items.count; i++) {
        jinja_value verdict = jinja_list_at(items, i);
        INGOT_TRY(follow(call->heap, path, &verdict));
        if (test.count > 0) {
            INGOT_TRY(apply_named(call->heap, true, test, verdict, &verdict));
        }
        if (jinja_is_true(verdict) != (call->variant & KEEP_FAILING)) {
            INGOT_TRY(jinja_list_push(call->heap, &result->list, jinja_list_at(items, i)));
        }
    }
    return INGOT_OK;
}

static ingot_status length(const jinja_call *call, jinja_value *result) {
    jinja_value self = call->self;
    size_t count = 0;
    if (self.kind == JINJA_STRING) {
        INGOT_TRY(jinja_spend_on_bytes(call->heap, self.text.size));
        count = jinja_text_length(self.text);
    } else if (jinja_is_list_or_tuple(self)) {
        count = self.list.count;
    } else if (self.kind == JINJA_DICT) {
        count = self.dict->count;
    } else if (self.kind != JINJA_UNDEFINED) {
        return jinja_fail_type("something with a length", self);
    }
    *result = jinja_integer((int64_t)count);
    return INGOT_OK;
}

static ingot_status to_list(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    return jinja_iterate(call->heap, call->self, &result->list);
}

/* The variant is the index. */
static ingot_status pick(const jinja_call *call, jinja_value *result) {
    jinja_value sequence = call->self;
    if (sequence.kind != JINJA_STRING) {
        INGOT_TRY(to_list(call, &sequence));
    }
    return jinja_get_item(call->heap, sequence, jinja_integer(call->variant), result);
}

static ingot_status reverse(const jinja_call *call, jinja_value *result) {
    const jinja_value backwards[] = {jinja_none(), jinja_none(), jinja_integer(-1)};
    if (call->self.kind == JINJA_STRING) {
        return jinja_get_slice(call->heap, call->self, backwards, result);
    }
    INGOT_TRY(to_list(call, result));
    INGOT_TRY(jinja_get_slice(call->heap, *result, backwards, result));
    /* Python cannot walk a generator backwards, so Jinja makes a list of that one. */
    result->kind = call->self.kind == JINJA_GENERATOR ? JINJA_LIST : JINJA_GENERATOR;
    return INGOT_OK;
}

static ingot_status pairs(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_GENERATOR, (jinja_list){0});
    if (call->self.kind == JINJA_DICT) {
        return jinja_dict_pairs(call->heap, call->self.dict, &result->list);
    }
    return call->self.kind == JINJA_UNDEFINED ? INGOT_OK : jinja_fail_type("a dict", call->self);
}

const jinja_builtin jinja_sequence_filters[] = {
    {"count", length, .required = 0},
    {"dictsort", sort_dict, .parameters = {"case_sensitive", "by", "reverse"}},
    {"first", pick, .variant = 0},
    {"items", pairs, .required = 0},
    {"join", join, .parameters = {"d", "attribute"}},
    {"last", pick, .variant = -1},
    {"length", length, .required = 0},
    {"list", to_list, .required = 0},
    {"map", map, .variadic = true},
    {"max", extreme, {"case_sensitive", "attribute"}, .variant = JINJA_GREATER},
    {"min", extreme, {"case_sensitive", "attribute"}, .variant = JINJA_LESS},
    {"reject", choose, .variant = KEEP_FAILING, .variadic = true},
    {"rejectattr", choose, .variant = KEEP_FAILING | BY_ATTRIBUTE, .variadic = true},
    {"reverse", reverse, .required = 0},
    {"select", choose, .variant = KEEP_PASSING, .variadic = true},
    {"selectattr", choose, .variant = KEEP_PASSING | BY_ATTRIBUTE, .variadic = true},
    {"sort", sort, .parameters = {"reverse", "case_sensitive", "attribute"}},
    {"sum", sum, .parameters = {"attribute", "start"}},
    {"unique", unique, .parameters = {"case_sensitive", "attribute"}},
    {0},
};
