/* Typed access to the metadata of an open GGUF file. */
#include "formats/gguf.h"

#include <assert.h>
#include <string.h>

/* Sets of kinds. Writers differ on the width of a number, so a getter takes any. */
enum {
    STRINGS = 1 << INGOT_GGUF_STRING,
    BOOLS = 1 << INGOT_GGUF_BOOL,
    INTEGERS = 1 << INGOT_GGUF_U8 | 1 << INGOT_GGUF_I8 | 1 << INGOT_GGUF_U16 | 1 << INGOT_GGUF_I16 |
               1 << INGOT_GGUF_U32 | 1 << INGOT_GGUF_I32 | 1 << INGOT_GGUF_U64 |
               1 << INGOT_GGUF_I64,
    NUMBERS = INTEGERS | 1 << INGOT_GGUF_F32 | 1 << INGOT_GGUF_F64
};

typedef union any_item {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint64_t u64; /* also every narrower unsigned kind, since the rest is zero */
    float f32;
    double f64;
} any_item;

static any_item item_at(const ingot_gguf_entry *entry, size_t index) {
    assert(index < entry->count && entry->kind != INGOT_GGUF_STRING);
    size_t size = ingot_gguf_kind_bytes(entry->kind);
    any_item item = {.u64 = 0};
    memcpy(&item, entry->data + index * size, size);
    return item;
}

int64_t ingot_gguf_integer_at(const ingot_gguf_entry *entry, size_t index) {
    any_item item = item_at(entry, index);
    switch (entry->kind) {
    case INGOT_GGUF_I8:
        return item.i8;
    case INGOT_GGUF_I16:
        return item.i16;
    case INGOT_GGUF_I32:
        return item.i32;
    case INGOT_GGUF_I64:
        return item.i64;
    default:
        assert(1 << entry->kind & (INTEGERS | BOOLS));
        return item.u64 > INT64_MAX ? INT64_MAX : item.i64;
    }
}

double ingot_gguf_real_at(const ingot_gguf_entry *entry, size_t index) {
    switch (entry->kind) {
    case INGOT_GGUF_F32:
        return item_at(entry, index).f32;
    case INGOT_GGUF_F64:
        return item_at(entry, index).f64;
    default:
        return (double)ingot_gguf_integer_at(entry, index);
    }
}

const ingot_gguf_entry *ingot_gguf_find(const ingot_gguf *file, const char *key) {
    uint32_t index;
    if (!ingot_string_map_get(&file->entries_by_key, ingot_string_of(key), &index)) {
        return NULL;
    }
    return &file->entries[index];
}

typedef struct expectation {
    int kinds;
    bool is_array;
    const char *words;
} expectation;

static ingot_status get(const ingot_gguf *file, const char *key, expectation expected,
                        const ingot_gguf_entry **entry) {
    const ingot_gguf_entry *found = ingot_gguf_find(file, key);
    if (!found) {
        return ingot_fail(INGOT_BAD_FILE, "metadata '%s' is missing", key);
    }
    if (found->is_array != expected.is_array || !(1 << found->kind & expected.kinds)) {
        return ingot_fail(INGOT_BAD_FILE, "metadata '%s': expected %s, found %s%s", key,
                          expected.words, found->is_array ? "an array of " : "",
                          ingot_gguf_kind_name(found->kind));
    }
    *entry = found;
    return INGOT_OK;
}

ingot_status ingot_gguf_get_integer(const ingot_gguf *file, const char *key, int64_t *value) {
    const ingot_gguf_entry *entry;
    INGOT_TRY(get(file, key, (expectation){INTEGERS, false, "an integer"}, &entry));
    *value = ingot_gguf_integer_at(entry, 0);
    return INGOT_OK;
}

ingot_status ingot_gguf_get_real(const ingot_gguf *file, const char *key, double *value) {
    const ingot_gguf_entry *entry;
    INGOT_TRY(get(file, key, (expectation){NUMBERS, false, "a number"}, &entry));
    *value = ingot_gguf_real_at(entry, 0);
    return INGOT_OK;
}

ingot_status ingot_gguf_get_bool(const ingot_gguf *file, const char *key, bool *value) {
    const ingot_gguf_entry *entry;
    INGOT_TRY(get(file, key, (expectation){BOOLS, false, "a bool"}, &entry));
    *value = ingot_gguf_integer_at(entry, 0) != 0;
    return INGOT_OK;
}

ingot_status ingot_gguf_get_string(const ingot_gguf *file, const char *key, ingot_string *value) {
    const ingot_gguf_entry *entry;
    INGOT_TRY(get(file, key, (expectation){STRINGS, false, "a string"}, &entry));
    *value = entry->strings[0];
    return INGOT_OK;
}

ingot_status ingot_gguf_get_strings(const ingot_gguf *file, const char *key,
                                    const ingot_gguf_entry **array) {
    return get(file, key, (expectation){STRINGS, true, "an array of strings"}, array);
}

ingot_status ingot_gguf_get_integers(const ingot_gguf *file, const char *key,
                                     const ingot_gguf_entry **array) {
    return get(file, key, (expectation){INTEGERS, true, "an array of integers"}, array);
}

ingot_status ingot_gguf_get_reals(const ingot_gguf *file, const char *key,
                                  const ingot_gguf_entry **array) {
    return get(file, key, (expectation){NUMBERS, true, "an array of numbers"}, array);
}
