#include "text/gguf/values.h"

#include <inttypes.h>

ingot_status ingot_read_optional_flag(const ingot_gguf *file, const char *key, bool *value) {
    return ingot_gguf_find(file, key) ? ingot_gguf_get_bool(file, key, value) : INGOT_OK;
}

ingot_status ingot_read_optional_string(const ingot_gguf *file, const char *key,
                                        ingot_string *value) {
    return ingot_gguf_find(file, key) ? ingot_gguf_get_string(file, key, value) : INGOT_OK;
}

static ingot_status check_id(const ingot_vocabulary *vocabulary, const char *key, int64_t id) {
    if ((uint64_t)id >= vocabulary->count) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected an id below %zu, found %" PRId64, key,
                          vocabulary->count, id);
    }
    return INGOT_OK;
}

/* Converters write -1, signed or not, for a token that the model lacks. */
ingot_status ingot_read_optional_id(const ingot_gguf *file, const ingot_vocabulary *vocabulary,
                                    const char *key, int32_t *id) {
    int64_t value = -1;
    if (ingot_gguf_find(file, key)) {
        INGOT_TRY(ingot_gguf_get_integer(file, key, &value));
    }
    if (value != -1 && value != UINT32_MAX) {
        INGOT_TRY(check_id(vocabulary, key, value));
        *id = (int32_t)value;
    }
    return INGOT_OK;
}

ingot_status ingot_read_listed_token(ingot_vocabulary *vocabulary, const ingot_gguf_entry *ids,
                                     size_t index, ingot_token **token) {
    int64_t id = ingot_gguf_integer_at(ids, index);
    INGOT_TRY(check_id(vocabulary, ids->key, id));
    *token = &vocabulary->tokens[id];
    return INGOT_OK;
}
