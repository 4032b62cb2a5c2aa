#include "text/grammar/schema_index.h"

static ingot_status add_list(ingot_schema_index *index, const ingot_json *list,
                             ingot_string address) {
    const size_t place = index->lists.count;
    INGOT_TRY(INGOT_GROW(index->names, index->capacity, place + 1));
    ingot_string_map *names = &index->names[place];
    *names = (ingot_string_map){0};
    address.data = ingot_arena_copy(&index->addresses, address.data, address.size, 1);
    if (!address.data) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_string_map_put(&index->lists, address, (uint32_t)place));
    for (uint32_t i = 0; i < list->count; i++) {
        const ingot_json *item = &list->items[i];
        if (list->kind == INGOT_JSON_OBJECT) {
            INGOT_TRY(ingot_string_map_put(names, item->key, i));
        } else if (item->kind == INGOT_JSON_STRING) {
            INGOT_TRY(ingot_string_map_put(names, item->string, i));
        }
    }
    return INGOT_OK;
}

ingot_status ingot_schema_index_find(ingot_schema_index *index, const ingot_json *list,
                                     ingot_string name, const ingot_json **found) {
    *found = NULL;
    const uintptr_t items = (uintptr_t)list->items;
    const ingot_string address = {(const char *)&items, sizeof items};
    uint32_t place = (uint32_t)index->lists.count;
    if (!ingot_string_map_get(&index->lists, address, &place)) {
        INGOT_TRY(add_list(index, list, address));
    }
    uint32_t item;
    if (ingot_string_map_get(&index->names[place], name, &item)) {
        *found = &list->items[item];
    }
    return INGOT_OK;
}

void ingot_schema_index_free(ingot_schema_index *index) {
    for (size_t i = 0; i < index->lists.count; i++) {
        ingot_string_map_free(&index->names[i]);
    }
    ingot_string_map_free(&index->lists);
    ingot_free(index->names);
    ingot_arena_free(&index->addresses);
    *index = (ingot_schema_index){0};
}
