/* The global functions: Jinja's own, and the two that transformers adds. */
#include "base/clock.h"
#include "text/jinja/access.h"
#include "text/jinja/builtin.h"
#include "text/jinja/print.h"

#include <string.h>

enum {
    MAX_RANGE = 100000, /* as in Jinja's sandbox */
    MAX_TIME_FORMAT_BYTES = 255
};

static ingot_status range(const jinja_call *call, jinja_value *result) {
    int64_t start = 0;
    int64_t stop = 0;
    int64_t step = 1;
    INGOT_TRY(jinja_integer_parameter(call, 0, call->given[1] ? &start : &stop));
    INGOT_TRY(jinja_integer_parameter(call, 1, &stop));
    INGOT_TRY(jinja_integer_parameter(call, 2, &step));
    if (step == 0) {
        return ingot_fail(INGOT_BAD_FILE, "the step is zero");
    }
    uint64_t count = jinja_range_length(start, stop, step);
    if (count > MAX_RANGE) {
        return ingot_fail(INGOT_LIMIT, "a range has more than %d items", MAX_RANGE);
    }
    *result = jinja_sequence(JINJA_LIST, (jinja_list){NULL, start, step, count});
    return INGOT_OK;
}

/* The variant is the kind: a dict or a namespace. */
static ingot_status collect(const jinja_call *call, jinja_value *result) {
    INGOT_TRY(jinja_dict_new(call->heap, call->variant, result));
    for (size_t i = 0; i < call->arguments.count; i++) {
        jinja_argument argument = call->arguments.items[i];
        if (argument.name.size > 0) {
            jinja_value key = jinja_string(jinja_text_of(argument.name));
            INGOT_TRY(jinja_dict_put(call->heap, result->dict, key, argument.value));
        } else if (i == 0 && argument.value.kind == JINJA_DICT) {
            const jinja_dict *source = argument.value.dict;
            for (size_t j = 0; j < source->count; j++) {
                INGOT_TRY(jinja_dict_add_new(call->heap, result->dict, source->entries[j]));
            }
        } else {
            return jinja_fail_type("one dict, or named arguments", argument.value);
        }
    }
    return INGOT_OK;
}

/* The only source of INGOT_BAD_ARGUMENT in a rendering. */
static ingot_status raise_exception(const jinja_call *call, jinja_value *result) {
    INGOT_TRY(jinja_print(call->heap, &result->text, *call->given[0]));
    ingot_string reason = jinja_text_view(result->text);
    return ingot_fail(INGOT_BAD_ARGUMENT, "%.*s", (int)reason.size, reason.data);
}

static ingot_status format_now(const jinja_call *call, jinja_value *result) {
    jinja_text format = {0};
    INGOT_TRY(jinja_text_parameter(call, 0, &format));
    if (format.size > MAX_TIME_FORMAT_BYTES) {
        return ingot_fail(INGOT_LIMIT, "a time format has over %d bytes", MAX_TIME_FORMAT_BYTES);
    }
    char terminated[MAX_TIME_FORMAT_BYTES + 1] = "";
    memcpy(terminated, jinja_text_view(format).data, format.size);
    bool from_data = false;
    for (size_t i = 0; i < format.size; i++) {
        from_data |= jinja_text_is_from_data(format, i);
    }
    char text[4096];
    INGOT_TRY(jinja_spend_on_bytes(call->heap, sizeof text));
    size_t size = ingot_clock_format_local(terminated, text, sizeof text);
    return jinja_append_copy(call->heap, &result->text, (ingot_string){text, size}, from_data);
}

const jinja_builtin jinja_functions[] = {
    {"dict", collect, .variant = JINJA_DICT, .variadic = true},
    {"namespace", collect, .variant = JINJA_NAMESPACE, .variadic = true},
    {"raise_exception", raise_exception, {"message"}, .required = 1},
    {"range", range, {"start", "stop", "step"}, .required = 1},
    {"strftime_now", format_now, {"format"}, .required = 1},
    {0},
};
