#include "text/jinja/access.h"

#include "text/jinja/builtin.h"

/* The byte offset of a character; a negative index counts from the end. Walking from the nearer
 * end keeps text[-1] cheap. An index beyond either end gives that end, and clears `within`. */
static ingot_status seek(jinja_heap *heap, jinja_text text, int64_t index, size_t *offset,
                         bool *within) {
    size_t origin = index < 0 ? text.size : 0;
    size_t at = origin;
    for (; index > 0 && at < text.size; index--) {
        at = jinja_text_next(text, at);
    }
    for (; index < 0 && at > 0; index++) {
        at = jinja_text_previous(text, at);
    }
    *offset = at;
    *within = index == 0 && at < text.size;
    return jinja_spend(heap, 1 + (at > origin ? at - origin : origin - at) / 4);
}

/* Leaves `result` alone if there is no such item. */
static ingot_status find_item(jinja_heap *heap, jinja_value object, jinja_value key,
                              jinja_value *result) {
    if (object.kind == JINJA_DICT || object.kind == JINJA_NAMESPACE) {
        jinja_value *found;
        INGOT_TRY(jinja_dict_find(heap, object.dict, key, &found));
        if (found) {
            *result = *found;
        }
    } else if (jinja_is_list_or_tuple(object) && jinja_is_integral(key)) {
        int64_t count = (int64_t)object.list.count;
        int64_t index = key.integer < 0 ? key.integer + count : key.integer;
        if (index >= 0 && index < count) {
            *result = jinja_list_at(object.list, (size_t)index);
        }
    } else if (object.kind == JINJA_STRING && jinja_is_integral(key)) {
        size_t start;
        bool within;
        INGOT_TRY(seek(heap, object.text, key.integer, &start, &within));
        if (within) {
            size_t end = jinja_text_next(object.text, start);
            *result = jinja_string(jinja_text_slice(object.text, start, end));
        }
    } else if (object.kind == JINJA_UNDEFINED) {
        return jinja_fail_type("a value to look into", object);
    }
    return INGOT_OK;
}

/* Leaves `result` alone if there is no such method. */
static ingot_status find_method(jinja_heap *heap, jinja_value object, ingot_string name,
                                jinja_value *result) {
    const jinja_builtin *method = jinja_find_method(object.kind, name);
    if (method) {
        jinja_value *self;
        INGOT_TRY(JINJA_NEW(heap, self, 1));
        *self = object;
        *result = (jinja_value){.kind = JINJA_FUNCTION, .function = {method, self}};
    }
    return INGOT_OK;
}

ingot_status jinja_get_attribute(jinja_heap *heap, jinja_value object, ingot_string name,
                                 jinja_value *result) {
    *result = jinja_undefined(name);
    INGOT_TRY(find_method(heap, object, name, result));
    if (result->kind != JINJA_UNDEFINED) {
        return INGOT_OK;
    }
    return find_item(heap, object, jinja_string(jinja_text_of(name)), result);
}

ingot_status jinja_get_item(jinja_heap *heap, jinja_value object, jinja_value key,
                            jinja_value *result) {
    ingot_string name = key.kind == JINJA_STRING ? jinja_text_view(key.text) : ingot_string_of("");
    *result = jinja_undefined(name);
    INGOT_TRY(find_item(heap, object, key, result));
    return result->kind == JINJA_UNDEFINED ? find_method(heap, object, name, result) : INGOT_OK;
}

uint64_t jinja_range_length(int64_t start, int64_t stop, int64_t step) {
    if (step > 0) {
        return start < stop ? ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step + 1 : 0;
    }
    return start > stop ? ((uint64_t)start - (uint64_t)stop - 1) / (0 - (uint64_t)step) + 1 : 0;
}

static int64_t clamp_bound(jinja_value bound, int64_t count, int64_t step, int64_t otherwise) {
    if (bound.kind == JINJA_NONE) {
        return otherwise;
    }
    int64_t index = bound.integer < 0 ? bound.integer + count : bound.integer;
    int64_t lowest = step < 0 ? -1 : 0;
    int64_t highest = count + lowest;
    return index < lowest ? lowest : index > highest ? highest : index;
}

static jinja_list slice_list(jinja_list list, const jinja_value bounds[3], int64_t step) {
    int64_t count = (int64_t)list.count;
    int64_t start = clamp_bound(bounds[0], count, step, step < 0 ? count - 1 : 0);
    int64_t stop = clamp_bound(bounds[1], count, step, step < 0 ? -1 : count);
    return jinja_list_slice(list, start, step, jinja_range_length(start, stop, step));
}

static ingot_status slice_text(jinja_heap *heap, jinja_text text, const jinja_value bounds[3],
                               int64_t step, jinja_text *slice) {
    if (step == 1) {
        size_t offsets[2] = {0, text.size};
        for (size_t i = 0; i < 2; i++) {
            bool within;
            if (bounds[i].kind != JINJA_NONE) {
                INGOT_TRY(seek(heap, text, bounds[i].integer, &offsets[i], &within));
            }
        }
        *slice = jinja_text_slice(text, offsets[0], offsets[1]);
        return INGOT_OK;
    }
    jinja_list characters;
    INGOT_TRY(jinja_iterate(heap, jinja_string(text), &characters));
    characters = slice_list(characters, bounds, step);
    for (size_t i = 0; i < characters.count; i++) {
        INGOT_TRY(jinja_append(heap, slice, jinja_list_at(characters, i).text));
    }
    return INGOT_OK;
}

ingot_status jinja_get_slice(jinja_heap *heap, jinja_value object, const jinja_value bounds[3],
                             jinja_value *result) {
    for (size_t i = 0; i < 3; i++) {
        if (bounds[i].kind != JINJA_NONE && !jinja_is_integral(bounds[i])) {
            return jinja_fail_type("an integer in a slice", bounds[i]);
        }
    }
    int64_t step = bounds[2].kind == JINJA_NONE ? 1 : bounds[2].integer;
    if (step == 0) {
        return ingot_fail(INGOT_BAD_FILE, "a slice cannot have a step of zero");
    }
    if (jinja_is_list_or_tuple(object)) {
        *result = jinja_sequence(object.kind, slice_list(object.list, bounds, step));
        return INGOT_OK;
    }
    if (object.kind != JINJA_STRING) {
        return jinja_fail_type("a string or a list to slice", object);
    }
    *result = jinja_string((jinja_text){0});
    return slice_text(heap, object.text, bounds, step, &result->text);
}
