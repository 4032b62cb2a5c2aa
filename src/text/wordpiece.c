#include "text/wordpiece.h"

#include "base/size.h"
#include "text/utf8.h"

#include <string.h>

static bool is_too_long(const ingot_wordpiece *model, ingot_string word) {
    size_t characters = 0;
    for (size_t offset = 0; offset < word.size; offset += ingot_utf8_at(word, offset).size) {
        characters++;
    }
    return characters > model->max_characters;
}

/* Finds the longest token that is `mark` and then a start of `rest`; `size` is that start's. */
static ingot_status find_longest(const ingot_vocabulary *vocabulary, const char *mark,
                                 ingot_string rest, ingot_buffer *scratch, int32_t *id,
                                 size_t *size) {
    size_t mark_size = strlen(mark);
    *size = ingot_min(rest.size, vocabulary->longest_spelling);
    scratch->size = 0;
    INGOT_TRY(ingot_buffer_append(scratch, mark, mark_size));
    INGOT_TRY(ingot_buffer_append(scratch, rest.data, *size));
    for (; *size > 0; --*size) {
        ingot_string spelling = {scratch->data, mark_size + *size};
        *id = ingot_vocabulary_find_text(vocabulary, spelling);
        if (*id != INGOT_NO_TOKEN) {
            break;
        }
    }
    return INGOT_OK;
}

ingot_status ingot_wordpiece_encode(const ingot_wordpiece *model, ingot_string word,
                                    ingot_buffer *scratch, ingot_token_list *tokens) {
    if (is_too_long(model, word)) {
        return ingot_token_list_append(tokens, model->unknown_id);
    }
    size_t count_before = tokens->count;
    for (const char *mark = ""; word.size > 0; mark = INGOT_CONTINUATION_MARK) {
        int32_t id = INGOT_NO_TOKEN;
        size_t size;
        INGOT_TRY(find_longest(model->vocabulary, mark, word, scratch, &id, &size));
        if (id == INGOT_NO_TOKEN) {
            tokens->count = count_before;
            return ingot_token_list_append(tokens, model->unknown_id);
        }
        INGOT_TRY(ingot_token_list_append(tokens, id));
        word = (ingot_string){word.data + size, word.size - size};
    }
    return INGOT_OK;
}
