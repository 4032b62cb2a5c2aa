/* The filters that convert or reshape a single value. */
#include "text/jinja/arithmetic.h"
#include "text/jinja/format.h"
#include "text/jinja/methods.h"
#include "text/jinja/number.h"
#include "text/jinja/print.h"

#include <math.h>

static ingot_status absolute(const jinja_call *call, jinja_value *result) {
    if (!jinja_is_number(call->self) || signbit(jinja_as_real(call->self))) {
        return jinja_negate(call->heap, call->self, result);
    }
    return jinja_calculate(call->heap, call->self, JINJA_ADD, jinja_integer(0), result);
}

static ingot_status or_default(const jinja_call *call, jinja_value *result) {
    bool is_missing =
        call->self.kind == JINJA_UNDEFINED || (jinja_flag(call, 1) && !jinja_is_true(call->self));
    if (!is_missing) {
        *result = call->self;
    } else if (call->given[0]) {
        *result = *call->given[0];
    }
    return INGOT_OK;
}

static ingot_status escape(const jinja_call *call, jinja_value *result) {
    result->is_markup = true;
    return jinja_print_escaped(call->heap, &result->text, call->self);
}

static ingot_status mark_safe(const jinja_call *call, jinja_value *result) {
    *result = call->self;
    result->is_markup = true;
    return INGOT_OK;
}

static ingot_status to_string(const jinja_call *call, jinja_value *result) {
    *result = call->self;
    return INGOT_OK;
}

/* The variant is the kind to convert to. */
static ingot_status to_number(const jinja_call *call, jinja_value *result) {
    jinja_value number = call->self;
    if (number.kind == JINJA_UNDEFINED) {
        return jinja_fail_type("a value to convert", number);
    }
    if (number.kind == JINJA_STRING) {
        INGOT_TRY(jinja_spend(call->heap, number.text.size));
        jinja_text digits = jinja_text_trim_start(jinja_text_trim_end(number.text));
        INGOT_TRY(jinja_parse_number(jinja_text_view(digits), &number));
    }
    if (!jinja_is_number(number)) {
        jinja_value zero = call->variant == JINJA_REAL ? jinja_real(0) : jinja_integer(0);
        *result = call->given[0] ? *call->given[0] : zero;
    } else if (call->variant == JINJA_REAL) {
        *result = jinja_real(jinja_as_real(number));
    } else if (number.kind != JINJA_REAL) {
        *result = jinja_integer(number.integer);
    } else if (fabs(number.real) < 0x1p63) {
        *result = jinja_integer((int64_t)number.real);
    } else {
        return ingot_fail(INGOT_LIMIT, "%g does not fit a 64-bit integer", number.real);
    }
    return INGOT_OK;
}

static ingot_status format(const jinja_call *call, jinja_value *result) {
    jinja_list values = {0};
    for (size_t i = 0; i < call->arguments.count; i++) {
        INGOT_TRY(jinja_list_push(call->heap, &values, call->arguments.items[i].value));
    }
    return jinja_format_percent(call->heap, call->self.text, jinja_sequence(JINJA_TUPLE, values),
                                result);
}

/* Unlike the method, the filter takes values of any kind. */
static ingot_status replace(const jinja_call *call, jinja_value *result) {
    jinja_call with_strings = *call;
    jinja_value strings[2];
    for (size_t i = 0; i < 2; i++) {
        strings[i] = jinja_string((jinja_text){0});
        INGOT_TRY(jinja_print(call->heap, &strings[i].text, *call->given[i]));
        with_strings.given[i] = &strings[i];
    }
    return jinja_replace(&with_strings, result);
}

/* An indentation is a string, or a number of spaces. */
static ingot_status read_indentation(jinja_heap *heap, jinja_value width, jinja_text *indentation) {
    if (jinja_is_integral(width)) {
        jinja_value space = jinja_string(jinja_literal(" "));
        INGOT_TRY(jinja_calculate(heap, space, JINJA_MULTIPLY, width, &width));
    }
    if (width.kind != JINJA_STRING) {
        return jinja_fail_type("a width or a string to indent by", width);
    }
    *indentation = width.text;
    return INGOT_OK;
}

