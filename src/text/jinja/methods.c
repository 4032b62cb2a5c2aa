/* The methods of strings and dicts. None changes its object, so lists have none. */
#include "text/jinja/methods.h"

#include "text/jinja/format.h"

#include <string.h>
#include <utf8proc.h>

static ingot_status strip_characters(const jinja_call *call, jinja_text set, jinja_text *text) {
    for (int side = JINJA_AT_START; side <= JINJA_AT_END; side++) {
        while ((call->variant & side) && text->size > 0) {
            INGOT_TRY(jinja_spend_on_bytes(call->heap, set.size));
            bool at_start = side == JINJA_AT_START;
            size_t cut =
                at_start ? jinja_text_next(*text, 0) : jinja_text_previous(*text, text->size);
            jinja_text before = jinja_text_slice(*text, 0, cut);
            jinja_text after = jinja_text_slice(*text, cut, text->size);
            if (jinja_text_find(set, 0, at_start ? before : after) == SIZE_MAX) {
                break;
            }
            *text = at_start ? after : before;
        }
    }
    return INGOT_OK;
}

ingot_status jinja_strip(const jinja_call *call, jinja_value *result) {
    *result = call->self;
    if (jinja_has(call, 0)) {
        jinja_text set = {0};
        INGOT_TRY(jinja_text_parameter(call, 0, &set));
        return strip_characters(call, set, &result->text);
    }
    if (call->variant & JINJA_AT_START) {
        result->text = jinja_text_trim_start(result->text);
    }
    if (call->variant & JINJA_AT_END) {
        result->text = jinja_text_trim_end(result->text);
    }
    return jinja_spend(call->heap, call->self.text.size - result->text.size);
}

ingot_status jinja_replace(const jinja_call *call, jinja_value *result) {
    jinja_text text = call->self.text;
    jinja_text old = {0};
    jinja_text replacement = {0};
    int64_t remaining = -1;
    INGOT_TRY(jinja_text_parameter(call, 0, &old));
    INGOT_TRY(jinja_text_parameter(call, 1, &replacement));
    INGOT_TRY(jinja_integer_parameter(call, 2, &remaining));
    INGOT_TRY(jinja_spend_on_bytes(call->heap, text.size));
    size_t done = 0;
    for (size_t from = 0; remaining != 0 && from <= text.size; remaining -= remaining > 0) {
        size_t found = jinja_text_find(text, from, old);
        if (found == SIZE_MAX) {
            break;
        }
        INGOT_TRY(jinja_spend(call->heap, 1));
        INGOT_TRY(jinja_append(call->heap, &result->text, jinja_text_slice(text, done, found)));
        INGOT_TRY(jinja_append(call->heap, &result->text, replacement));
        done = found + old.size;
        from = old.size > 0 ? done : jinja_text_next(text, done); /* "" is between characters */
    }
    return jinja_append(call->heap, &result->text, jinja_text_slice(text, done, text.size));
}

static bool spell_if_changed(int32_t code, int32_t changed, char *spelling) {
    utf8proc_encode_char(changed, (uint8_t *)spelling);
    return changed != code;
}

static bool spell_lower(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    return spell_if_changed(code, utf8proc_tolower(code), spelling);
}

static bool spell_upper(int32_t code, char spelling[JINJA_MAX_SPELLING]) {
    if (code == 0xDF) { /* sharp s */
        memcpy(spelling, "SS", 3);
        return true;
    }
    return spell_if_changed(code, utf8proc_toupper(code), spelling);
}

ingot_status jinja_append_lower(jinja_heap *heap, jinja_text *text, jinja_text piece) {
    return jinja_append_respelled(heap, text, piece, spell_lower);
}

static bool is_upper_after(jinja_case style, int32_t previous) {
    switch (style) {
    case JINJA_TITLE_BY_LETTERS:
        return utf8proc_tolower(previous) == utf8proc_toupper(previous);
    case JINJA_TITLE_BY_WORDS:
        return jinja_is_space(previous) ||
               (previous > 0 && previous < 0x80 && strchr("-({[<", previous));
    default:
        return style == JINJA_UPPER_CASE;
    }
}

