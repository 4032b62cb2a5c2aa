/* Which layers have plain attention. In models with sliding windows or delta nets, every so many
 * layers the last one has, and that count is the pattern. Zero means none, and one all. */
#ifndef INGOT_LLM_LAYER_PATTERN_H
#define INGOT_LLM_LAYER_PATTERN_H

#include "llm/settings.h"

static inline bool ingot_is_full_layer(int64_t pattern, int64_t layer) {
    return pattern != 0 && (layer + 1) % pattern == 0;
}

/* These two leave `pattern` alone if the key is missing, and refuse a list that no pattern gives.
 */

/* From layer_types, whose other layers are of `other_type`; NULL if there must be none. */
ingot_status ingot_pattern_from_json(const ingot_folder_config *config, const char *other_type,
                                     int64_t layers, int64_t *pattern);

/* From an array that is true for the others, of which the first `layers` count. */
ingot_status ingot_pattern_from_gguf(const ingot_gguf *file, const char *key, int64_t layers,
                                     int64_t *pattern);

#endif
