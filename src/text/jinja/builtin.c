#include "text/jinja/builtin.h"

#include "text/jinja/print.h"

const jinja_builtin *jinja_find_builtin(const jinja_builtin *table, ingot_string name) {
    for (const jinja_builtin *row = table; row->name && name.size > 0; row++) {
        if (row->name[0] == name.data[0] && ingot_string_is(name, row->name)) {
            return row;
        }
    }
    return NULL;
}

const jinja_builtin *jinja_find_filter(ingot_string name) {
    const jinja_builtin *filter = jinja_find_builtin(jinja_value_filters, name);
    return filter ? filter : jinja_find_builtin(jinja_sequence_filters, name);
}

const jinja_builtin *jinja_find_method(jinja_kind kind, ingot_string name) {
    if (kind == JINJA_STRING) {
        return jinja_find_builtin(jinja_string_methods, name);
    }
    return kind == JINJA_DICT ? jinja_find_builtin(jinja_dict_methods, name) : NULL;
}

static ingot_status bind_parameters(const jinja_builtin *builtin, jinja_call *call) {
    size_t count = 0;
    while (count < JINJA_MAX_PARAMETERS && builtin->parameters[count]) {
        count++;
    }
    if (call->arguments.count > count) {
        return ingot_fail(INGOT_BAD_FILE, "expected at most %zu arguments, found %zu", count,
                          call->arguments.count);
    }
    for (size_t i = 0; i < call->arguments.count; i++) {
        const jinja_argument *argument = &call->arguments.items[i];
        size_t place = argument->name.size == 0 ? i : count;
        for (size_t j = 0; j < count && place == count; j++) {
            place = ingot_string_is(argument->name, builtin->parameters[j]) ? j : count;
        }
        if (place == count || call->given[place]) {
            return ingot_fail(INGOT_BAD_FILE, "unexpected argument '%.*s'",
                              INGOT_STRING_ARGS(argument->name));
        }
        call->given[place] = &argument->value;
    }
    for (size_t i = 0; i < builtin->required; i++) {
        if (!call->given[i]) {
            return ingot_fail(INGOT_BAD_FILE, "missing argument '%s'", builtin->parameters[i]);
        }
    }
    return INGOT_OK;
}

static ingot_status prepare_and_run(const jinja_builtin *builtin, jinja_call *call,
                                    jinja_value *result) {
    INGOT_TRY(jinja_spend(call->heap, 1 + call->arguments.count));
    if (!builtin->variadic) {
        INGOT_TRY(bind_parameters(builtin, call));
    }
    if (builtin->on_string && call->self.kind != JINJA_STRING) {
        jinja_text text = {0};
        INGOT_TRY(jinja_print(call->heap, &text, call->self));
        call->self = jinja_string(text);
    }
    *result = jinja_string((jinja_text){0});
    return builtin->run(call, result);
}

ingot_status jinja_invoke(jinja_heap *heap, const jinja_builtin *builtin, jinja_value self,
                          jinja_arguments arguments, jinja_value *result) {
    jinja_call call = {
        .heap = heap, .self = self, .variant = builtin->variant, .arguments = arguments};
    ingot_status status = prepare_and_run(builtin, &call, result);
    return status == INGOT_BAD_FILE ? ingot_fail_within(status, "%s", builtin->name) : status;
}

bool jinja_has(const jinja_call *call, size_t parameter) {
    return call->given[parameter] && call->given[parameter]->kind != JINJA_NONE;
}

bool jinja_flag(const jinja_call *call, size_t parameter) {
    return call->given[parameter] && jinja_is_true(*call->given[parameter]);
}

ingot_status jinja_text_parameter(const jinja_call *call, size_t parameter, jinja_text *text) {
    if (jinja_has(call, parameter)) {
        if (call->given[parameter]->kind != JINJA_STRING) {
            return jinja_fail_type("a string", *call->given[parameter]);
        }
        *text = call->given[parameter]->text;
    }
    return INGOT_OK;
}

ingot_status jinja_integer_parameter(const jinja_call *call, size_t parameter, int64_t *integer) {
    if (jinja_has(call, parameter)) {
        if (!jinja_is_integral(*call->given[parameter])) {
            return jinja_fail_type("an integer", *call->given[parameter]);
        }
        *integer = call->given[parameter]->integer;
    }
    return INGOT_OK;
}

const jinja_value *jinja_keyword(jinja_arguments arguments, ingot_string name) {
    for (size_t i = 0; i < arguments.count; i++) {
        if (ingot_string_equal(arguments.items[i].name, name)) {
            return &arguments.items[i].value;
        }
    }
    return NULL;
}