ingot_status jinja_change_case(const jinja_call *call, jinja_value *result) {
    jinja_text text = call->self.text;
    INGOT_TRY(jinja_spend(call->heap, 2 * text.size));
    bool upper = call->variant != JINJA_LOWER_CASE;
    for (size_t at = 0; at < text.size; at = jinja_text_next(text, at)) {
        jinja_text character = jinja_text_slice(text, at, jinja_text_next(text, at));
        INGOT_TRY(jinja_append_respelled(call->heap, &result->text, character,
                                         upper ? spell_upper : spell_lower));
        upper = is_upper_after(call->variant, jinja_text_code_at(text, at));
    }
    return INGOT_OK;
}

static ingot_status push_slice(jinja_heap *heap, jinja_list *parts, jinja_text text, size_t start,
                               size_t end) {
    return jinja_list_push(heap, parts, jinja_string(jinja_text_slice(text, start, end)));
}

static ingot_status split_at_spaces(jinja_heap *heap, jinja_text text, int64_t remaining,
                                    jinja_list *parts) {
    INGOT_TRY(jinja_spend(heap, text.size / 2));
    for (text = jinja_text_trim_start(text); text.size > 0; remaining -= remaining > 0) {
        size_t end = remaining == 0 ? text.size : 0;
        while (end < text.size && !jinja_is_space(jinja_text_code_at(text, end))) {
            end = jinja_text_next(text, end);
        }
        INGOT_TRY(push_slice(heap, parts, text, 0, end));
        text = jinja_text_trim_start(jinja_text_slice(text, end, text.size));
    }
    return INGOT_OK;
}

static ingot_status split(const jinja_call *call, jinja_value *result) {
    jinja_text text = call->self.text;
    jinja_text separator = {0};
    int64_t remaining = -1;
    INGOT_TRY(jinja_text_parameter(call, 0, &separator));
    INGOT_TRY(jinja_integer_parameter(call, 1, &remaining));
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    if (!jinja_has(call, 0)) {
        return split_at_spaces(call->heap, text, remaining, &result->list);
    }
    if (separator.size == 0) {
        return ingot_fail(INGOT_BAD_FILE, "the separator is empty");
    }
    INGOT_TRY(jinja_spend_on_bytes(call->heap, text.size));
    size_t done = 0;
    for (; remaining != 0; remaining -= remaining > 0) {
        size_t found = jinja_text_find(text, done, separator);
        if (found == SIZE_MAX) {
            break;
        }
        INGOT_TRY(push_slice(call->heap, &result->list, text, done, found));
        done = found + separator.size;
    }
    return push_slice(call->heap, &result->list, text, done, text.size);
}

static bool is_line_break(int32_t code) {
    return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
           code == 0x2028 || code == 0x2029;
}

ingot_status jinja_split_lines(jinja_heap *heap, jinja_text text, jinja_list *lines) {
    INGOT_TRY(jinja_spend(heap, text.size / 2));
    *lines = (jinja_list){0};
    size_t done = 0;
    for (size_t at = 0; at < text.size; at = jinja_text_next(text, at)) {
        if (is_line_break(jinja_text_code_at(text, at))) {
            INGOT_TRY(push_slice(heap, lines, text, done, at));
            at += text.data[at] == '\r' && at + 1 < text.size && text.data[at + 1] == '\n';
            done = jinja_text_next(text, at);
        }
    }
    return done < text.size ? push_slice(heap, lines, text, done, text.size) : INGOT_OK;
}

static ingot_status split_lines(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    return jinja_split_lines(call->heap, call->self.text, &result->list);
}

