#include "text/json/members.h"

#include "text/vocabulary.h"

#include <string.h>

bool ingot_member_is(const ingot_json *object, const char *key, const char *text) {
    const char *value = ingot_json_text(ingot_json_get(object, key));
    return value && strcmp(value, text) == 0;
}

bool ingot_member_flag(const ingot_json *object, const char *key, bool otherwise) {
    return ingot_json_flag(ingot_json_get(object, key), otherwise);
}

ingot_status ingot_fail_part_type(const ingot_json *part, const char *supported) {
    const char *type = ingot_json_text(ingot_json_get(part, "type"));
    if (!type) {
        return ingot_fail(INGOT_BAD_FILE, "expected an object with a \"type\"");
    }
    return ingot_fail(INGOT_UNSUPPORTED, "type '%s' is not supported; expected %s", type,
                      supported);
}

ingot_status ingot_member_array(const ingot_json *object, const char *key,
                                const ingot_json **array) {
    *array = ingot_json_get(object, key);
    if (!*array || (*array)->kind != INGOT_JSON_ARRAY) {
        return ingot_fail(INGOT_BAD_FILE, "expected an array at \"%s\"", key);
    }
    return INGOT_OK;
}

ingot_status ingot_load_each_part(ingot_tokenizer *tokenizer, const ingot_json *object,
                                  const char *key, ingot_part_loader *load_part) {
    const ingot_json *parts;
    INGOT_TRY(ingot_member_array(object, key, &parts));
    for (size_t i = 0; i < parts->count; i++) {
        INGOT_TRY(load_part(tokenizer, &parts->items[i]));
    }
    return INGOT_OK;
}

ingot_status ingot_member_string(const ingot_json *object, const char *key, ingot_string *string) {
    const ingot_json *value = ingot_json_get(object, key);
    if (!value || value->kind != INGOT_JSON_STRING) {
        return ingot_fail(INGOT_BAD_FILE, "expected a string at \"%s\"", key);
    }
    *string = value->string;
    return INGOT_OK;
}

ingot_status ingot_check_space_mark(const ingot_json *part) {
    if (!ingot_member_is(part, "replacement", INGOT_SPACE_MARK)) {
        return ingot_fail(INGOT_UNSUPPORTED, "expected U+2581 as the \"replacement\" of Metaspace");
    }
    return INGOT_OK;
}
