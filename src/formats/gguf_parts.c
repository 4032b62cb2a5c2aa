#include "formats/gguf_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_PARTS = 99999
};

typedef struct part_ending {
    char text[64];
} part_ending;

static part_ending ending_of(int64_t index, int64_t count) {
    part_ending ending;
    snprintf(ending.text, sizeof ending.text, "-%05" PRId64 "-of-%05" PRId64 ".gguf", index + 1,
             count);
    return ending;
}

static ingot_status add_tensors(const ingot_gguf *file, ingot_tensor_table *tensors) {
    for (size_t i = 0; i < file->tensors.count; i++) {
        INGOT_TRY_WITHIN(ingot_tensor_table_add(tensors, &file->tensors.items[i]), "%s",
                         file->path);
    }
    return INGOT_OK;
}

static ingot_status check_number(const ingot_gguf *file, int64_t index, int64_t count) {
    int64_t found[2];
    INGOT_TRY(ingot_gguf_get_integer(file, "split.no", &found[0]));
    INGOT_TRY(ingot_gguf_get_integer(file, "split.count", &found[1]));
    if (found[0] != index || found[1] != count) {
        return ingot_fail(INGOT_BAD_FILE,
                          "expected part %" PRId64 " of %" PRId64 ", found part %" PRIu64
                          " of %" PRId64,
                          index + 1, count, (uint64_t)found[0] + 1, found[1]);
    }
    return INGOT_OK;
}

static ingot_status open_part(ingot_string stem, int64_t index, int64_t count,
                              ingot_gguf_parts *parts) {
    ingot_buffer path = {0};
    INGOT_TRY(INGOT_GROW(parts->files, parts->capacity, parts->count + 1));
    INGOT_TRY(ingot_buffer_format(&path, "%.*s%s", (int)stem.size, stem.data,
                                  ending_of(index, count).text));
    ingot_status status = ingot_gguf_open(path.data, &parts->files[parts->count]);
    ingot_buffer_free(&path);
    INGOT_TRY(status);
    const ingot_gguf *part = parts->files[parts->count++];
    INGOT_TRY_WITHIN(check_number(part, index, count), "%s", part->path);
    return INGOT_OK;
}

/* Gives the first part's path without its ending. */
static ingot_status find_stem(const ingot_gguf *first, int64_t count, ingot_string *stem) {
    if (count > MAX_PARTS) {
        return ingot_fail(INGOT_LIMIT, "a model has at most %d parts", MAX_PARTS);
    }
    INGOT_TRY(check_number(first, 0, count));
    part_ending ending = ending_of(0, count);
    *stem = ingot_string_of(first->path);
    if (!ingot_string_ends_with(*stem, ending.text)) {
        return ingot_fail(INGOT_BAD_FILE,
                          "it is one part of a split model, so its name must end in %s",
                          ending.text);
    }
    stem->size -= strlen(ending.text);
    return INGOT_OK;
}

/* Parts from two splits of a model may lack a tensor that is optional, such as its head. */
static ingot_status check_total(const ingot_gguf *first, size_t found) {
    static const char key[] = "split.tensors.count";
    int64_t expected = (int64_t)found;
    if (ingot_gguf_find(first, key)) {
        INGOT_TRY(ingot_gguf_get_integer(first, key, &expected));
    }
    return expected == (int64_t)found
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "%s is %" PRId64 ", and the parts have %zu tensors",
                            key, expected, found);
}

ingot_status ingot_gguf_open_parts(ingot_gguf *first, ingot_gguf_parts *parts,
                                   ingot_tensor_table *tensors) {
    int64_t count = 1;
    ingot_string stem = {0};
    if (ingot_gguf_find(first, "split.count")) {
        INGOT_TRY_WITHIN(ingot_gguf_get_integer(first, "split.count", &count), "%s", first->path);
    }
    INGOT_TRY_WITHIN(count > 1 ? find_stem(first, count, &stem) : INGOT_OK, "%s", first->path);
    INGOT_TRY(add_tensors(first, tensors));
    ingot_gguf *last = first;
    for (int64_t index = 1; index < count; index++) {
        INGOT_TRY(open_part(stem, index, count, parts));
        last->next_part = parts->files[parts->count - 1];
        last = parts->files[parts->count - 1];
        INGOT_TRY(add_tensors(last, tensors));
    }
    INGOT_TRY_WITHIN(count > 1 ? check_total(first, tensors->count) : INGOT_OK, "%s", first->path);
    return INGOT_OK;
}

void ingot_gguf_close_parts(ingot_gguf_parts *parts) {
    for (size_t i = 0; i < parts->count; i++) {
        ingot_gguf_close(parts->files[i]);
    }
    ingot_free(parts->files);
}
