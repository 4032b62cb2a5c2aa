#include "base/string_map.h"

#include "base/hash.h"
#include "base/memory.h"

typedef struct ingot_string_map_slot {
    ingot_string key;
    uint32_t hash; /* zero marks a free slot */
    uint32_t value;
} slot;

static uint32_t hash_of(ingot_string key) {
    return (uint32_t)ingot_hash(key.data, key.size, 0) | 0x80000000U;
}

/* The key's slot, or the free one where it belongs. */
static slot *probe(const ingot_string_map *map, ingot_string key, uint32_t hash) {
    for (size_t index = hash;; index++) {
        slot *candidate = &map->slots[index & (map->slot_count - 1)];
        if (candidate->hash == 0 ||
            (candidate->hash == hash && ingot_string_equal(candidate->key, key))) {
            return candidate;
        }
    }
}

static ingot_status double_slots(ingot_string_map *map) {
    ingot_string_map larger = {.slot_count = map->slot_count ? map->slot_count * 2 : 16,
                               .count = map->count};
    larger.slots = ingot_alloc(larger.slot_count, sizeof(slot));
    if (!larger.slots) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].hash != 0) {
            *probe(&larger, map->slots[i].key, map->slots[i].hash) = map->slots[i];
        }
    }
    ingot_free(map->slots);
    *map = larger;
    return INGOT_OK;
}

ingot_status ingot_string_map_put(ingot_string_map *map, ingot_string key, uint32_t value) {
    if (map->count * 2 >= map->slot_count) {
        INGOT_TRY(double_slots(map));
    }
    uint32_t hash = hash_of(key);
    slot *target = probe(map, key, hash);
    map->count += target->hash == 0;
    *target = (slot){key, hash, value};
    return INGOT_OK;
}

bool ingot_string_map_get(const ingot_string_map *map, ingot_string key, uint32_t *value) {
    if (map->count == 0) {
        return false;
    }
    const slot *found = probe(map, key, hash_of(key));
    if (found->hash != 0 && value) {
        *value = found->value;
    }
    return found->hash != 0;
}

void ingot_string_map_free(ingot_string_map *map) {
    ingot_free(map->slots);
    *map = (ingot_string_map){0};
}
