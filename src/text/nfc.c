/* utf8proc decomposes and composes. The marks are put in order here, because its own sort is
 * quadratic in the length of a run of them. */
#include "text/nfc.h"

#include "base/memory.h"
#include "text/utf8.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    MAX_DECOMPOSITION = 4, /* code points that one character canonically decomposes into */
    CODE_POINT_BITS = 21,
    POSITION_BITS = 32,
    HANGUL_O_YAE = 0x11A7,
    OPTIONS = UTF8PROC_COMPOSE | UTF8PROC_STABLE,
};

typedef struct code_points {
    int32_t *items;
    size_t count;
    size_t capacity;
} code_points;

/* Nothing below U+0300, whose first byte is 0xCC, changes or combines with its neighbour. */
static bool is_plainly_normalized(ingot_string text) {
    for (size_t i = 0; i < text.size; i++) {
        if ((uint8_t)text.data[i] >= 0xCC) {
            return false;
        }
    }
    return true;
}

static ingot_status decompose(ingot_string text, code_points *points) {
    for (size_t offset = 0; offset < text.size;) {
        ingot_utf8_char next = ingot_utf8_at(text, offset);
        INGOT_TRY(INGOT_GROW(points->items, points->capacity, points->count + MAX_DECOMPOSITION));
        points->count +=
            (size_t)utf8proc_decompose_char(next.code_point, points->items + points->count,
                                            MAX_DECOMPOSITION, (utf8proc_option_t)OPTIONS, NULL);
        offset += next.size;
    }
    return INGOT_OK;
}

static uint64_t combining_class(int32_t code_point) {
    return (uint64_t)utf8proc_get_property(code_point)->combining_class;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* A key is class, position, code point: the position makes the sort stable. */
static ingot_status sort_marks(int32_t *marks, size_t count) {
    uint64_t *keys = ingot_alloc(count, sizeof *keys);
    if (!keys) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t order = combining_class(marks[i]) << POSITION_BITS | i;
        keys[i] = order << CODE_POINT_BITS | (uint64_t)marks[i];
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) {
        marks[i] = (int32_t)(keys[i] & ((1U << CODE_POINT_BITS) - 1));
    }
    ingot_free(keys);
    return INGOT_OK;
}

static ingot_status order_marks(code_points *points) {
    for (size_t start = 0; start < points->count;) {
        size_t end = start;
        while (end < points->count && combining_class(points->items[end]) != 0) {
            end++;
        }
        if (end - start > 1) {
            INGOT_TRY(sort_marks(points->items + start, end - start));
        }
        start = end + 1;
    }
    return INGOT_OK;
}

/* The UTF-8 overwrites the code points, and the byte after them. */
static ingot_status append_encoded(int32_t *points, size_t count, utf8proc_option_t composing,
                                   ingot_buffer *storage) {
    utf8proc_ssize_t size = utf8proc_reencode(points, (utf8proc_ssize_t)count, composing);
    if (size < 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "cannot normalize: %s", utf8proc_errmsg(size));
    }
    return ingot_buffer_append(storage, points, (size_t)size);
}

static ingot_status normalize(ingot_string text, utf8proc_option_t composing, code_points *points,
                              ingot_buffer *storage) {
    INGOT_TRY(decompose(text, points));
    INGOT_TRY(order_marks(points));
    INGOT_TRY(INGOT_GROW(points->items, points->capacity, points->count + 1));
    storage->size = 0;
    size_t start = 0;
    for (size_t end = 0; end < points->count; end++) {
        /* It composes with nothing, but utf8proc 2.8 drops it after a syllable. */
        if (points->items[end] == HANGUL_O_YAE) {
            INGOT_TRY(append_encoded(points->items + start, end - start, composing, storage));
            points->items[end] = HANGUL_O_YAE;
            start = end;
        }
    }
    return append_encoded(points->items + start, points->count - start, composing, storage);
}

static ingot_status normalize_into(ingot_string text, utf8proc_option_t composing,
                                   ingot_buffer *storage, ingot_string *normalized) {
    code_points points = {0};
    ingot_status status = normalize(text, composing, &points, storage);
    ingot_free(points.items);
    *normalized = ingot_buffer_view(storage);
    return status;
}

ingot_status ingot_nfc(ingot_string text, ingot_buffer *storage, ingot_string *normalized) {
    if (is_plainly_normalized(text)) {
        *normalized = text;
        return INGOT_OK;
    }
    return normalize_into(text, (utf8proc_option_t)OPTIONS, storage, normalized);
}

ingot_status ingot_nfd(ingot_string text, ingot_buffer *storage, ingot_string *normalized) {
    return normalize_into(text, UTF8PROC_STABLE, storage, normalized);
}
