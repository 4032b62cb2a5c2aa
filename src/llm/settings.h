/* Where a model's settings come from: a GGUF file's keys, or a folder's config.json. */
#ifndef INGOT_LLM_SETTINGS_H
#define INGOT_LLM_SETTINGS_H

#include "base/json.h"
#include "formats/gguf_writer.h"
#include "llm/architecture.h"

#include <stdio.h>

typedef struct ingot_gguf_key {
    char text[128];
} ingot_gguf_key;

static inline ingot_gguf_key ingot_key_of(const ingot_architecture *architecture,
                                          const char *suffix) {
    ingot_gguf_key key;
    snprintf(key.text, sizeof key.text, "%s.%s", architecture->name, suffix);
    return key;
}

/* Leaves `value` alone if the file lacks the key. */
static inline ingot_status ingot_optional_real(const ingot_gguf *file,
                                               const ingot_architecture *architecture,
                                               const char *suffix, double *value) {
    ingot_gguf_key key = ingot_key_of(architecture, suffix);
    return ingot_gguf_find(file, key.text) ? ingot_gguf_get_real(file, key.text, value) : INGOT_OK;
}

/* config.json, from the first place that has a key. A model with images or sound keeps its text
 * model's settings in an object of their own. Any may be NULL. */
typedef struct ingot_folder_config {
    const ingot_json *text;
    const ingot_json *whole;
    const ingot_json *defaults; /* the architecture's */
} ingot_folder_config;

static inline const ingot_json *ingot_setting(const ingot_folder_config *config, const char *key) {
    const ingot_json *found = ingot_json_get(config->text, key);
    found = found ? found : ingot_json_get(config->whole, key);
    return found ? found : ingot_json_get(config->defaults, key);
}

/* Leaves `value` alone if `json`, which is that of `key`, is NULL. */
static inline ingot_status ingot_optional_number(const ingot_json *json, const char *key,
                                                 double *value) {
    return !json || ingot_json_number(json, value)
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "%s is no number", key);
}

#endif
