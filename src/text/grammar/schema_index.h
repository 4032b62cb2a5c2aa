/* Finds the names in a schema's long lists in constant time: an object's keys, or an array's
 * strings. A list is indexed when it is first searched. */
#ifndef INGOT_TEXT_GRAMMAR_SCHEMA_INDEX_H
#define INGOT_TEXT_GRAMMAR_SCHEMA_INDEX_H

#include "base/json.h"
#include "base/string_map.h"

/* Start from {0}. The lists must outlive it. */
typedef struct ingot_schema_index {
    ingot_string_map lists; /* by the address of their items, to their place in `names` */
    ingot_string_map *names;
    size_t capacity;
    ingot_arena addresses;
} ingot_schema_index;

/* `*found` is the last item of that name, or NULL. */
ingot_status ingot_schema_index_find(ingot_schema_index *index, const ingot_json *list,
                                     ingot_string name, const ingot_json **found);

void ingot_schema_index_free(ingot_schema_index *index);

#endif