static ingot_status indent(const jinja_call *call, jinja_value *result) {
    jinja_heap *heap = call->heap;
    if (call->self.kind != JINJA_STRING) {
        return jinja_fail_type("a string", call->self);
    }
    jinja_text indentation = jinja_literal("    ");
    if (call->given[0]) {
        INGOT_TRY(read_indentation(heap, *call->given[0], &indentation));
    }
    jinja_text text = call->self.text;
    jinja_list lines;
    INGOT_TRY(jinja_append_literal(heap, &text, "\n")); /* so that a last empty line counts */
    INGOT_TRY(jinja_split_lines(heap, text, &lines));
    for (size_t i = 0; i < lines.count; i++) {
        jinja_text line = jinja_list_at(lines, i).text;
        INGOT_TRY(jinja_append_literal(heap, &result->text, i > 0 ? "\n" : ""));
        if (i == 0 ? jinja_flag(call, 1) : line.size > 0 || jinja_flag(call, 2)) {
            INGOT_TRY(jinja_append(heap, &result->text, indentation));
        }
        INGOT_TRY(jinja_append(heap, &result->text, line));
    }
    return INGOT_OK;
}

/* transformers' own tojson, which unlike Jinja's keeps key order and escapes no HTML. */
static ingot_status to_json(const jinja_call *call, jinja_value *result) {
    jinja_json_style style = {.ascii_only = jinja_flag(call, 0), .sort_keys = jinja_flag(call, 3)};
    jinja_text indentation;
    jinja_value separators[2];
    if (jinja_has(call, 1)) {
        INGOT_TRY(read_indentation(call->heap, *call->given[1], &indentation));
        style.indent = &indentation;
    }
    if (jinja_has(call, 2)) {
        jinja_value pair = *call->given[2];
        if (!jinja_is_list_or_tuple(pair) || pair.list.count != 2) {
            return jinja_fail_type("two separators", pair);
        }
        for (size_t i = 0; i < 2; i++) {
            separators[i] = jinja_list_at(pair.list, i);
            if (separators[i].kind != JINJA_STRING) {
                return jinja_fail_type("a string as a separator", separators[i]);
            }
        }
        style.item_separator = &separators[0].text;
        style.key_separator = &separators[1].text;
    }
    return jinja_print_json(call->heap, &result->text, call->self, &style);
}

const jinja_builtin jinja_value_filters[] = {
    {"abs", absolute, .required = 0},
    {"capitalize", jinja_change_case, .variant = JINJA_CAPITALIZED, .on_string = true},
    {"d", or_default, .parameters = {"default_value", "boolean"}},
    {"default", or_default, .parameters = {"default_value", "boolean"}},
    {"e", escape, .required = 0},
    {"escape", escape, .required = 0},
    {"float", to_number, {"default"}, .variant = JINJA_REAL},
    {"format", format, .variadic = true, .on_string = true},
    {"indent", indent, .parameters = {"width", "first", "blank"}},
    {"int", to_number, {"default"}, .variant = JINJA_INTEGER},
    {"lower", jinja_change_case, .variant = JINJA_LOWER_CASE, .on_string = true},
    {"replace", replace, {"old", "new", "count"}, .required = 2, .on_string = true},
    {"safe", mark_safe, .on_string = true},
    {"string", to_string, .on_string = true},
    {"title", jinja_change_case, .variant = JINJA_TITLE_BY_WORDS, .on_string = true},
    {"tojson", to_json, .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {"trim", jinja_strip, {"chars"}, .variant = JINJA_AT_BOTH_ENDS, .on_string = true},
    {"upper", jinja_change_case, .variant = JINJA_UPPER_CASE, .on_string = true},
    {0},
};
