#include "server/fields.h"

#include <inttypes.h>
#include <math.h>

static const char *const kind_names[] = {
    [INGOT_JSON_NULL] = "null",        [INGOT_JSON_BOOL] = "true or false",
    [INGOT_JSON_INTEGER] = "a number", [INGOT_JSON_REAL] = "a number",
    [INGOT_JSON_STRING] = "a string",  [INGOT_JSON_ARRAY] = "an array",
    [INGOT_JSON_OBJECT] = "an object",
};

bool field_is_word(const ingot_json *value, const char *word) {
    return ingot_json_text(value) && ingot_string_is(value->string, word);
}

ingot_status field_of_kind(server_exchange *exchange, const ingot_json *object, const char *name,
                           ingot_json_kind kind, const ingot_json **value) {
    *value = ingot_json_get(object, name);
    if (*value && (*value)->kind != kind) {
        return field_fail(exchange, name, "expected %s, found %s", kind_names[kind],
                          kind_names[(*value)->kind]);
    }
    return INGOT_OK;
}

ingot_status field_required(server_exchange *exchange, const ingot_json *object, const char *name,
                            ingot_json_kind kind, const ingot_json **value) {
    INGOT_TRY(field_of_kind(exchange, object, name, kind, value));
    return *value ? INGOT_OK
                  : field_fail(exchange, name, "expected %s, found nothing", kind_names[kind]);
}

ingot_status field_flag(server_exchange *exchange, const ingot_json *object, const char *name,
                        bool *value) {
    const ingot_json *given;
    INGOT_TRY(field_of_kind(exchange, object, name, INGOT_JSON_BOOL, &given));
    *value = ingot_json_flag(given, *value);
    return INGOT_OK;
}

ingot_status field_number(server_exchange *exchange, const char *name, double least, double most,
                          double *value) {
    const ingot_json *given = ingot_json_get(exchange->request, name);
    if (given && !(ingot_json_number(given, value) && *value >= least && *value <= most)) {
        return field_fail(exchange, name, "expected a number from %g to %g", least, most);
    }
    return INGOT_OK;
}

ingot_status field_integer(server_exchange *exchange, const char *name, int64_t least, int64_t most,
                           int64_t *value) {
    const ingot_json *given = ingot_json_get(exchange->request, name);
    if (!given) {
        return INGOT_OK;
    }
    const bool is_whole = given->kind == INGOT_JSON_REAL && given->real == floor(given->real) &&
                          fabs(given->real) < 0x1p53;
    if (is_whole || given->kind == INGOT_JSON_INTEGER) {
        *value = is_whole ? (int64_t)given->real : given->integer;
        if (*value >= least && *value <= most) {
            return INGOT_OK;
        }
    }
    return field_fail(exchange, name, "expected an integer from %" PRId64 " to %" PRId64, least,
                      most);
}

ingot_status field_inputs(server_exchange *exchange, const char *name, size_t most,
                          const ingot_json **inputs, size_t *count) {
    const ingot_json *given = ingot_json_get(exchange->request, name);
    const bool is_list = ingot_json_is(given, INGOT_JSON_ARRAY) &&
                         (given->count == 0 || given->items[0].kind != INGOT_JSON_INTEGER);
    *inputs = is_list ? given->items : given;
    *count = is_list ? given->count : given != NULL;
    if (*count > most) {
        return field_fail(exchange, name, "expected at most %zu of them, found %zu", most, *count);
    }
    bool is_valid = *count > 0;
    for (size_t i = 0; i < *count; i++) {
        is_valid &= (*inputs)[i].kind == INGOT_JSON_STRING || (*inputs)[i].kind == INGOT_JSON_ARRAY;
    }
    return is_valid ? INGOT_OK
                    : field_fail(exchange, name,
                                 "expected a text, an array of token ids, or an array of either");
}

ingot_status field_tokens(server_exchange *exchange, const char *name, const ingot_json *array,
                          ingot_token_list *tokens) {
    for (size_t i = 0; i < array->count; i++) {
        const ingot_json *id = &array->items[i];
        if (id->kind != INGOT_JSON_INTEGER ||
            (uint64_t)id->integer >= exchange->model->vocabulary) {
            return field_fail(exchange, name, "item %zu is no token id below %zu", i + 1,
                              exchange->model->vocabulary);
        }
        INGOT_TRY(ingot_token_list_append(tokens, (int32_t)id->integer));
    }
    return INGOT_OK;
}
