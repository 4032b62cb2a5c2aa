#include "text/jinja/compare.h"

#include "base/size.h"

#include <string.h>

static ingot_status equal_at_depth(jinja_heap *heap, jinja_value a, jinja_value b, unsigned depth,
                                   bool *equal);

/* The index of the first difference, or the length of the shorter list. */
static ingot_status common_prefix(jinja_heap *heap, jinja_list a, jinja_list b, unsigned depth,
                                  size_t *length) {
    for (*length = 0; *length < ingot_min(a.count, b.count); ++*length) {
        bool equal;
        INGOT_TRY(equal_at_depth(heap, jinja_list_at(a, *length), jinja_list_at(b, *length),
                                 depth + 1, &equal));
        if (!equal) {
            break;
        }
    }
    return INGOT_OK;
}

static ingot_status dicts_equal(jinja_heap *heap, const jinja_dict *a, const jinja_dict *b,
                                unsigned depth, bool *equal) {
    *equal = a->count == b->count;
    for (size_t i = 0; i < a->count && *equal; i++) {
        jinja_value *other;
        INGOT_TRY(jinja_dict_find(heap, b, a->entries[i].key, &other));
        *equal = false;
        if (other) {
            INGOT_TRY(equal_at_depth(heap, a->entries[i].value, *other, depth + 1, equal));
        }
    }
    return INGOT_OK;
}

static ingot_status equal_at_depth(jinja_heap *heap, jinja_value a, jinja_value b, unsigned depth,
                                   bool *equal) {
    INGOT_TRY(jinja_descend(heap, depth));
    *equal = false;
    if (jinja_is_integral(a) && jinja_is_integral(b)) {
        *equal = a.integer == b.integer;
    } else if (jinja_is_number(a) && jinja_is_number(b)) {
        *equal = jinja_as_real(a) == jinja_as_real(b);
    } else if (a.kind != b.kind) {
        return INGOT_OK;
    } else if (a.kind == JINJA_STRING && a.text.size == b.text.size) {
        *equal = ingot_string_equal(jinja_text_view(a.text), jinja_text_view(b.text));
        return jinja_spend(heap, a.text.size / 64);
    } else if (jinja_is_list_or_tuple(a) && a.list.count == b.list.count) {
        size_t length;
        INGOT_TRY(common_prefix(heap, a.list, b.list, depth, &length));
        *equal = length == a.list.count;
    } else if (a.kind == JINJA_DICT) {
        return dicts_equal(heap, a.dict, b.dict, depth, equal);
    } else if (a.kind == JINJA_NAMESPACE) {
        *equal = a.dict == b.dict;
    } else {
        *equal = a.kind == JINJA_UNDEFINED || a.kind == JINJA_NONE;
    }
    return INGOT_OK;
}

ingot_status jinja_equal(jinja_heap *heap, jinja_value a, jinja_value b, bool *equal) {
    return equal_at_depth(heap, a, b, 0, equal);
}

static ingot_status is_less(jinja_heap *heap, jinja_value a, jinja_value b, unsigned depth,
                            bool *less) {
    INGOT_TRY(jinja_descend(heap, depth));
    if (jinja_is_integral(a) && jinja_is_integral(b)) {
        *less = a.integer < b.integer;
        return INGOT_OK;
    }
    if (jinja_is_number(a) && jinja_is_number(b)) {
        *less = jinja_as_real(a) < jinja_as_real(b);
        return INGOT_OK;
    }
    if (a.kind == JINJA_STRING && b.kind == JINJA_STRING) {
        /* UTF-8 bytes sort as their code points do. */
        size_t size = ingot_min(a.text.size, b.text.size);
        int order = memcmp(jinja_text_view(a.text).data, jinja_text_view(b.text).data, size);
        *less = order != 0 ? order < 0 : a.text.size < b.text.size;
        return jinja_spend_on_bytes(heap, size);
    }
    if (a.kind == b.kind && jinja_is_list_or_tuple(a)) {
        size_t same;
        INGOT_TRY(common_prefix(heap, a.list, b.list, depth, &same));
        if (same < a.list.count && same < b.list.count) {
            return is_less(heap, jinja_list_at(a.list, same), jinja_list_at(b.list, same),
                           depth + 1, less);
        }
        *less = a.list.count < b.list.count;
        return INGOT_OK;
    }
    return ingot_fail(INGOT_BAD_FILE, "cannot order %s and %s", jinja_kind_name(a.kind),
                      jinja_kind_name(b.kind));
}

