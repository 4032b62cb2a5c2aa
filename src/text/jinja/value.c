#include "text/jinja/value.h"

#include "base/size.h"
#include "text/jinja/compare.h"

#include <string.h>

/* Only ever appended to. The view that ends at `count` may grow in place; any other is copied. */
typedef struct jinja_list_store {
    size_t count;
    size_t capacity;
    jinja_value items[];
} list_store;

bool jinja_is_true(jinja_value value) {
    switch (value.kind) {
    case JINJA_UNDEFINED:
    case JINJA_NONE:
        return false;
    case JINJA_BOOL:
    case JINJA_INTEGER:
    case JINJA_REAL:
        return jinja_as_real(value) != 0;
    case JINJA_STRING:
        return value.text.size > 0;
    case JINJA_LIST:
    case JINJA_TUPLE:
        return value.list.count > 0;
    case JINJA_DICT:
        return value.dict->count > 0;
    default:
        return true;
    }
}

const char *jinja_kind_name(jinja_kind kind) {
    static const char *const names[] = {
        [JINJA_UNDEFINED] = "an undefined value",
        [JINJA_NONE] = "none",
        [JINJA_BOOL] = "a boolean",
        [JINJA_INTEGER] = "an integer",
        [JINJA_REAL] = "a float",
        [JINJA_STRING] = "a string",
        [JINJA_LIST] = "a list",
        [JINJA_TUPLE] = "a tuple",
        [JINJA_GENERATOR] = "a generator",
        [JINJA_DICT] = "a dict",
        [JINJA_NAMESPACE] = "a namespace",
        [JINJA_LOOP] = "a loop",
        [JINJA_MACRO] = "a macro",
        [JINJA_FUNCTION] = "a function",
    };
    return names[kind];
}

void jinja_error_type(const char *expected, jinja_value found) {
    if (found.kind == JINJA_UNDEFINED && found.missing_name.size > 0) {
        ingot_error_set("expected %s, but '%.*s' is undefined", expected,
                        INGOT_STRING_ARGS(found.missing_name));
    } else {
        ingot_error_set("expected %s, found %s", expected, jinja_kind_name(found.kind));
    }
}

/* Unsigned, since the product alone may overflow in a range that spans most of int64_t. */
static int64_t position_of(jinja_list list, uint64_t index) {
    return (int64_t)((uint64_t)list.start + index * (uint64_t)list.step);
}

jinja_value jinja_list_at(jinja_list list, size_t index) {
    int64_t position = position_of(list, index);
    return list.store ? list.store->items[position] : jinja_integer(position);
}

jinja_list jinja_list_slice(jinja_list list, int64_t start, int64_t step, size_t count) {
    if (count == 0) {
        return (jinja_list){0};
    }
    int64_t stride = (int64_t)((uint64_t)list.step * (uint64_t)step);
    return (jinja_list){list.store, position_of(list, (uint64_t)start), stride, count};
}

ingot_status jinja_list_push(jinja_heap *heap, jinja_list *list, jinja_value item) {
    list_store *store = list->store;
    bool has_room = store && list->step == 1 && (size_t)list->start + list->count == store->count &&
                    store->count < store->capacity;
    if (!has_room) {
        size_t capacity = ingot_max(2 * list->count, 2);
        INGOT_TRY(jinja_allocate(heap, 1, sizeof *store + capacity * sizeof item, &store));
        store->capacity = capacity;
        for (; store->count < list->count; store->count++) {
            store->items[store->count] = jinja_list_at(*list, store->count);
        }
        *list = (jinja_list){.store = store, .step = 1, .count = list->count};
    }
    store->items[store->count++] = item;
    list->count++;
    return INGOT_OK;
}

ingot_status jinja_list_extend(jinja_heap *heap, jinja_list *list, jinja_list more) {
    for (size_t i = 0; i < more.count; i++) {
        INGOT_TRY(jinja_list_push(heap, list, jinja_list_at(more, i)));
    }
    return INGOT_OK;
}

ingot_status jinja_dict_new(jinja_heap *heap, jinja_kind kind, jinja_value *dict) {
    *dict = (jinja_value){.kind = kind};
    return JINJA_NEW(heap, dict->dict, 1);
}

ingot_status jinja_dict_find(jinja_heap *heap, const jinja_dict *dict, jinja_value key,
                             jinja_value **found) {
    *found = NULL;
    INGOT_TRY(jinja_spend(heap, dict->count / 8));
    for (size_t i = 0; i < dict->count && !*found; i++) {
        jinja_entry *entry = &dict->entries[i];
        if (key.kind == JINJA_STRING &&
            (entry->key.kind != JINJA_STRING || entry->key.text.size != key.text.size)) {
            continue; /* the usual case, settled without a call */
        }
        bool equal;
        INGOT_TRY(jinja_equal(heap, entry->key, key, &equal));
        *found = equal ? &entry->value : NULL;
    }
    return INGOT_OK;
}

ingot_status jinja_dict_add_new(jinja_heap *heap, jinja_dict *dict, jinja_entry entry) {
    if (dict->count == dict->capacity) {
        size_t capacity = ingot_max(2 * dict->count, 2);
        jinja_entry *entries;
        INGOT_TRY(JINJA_NEW(heap, entries, capacity));
        if (dict->count > 0) {
            memcpy(entries, dict->entries, dict->count * sizeof entry);
        }
        *dict = (jinja_dict){entries, dict->count, capacity};
    }
    dict->entries[dict->count++] = entry;
    return INGOT_OK;
}

ingot_status jinja_dict_put(jinja_heap *heap, jinja_dict *dict, jinja_value key,
                            jinja_value value) {
    if (key.kind == JINJA_LIST || key.kind == JINJA_DICT) {
        return jinja_fail_type("a hashable key", key);
    }
    jinja_value *found;
    INGOT_TRY(jinja_dict_find(heap, dict, key, &found));
    if (found) {
        *found = value;
        return INGOT_OK;
    }
    return jinja_dict_add_new(heap, dict, (jinja_entry){key, value});
}

ingot_status jinja_dict_pairs(jinja_heap *heap, const jinja_dict *dict, jinja_list *pairs) {
    *pairs = (jinja_list){0};
    for (size_t i = 0; i < dict->count; i++) {
        jinja_list pair = {0};
        INGOT_TRY(jinja_list_push(heap, &pair, dict->entries[i].key));
        INGOT_TRY(jinja_list_push(heap, &pair, dict->entries[i].value));
        INGOT_TRY(jinja_list_push(heap, pairs, jinja_sequence(JINJA_TUPLE, pair)));
    }
    return INGOT_OK;
}

ingot_status jinja_iterate(jinja_heap *heap, jinja_value value, jinja_list *items) {
    *items = (jinja_list){0};
    switch (value.kind) {
    case JINJA_UNDEFINED:
        return INGOT_OK;
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_GENERATOR:
        *items = value.list;
        return INGOT_OK;
    case JINJA_DICT:
        for (size_t i = 0; i < value.dict->count; i++) {
            INGOT_TRY(jinja_list_push(heap, items, value.dict->entries[i].key));
        }
        return INGOT_OK;
    case JINJA_STRING:
        INGOT_TRY(jinja_spend_on_bytes(heap, value.text.size));
        for (size_t at = 0; at < value.text.size;) {
            size_t end = jinja_text_next(value.text, at);
            jinja_text character = jinja_text_slice(value.text, at, end);
            INGOT_TRY(jinja_list_push(heap, items, jinja_string(character)));
            at = end;
        }
        return INGOT_OK;
    default:
        return jinja_fail_type("something to iterate over", value);
    }
}
