#include "text/jinja/variables.h"

#include "base/string_map.h"

typedef struct importer {
    jinja_heap *heap;
    bool from_data;
    bool trust_plain_roles;
} importer;

static jinja_value import_string(const importer *from, ingot_string string) {
    jinja_text text = jinja_text_of(string);
    text.from_data = from->from_data;
    return jinja_string(text);
}

static bool is_plain_role(const ingot_json *member) {
    if (member->kind != INGOT_JSON_STRING || !ingot_string_is(member->key, "role")) {
        return false;
    }
    for (size_t i = 0; i < member->string.size; i++) {
        char byte = member->string.data[i];
        if (!(byte >= 'a' && byte <= 'z') && !(byte >= 'A' && byte <= 'Z') && byte != '_') {
            return false;
        }
    }
    return true;
}

static ingot_status import_value(const importer *from, const ingot_json *json, unsigned depth,
                                 jinja_value *value);

/* A repeated key keeps its first place and its last value. `places` finds it in constant time. */
static ingot_status import_members(const importer *from, const ingot_json *object, unsigned depth,
                                   ingot_string_map *places, jinja_dict *dict) {
    for (size_t i = 0; i < object->count; i++) {
        const ingot_json *member = &object->items[i];
        jinja_entry entry = {.key = import_string(from, member->key)};
        INGOT_TRY(import_value(from, member, depth + 1, &entry.value));
        if (from->trust_plain_roles && is_plain_role(member)) {
            entry.value.text.from_data = false;
        }
        uint32_t place;
        if (ingot_string_map_get(places, member->key, &place)) {
            dict->entries[place] = entry;
        } else {
            INGOT_TRY(ingot_string_map_put(places, member->key, (uint32_t)dict->count));
            INGOT_TRY(jinja_dict_add_new(from->heap, dict, entry));
        }
    }
    return INGOT_OK;
}

static ingot_status import_object(const importer *from, const ingot_json *object, unsigned depth,
                                  jinja_value *value) {
    INGOT_TRY(jinja_dict_new(from->heap, JINJA_DICT, value));
    ingot_string_map places = {0};
    ingot_status status = import_members(from, object, depth, &places, value->dict);
    ingot_string_map_free(&places);
    return status;
}

static ingot_status import_array(const importer *from, const ingot_json *array, unsigned depth,
                                 jinja_value *value) {
    *value = jinja_sequence(JINJA_LIST, (jinja_list){0});
    for (size_t i = 0; i < array->count; i++) {
        jinja_value item;
        INGOT_TRY(import_value(from, &array->items[i], depth + 1, &item));
        INGOT_TRY(jinja_list_push(from->heap, &value->list, item));
    }
    return INGOT_OK;
}

static ingot_status import_value(const importer *from, const ingot_json *json, unsigned depth,
                                 jinja_value *value) {
    INGOT_TRY(jinja_descend(from->heap, depth));
    switch (json->kind) {
    case INGOT_JSON_OBJECT:
        return import_object(from, json, depth, value);
    case INGOT_JSON_ARRAY:
        return import_array(from, json, depth, value);
    case INGOT_JSON_STRING:
        *value = import_string(from, json->string);
        break;
    case INGOT_JSON_REAL:
        *value = jinja_real(json->real);
        break;
    case INGOT_JSON_INTEGER:
        *value = jinja_integer(json->integer);
        break;
    case INGOT_JSON_BOOL:
        *value = jinja_bool(json->boolean);
        break;
    default:
        *value = jinja_none();
    }
    return INGOT_OK;
}

static ingot_status import_globals(const importer *from, const ingot_json *object,
                                   ingot_string_map *places, jinja_dict *globals) {
    if (!object) {
        return INGOT_OK;
    }
    if (object->kind != INGOT_JSON_OBJECT) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "a template's variables must be a JSON object");
    }
    return import_members(from, object, 0, places, globals);
}

ingot_status jinja_import_variables(jinja_heap *heap, const ingot_jinja_variables *variables,
                                    jinja_dict *globals) {
    importer data = {heap, true, variables->trust_plain_roles};
    importer trusted = {heap, false, false};
    ingot_string_map places = {0};
    ingot_status status = import_globals(&data, variables->data, &places, globals);
    if (status == INGOT_OK) {
        status = import_globals(&trusted, variables->trusted, &places, globals);
    }
    ingot_string_map_free(&places);
    return status;
}
