#include "text/jinja/format.h"

#include "text/jinja/number.h"
#include "text/jinja/print.h"

static ingot_status print_conversion(jinja_heap *heap, jinja_text *text, char conversion,
                                     jinja_value value) {
    switch (conversion) {
    case 's':
        return jinja_print(heap, text, value);
    case 'r':
        return jinja_print_repr(heap, text, value);
    case 'd':
        if (!jinja_is_integral(value)) {
            return jinja_fail_type("an integer for %d", value);
        }
        return jinja_print(heap, text, jinja_integer(value.integer));
    default:
        return ingot_fail(INGOT_UNSUPPORTED, "only %%s, %%r, %%d and %%%% are supported");
    }
}

ingot_status jinja_format_percent(jinja_heap *heap, jinja_text pattern, jinja_value values,
                                  jinja_value *result) {
    INGOT_TRY(jinja_spend(heap, pattern.size));
    *result = jinja_string((jinja_text){0});
    bool is_tuple = values.kind == JINJA_TUPLE;
    size_t count = is_tuple ? values.list.count : 1;
    size_t used = 0;
    for (size_t at = 0; at < pattern.size; at++) {
        if (pattern.data[at] == '%') {
            if (++at == pattern.size) {
                return ingot_fail(INGOT_BAD_FILE, "a format ends in '%%'");
            }
            if (pattern.data[at] != '%') {
                if (used == count) {
                    return ingot_fail(INGOT_BAD_FILE, "a format needs over %zu values", count);
                }
                jinja_value value = is_tuple ? jinja_list_at(values.list, used) : values;
                INGOT_TRY(print_conversion(heap, &result->text, pattern.data[at], value));
                used++;
                continue;
            }
        }
        INGOT_TRY(jinja_append(heap, &result->text, jinja_text_slice(pattern, at, at + 1)));
    }
    if (used < count) {
        return ingot_fail(INGOT_BAD_FILE, "a format uses %zu of its %zu values", used, count);
    }
    return INGOT_OK;
}

static ingot_status print_field(const jinja_call *call, jinja_text *text, ingot_string field,
                                int64_t *next_position) {
    INGOT_TRY(jinja_spend(call->heap, call->arguments.count));
    jinja_value position;
    if (field.size == 0) {
        position = jinja_integer((*next_position)++);
    } else {
        INGOT_TRY(jinja_parse_number(field, &position));
    }
    const jinja_value *value = NULL;
    if (position.kind != JINJA_INTEGER) {
        value = jinja_keyword(call->arguments, field);
    } else if ((uint64_t)position.integer < call->arguments.count) {
        const jinja_argument *argument = &call->arguments.items[position.integer];
        value = argument->name.size == 0 ? &argument->value : NULL;
    }
    if (!value) {
        return ingot_fail(INGOT_BAD_FILE, "'{%.*s}' is not the name or position of an argument",
                          INGOT_STRING_ARGS(field));
    }
    return jinja_print(call->heap, text, *value);
}

ingot_status jinja_format_braces(const jinja_call *call, jinja_value *result) {
    jinja_text pattern = call->self.text;
    INGOT_TRY(jinja_spend(call->heap, pattern.size));
    int64_t next_position = 0;
    for (size_t at = 0; at < pattern.size; at++) {
        char byte = pattern.data[at];
        bool is_brace = byte == '{' || byte == '}';
        bool is_doubled = is_brace && at + 1 < pattern.size && pattern.data[at + 1] == byte;
        if (!is_brace || is_doubled) {
            INGOT_TRY(
                jinja_append(call->heap, &result->text, jinja_text_slice(pattern, at, at + 1)));
            at += is_doubled;
            continue;
        }
        size_t close = jinja_text_find(pattern, at, jinja_literal("}"));
        if (close == at || close == SIZE_MAX) {
            return ingot_fail(INGOT_BAD_FILE, "a format has a lone '%c'", byte);
        }
        ingot_string field = jinja_text_view(jinja_text_slice(pattern, at + 1, close));
        INGOT_TRY(print_field(call, &result->text, field, &next_position));
        at = close;
    }
    return INGOT_OK;
}
