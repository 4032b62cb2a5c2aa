#include "ingot/tokenizer.h"

#include "base/memory.h"

ingot_status ingot_token_list_append(ingot_token_list *list, int32_t id) {
    if (list->count == list->capacity) {
        INGOT_TRY(INGOT_GROW(list->ids, list->capacity, list->count + 1));
    }
    list->ids[list->count++] = id;
    return INGOT_OK;
}

void ingot_token_list_free(ingot_token_list *list) {
    if (list) {
        ingot_free(list->ids);
        *list = (ingot_token_list){0};
    }
}
