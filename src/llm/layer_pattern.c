#include "llm/layer_pattern.h"

#include <string.h>

static const char *type_of_layer(const ingot_json *types, size_t layer) {
    const char *type = ingot_json_text(&types->items[layer]);
    return type ? type : "";
}

ingot_status ingot_pattern_from_json(const ingot_folder_config *config, const char *other_type,
                                     int64_t layers, int64_t *pattern) {
    static const char full_type[] = "full_attention";
    const ingot_json *types = ingot_setting(config, "layer_types");
    if (!ingot_json_is(types, INGOT_JSON_ARRAY)) {
        return INGOT_OK;
    }
    if (types->count != (size_t)layers) {
        return ingot_fail(INGOT_BAD_FILE, "layer_types has %zu entries for %zu layers",
                          types->count, (size_t)layers);
    }
    *pattern = 0;
    for (size_t i = 0; i < types->count; i++) {
        const char *type = type_of_layer(types, i);
        *pattern = *pattern == 0 && strcmp(type, full_type) == 0 ? (int64_t)i + 1 : *pattern;
        bool is_full = !other_type || ingot_is_full_layer(*pattern, (int64_t)i);
        if (strcmp(type, is_full ? full_type : other_type) != 0) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "layer_types: '%.200s' is not supported for layer %zu", type, i);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_pattern_from_gguf(const ingot_gguf *file, const char *key, int64_t layers,
                                     int64_t *pattern) {
    const ingot_gguf_entry *flags = ingot_gguf_find(file, key);
    if (!flags) {
        return INGOT_OK;
    }
    if (flags->kind == INGOT_GGUF_STRING || flags->count < (size_t)layers) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a flag for each layer", key);
    }
    *pattern = 0;
    for (int64_t i = 0; i < layers; i++) {
        bool is_full = ingot_gguf_real_at(flags, (size_t)i) == 0;
        *pattern = *pattern == 0 && is_full ? i + 1 : *pattern;
        if (is_full != ingot_is_full_layer(*pattern, i)) {
            return ingot_fail(INGOT_UNSUPPORTED, "%s: layer %zu breaks the pattern", key,
                              (size_t)i);
        }
    }
    return INGOT_OK;
}
