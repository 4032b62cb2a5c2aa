/* A hash map from borrowed strings to indices. */
#ifndef INGOT_BASE_STRING_MAP_H
#define INGOT_BASE_STRING_MAP_H

#include "base/string.h"

/* Start from {0}. The keys' bytes must outlive the map. */
typedef struct ingot_string_map {
    struct ingot_string_map_slot *slots;
    size_t slot_count; /* zero or a power of two */
    size_t count;
} ingot_string_map;

/* Adds the key, or replaces its value. */
ingot_status ingot_string_map_put(ingot_string_map *map, ingot_string key, uint32_t value);

/* `value` may be NULL. */
bool ingot_string_map_get(const ingot_string_map *map, ingot_string key, uint32_t *value);

void ingot_string_map_free(ingot_string_map *map);

#endif
