#include "text/byte_tokens.h"

#include <stdio.h>

static int32_t find_byte(const ingot_vocabulary *vocabulary, uint8_t value) {
    char name[sizeof "<0x00>"];
    if (vocabulary->alphabet == INGOT_ALPHABET_SENTENCEPIECE) {
        (void)snprintf(name, sizeof name, "<0x%02X>", value);
        return ingot_vocabulary_find(vocabulary, ingot_string_of(name));
    }
    char byte = (char)value;
    return ingot_vocabulary_find(vocabulary, ingot_spell_bytes((ingot_string){&byte, 1}, name));
}

void ingot_byte_tokens_find(ingot_byte_tokens *tokens, const ingot_vocabulary *vocabulary) {
    for (size_t value = 0; value < INGOT_COUNT(tokens->ids); value++) {
        tokens->ids[value] = find_byte(vocabulary, (uint8_t)value);
    }
}

bool ingot_byte_tokens_cover(const ingot_byte_tokens *tokens, ingot_string bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        if (tokens->ids[(uint8_t)bytes.data[i]] == INGOT_NO_TOKEN) {
            return false;
        }
    }
    return true;
}

ingot_status ingot_byte_tokens_append(const ingot_byte_tokens *tokens, ingot_string bytes,
                                      ingot_token_list *list) {
    INGOT_TRY(INGOT_GROW(list->ids, list->capacity, list->count + bytes.size));
    for (size_t i = 0; i < bytes.size; i++) {
        int32_t id = tokens->ids[(uint8_t)bytes.data[i]];
        if (id != INGOT_NO_TOKEN) {
            list->ids[list->count++] = id;
        }
    }
    return INGOT_OK;
}