static ingot_status is_at_most(jinja_heap *heap, jinja_value a, jinja_value b, bool *holds) {
    INGOT_TRY(is_less(heap, a, b, 0, holds));
    return *holds ? INGOT_OK : jinja_equal(heap, a, b, holds);
}

static ingot_status is_in(jinja_heap *heap, jinja_value item, jinja_value container, bool *holds) {
    *holds = false;
    if (container.kind == JINJA_STRING) {
        if (item.kind != JINJA_STRING) {
            return jinja_fail_type("a string to look for", item);
        }
        size_t found = jinja_text_find(container.text, 0, item.text);
        *holds = found != SIZE_MAX;
        return jinja_spend_on_bytes(heap, *holds ? found + item.text.size : container.text.size);
    }
    if (container.kind == JINJA_DICT) {
        jinja_value *found;
        INGOT_TRY(jinja_dict_find(heap, container.dict, item, &found));
        *holds = found != NULL;
        return INGOT_OK;
    }
    jinja_list items;
    INGOT_TRY(jinja_iterate(heap, container, &items));
    for (size_t i = 0; i < items.count && !*holds; i++) {
        INGOT_TRY(jinja_equal(heap, item, jinja_list_at(items, i), holds));
    }
    return INGOT_OK;
}

ingot_status jinja_relate(jinja_heap *heap, jinja_value a, jinja_relation relation, jinja_value b,
                          bool *holds) {
    switch (relation) {
    case JINJA_LESS:
        return is_less(heap, a, b, 0, holds);
    case JINJA_GREATER:
        return is_less(heap, b, a, 0, holds);
    case JINJA_LESS_OR_EQUAL:
        return is_at_most(heap, a, b, holds);
    case JINJA_GREATER_OR_EQUAL:
        return is_at_most(heap, b, a, holds);
    case JINJA_IN:
    case JINJA_NOT_IN:
        INGOT_TRY(is_in(heap, a, b, holds));
        break;
    default:
        INGOT_TRY(jinja_equal(heap, a, b, holds));
    }
    if (relation == JINJA_NOT_EQUAL || relation == JINJA_NOT_IN) {
        *holds = !*holds;
    }
    return INGOT_OK;
}

static ingot_status merge_sort(jinja_heap *heap, jinja_entry *entries, size_t count,
                               jinja_relation precedes, jinja_entry *scratch) {
    if (count < 2) {
        return INGOT_OK;
    }
    size_t half = count / 2;
    INGOT_TRY(merge_sort(heap, entries, half, precedes, scratch));
    INGOT_TRY(merge_sort(heap, entries + half, count - half, precedes, scratch));
    memcpy(scratch, entries, half * sizeof *entries);
    size_t right = half;
    for (size_t left = 0, merged = 0; left < half; merged++) {
        bool take_right = false;
        if (right < count) {
            INGOT_TRY(
                jinja_relate(heap, entries[right].key, precedes, scratch[left].key, &take_right));
        }
        entries[merged] = take_right ? entries[right++] : scratch[left++];
    }
    return INGOT_OK;
}

ingot_status jinja_sort(jinja_heap *heap, jinja_entry *entries, size_t count, bool descending) {
    jinja_entry *scratch;
    INGOT_TRY(JINJA_NEW(heap, scratch, count / 2));
    return merge_sort(heap, entries, count, descending ? JINJA_GREATER : JINJA_LESS, scratch);
}