/* The argument is one affix or a tuple of them. */
static ingot_status has_affix(const jinja_call *call, jinja_value *result) {
    jinja_text text = call->self.text;
    jinja_value given = *call->given[0];
    size_t count = given.kind == JINJA_TUPLE ? given.list.count : 1;
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        jinja_value affix = given.kind == JINJA_TUPLE ? jinja_list_at(given.list, i) : given;
        if (affix.kind != JINJA_STRING) {
            return jinja_fail_type("a string or a tuple of strings", affix);
        }
        INGOT_TRY(jinja_spend_on_bytes(call->heap, affix.text.size));
        if (affix.text.size <= text.size) {
            size_t start = call->variant == JINJA_AT_START ? 0 : text.size - affix.text.size;
            jinja_text part = jinja_text_slice(text, start, start + affix.text.size);
            found = ingot_string_equal(jinja_text_view(part), jinja_text_view(affix.text));
        }
    }
    *result = jinja_bool(found);
    return INGOT_OK;
}

static ingot_status find(const jinja_call *call, jinja_value *result) {
    jinja_text text = call->self.text;
    jinja_text needle = {0};
    INGOT_TRY(jinja_text_parameter(call, 0, &needle));
    size_t found = jinja_text_find(text, 0, needle);
    *result = jinja_integer(
        found == SIZE_MAX ? -1 : (int64_t)jinja_text_length(jinja_text_slice(text, 0, found)));
    return jinja_spend_on_bytes(call->heap, text.size);
}

static ingot_status join(const jinja_call *call, jinja_value *result) {
    jinja_list items;
    INGOT_TRY(jinja_iterate(call->heap, *call->given[0], &items));
    INGOT_TRY(jinja_spend(call->heap, 2 * items.count));
    for (size_t i = 0; i < items.count; i++) {
        jinja_value item = jinja_list_at(items, i);
        if (item.kind != JINJA_STRING) {
            return jinja_fail_type("a string", item);
        }
        if (i > 0) {
            INGOT_TRY(jinja_append(call->heap, &result->text, call->self.text));
        }
        INGOT_TRY(jinja_append(call->heap, &result->text, item.text));
    }
    return INGOT_OK;
}

const jinja_builtin jinja_string_methods[] = {
    {"capitalize", jinja_change_case, .variant = JINJA_CAPITALIZED},
    {"endswith", has_affix, {"suffix"}, .required = 1, .variant = JINJA_AT_END},
    {"find", find, {"sub"}, .required = 1},
    {"format", jinja_format_braces, .variadic = true},
    {"join", join, {"iterable"}, .required = 1},
    {"lower", jinja_change_case, .variant = JINJA_LOWER_CASE},
    {"lstrip", jinja_strip, {"chars"}, .variant = JINJA_AT_START},
    {"replace", jinja_replace, {"old", "new", "count"}, .required = 2},
    {"rstrip", jinja_strip, {"chars"}, .variant = JINJA_AT_END},
    {"split", split, .parameters = {"sep", "maxsplit"}},
    {"splitlines", split_lines, .required = 0},
    {"startswith", has_affix, {"prefix"}, .required = 1, .variant = JINJA_AT_START},
    {"strip", jinja_strip, {"chars"}, .variant = JINJA_AT_BOTH_ENDS},
    {"title", jinja_change_case, .variant = JINJA_TITLE_BY_LETTERS},
    {"upper", jinja_change_case, .variant = JINJA_UPPER_CASE},
    {0},
};

static ingot_status get(const jinja_call *call, jinja_value *result) {
    jinja_value *found;
    INGOT_TRY(jinja_dict_find(call->heap, call->self.dict, *call->given[0], &found));
    *result = found ? *found : call->given[1] ? *call->given[1] : jinja_none();
    return INGOT_OK;
}

static ingot_status items(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    return jinja_dict_pairs(call->heap, call->self.dict, &result->list);
}

static ingot_status keys(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    return jinja_iterate(call->heap, call->self, &result->list);
}

static ingot_status values(const jinja_call *call, jinja_value *result) {
    *result = jinja_sequence(JINJA_LIST, (jinja_list){0});
    for (size_t i = 0; i < call->self.dict->count; i++) {
        INGOT_TRY(jinja_list_push(call->heap, &result->list, call->self.dict->entries[i].value));
    }
    return INGOT_OK;
}

const jinja_builtin jinja_dict_methods[] = {
    {"get", get, {"key", "default"}, .required = 1},
    {"items", items, .required = 0},
    {"keys", keys, .required = 0},
    {"values", values, .required = 0},
    {0},
};
