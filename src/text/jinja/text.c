#include "text/jinja/text.h"

#include "base/size.h"

#include <string.h>
#include <utf8proc.h>

/* Only ever appended to. The view that ends at `size` may grow in place; any other is copied. */
typedef struct jinja_text_store {
    size_t size;
    size_t capacity;
    char bytes[]; /* [capacity] of text, then [capacity] of origins: 1 for the caller's data */
} text_store;

jinja_text jinja_text_of(ingot_string string) {
    return (jinja_text){.data = string.data, .size = string.size};
}

jinja_text jinja_literal(const char *literal) {
    return jinja_text_of(ingot_string_of(literal));
}

ingot_string jinja_text_view(jinja_text text) {
    return (ingot_string){text.size > 0 ? text.data : "", text.size};
}

jinja_text jinja_text_slice(jinja_text text, size_t start, size_t end) {
    if (start >= end) {
        return (jinja_text){0};
    }
    text.data += start;
    text.size = end - start;
    return text;
}

bool jinja_text_is_from_data(jinja_text text, size_t offset) {
    return text.store ? text.data[text.store->capacity + offset] != 0 : text.from_data;
}

static void store_push(text_store *store, jinja_text piece) {
    if (piece.size == 0) {
        return;
    }
    char *end = store->bytes + store->size;
    memcpy(end, piece.data, piece.size);
    if (piece.store) {
        memcpy(end + store->capacity, piece.data + piece.store->capacity, piece.size);
    } else {
        memset(end + store->capacity, piece.from_data, piece.size);
    }
    store->size += piece.size;
}

static ingot_status append_by_copying(jinja_heap *heap, jinja_text *text, jinja_text piece) {
    size_t size = text->size + piece.size;
    if (size > INGOT_JINJA_MAX_TEXT_BYTES) {
        return ingot_fail(INGOT_LIMIT, "the template builds a text of more than %d MiB",
                          INGOT_JINJA_MAX_TEXT_BYTES >> 20);
    }
    text_store *store = text->store;
    bool has_room = store && text->data + text->size == store->bytes + store->size &&
                    piece.size <= store->capacity - store->size;
    if (!has_room) {
        size_t capacity = ingot_min(size + text->size + 32, INGOT_JINJA_MAX_TEXT_BYTES);
        INGOT_TRY(jinja_allocate(heap, 1, sizeof *store + 2 * capacity, &store));
        store->capacity = capacity;
        store_push(store, *text);
        *text = (jinja_text){.data = store->bytes, .store = store};
    }
    store_push(store, piece);
    text->size = size;
    return INGOT_OK;
}

ingot_status jinja_append(jinja_heap *heap, jinja_text *text, jinja_text piece) {
    if (text->size == 0 && piece.size <= INGOT_JINJA_MAX_TEXT_BYTES) {
        *text = piece;
        return INGOT_OK;
    }
    return piece.size > 0 ? append_by_copying(heap, text, piece) : INGOT_OK;
}

ingot_status jinja_append_literal(jinja_heap *heap, jinja_text *text, const char *literal) {
    return jinja_append(heap, text, jinja_literal(literal));
}

ingot_status jinja_append_copy(jinja_heap *heap, jinja_text *text, ingot_string bytes,
                               bool from_data) {
    jinja_text piece = {.data = bytes.data, .size = bytes.size, .from_data = from_data};
    return append_by_copying(heap, text, piece);
}

ingot_status jinja_append_respelled(jinja_heap *heap, jinja_text *text, jinja_text piece,
                                    jinja_speller *spell) {
    INGOT_TRY(jinja_spend(heap, piece.size / 2));
    size_t done = 0;
    for (size_t at = 0; at < piece.size; at = jinja_text_next(piece, at)) {
        char spelling[JINJA_MAX_SPELLING] = "";
        if (spell(jinja_text_code_at(piece, at), spelling)) {
            INGOT_TRY(jinja_append(heap, text, jinja_text_slice(piece, done, at)));
            INGOT_TRY(jinja_append_copy(heap, text, ingot_string_of(spelling),
                                        jinja_text_is_from_data(piece, at)));
            done = jinja_text_next(piece, at);
        }
    }
    return jinja_append(heap, text, jinja_text_slice(piece, done, piece.size));
}

size_t jinja_text_find(jinja_text text, size_t start, jinja_text needle) {
    if (needle.size == 0) {
        return start;
    }
    if (needle.size > text.size - start) {
        return SIZE_MAX;
    }
    const char *found = memmem(text.data + start, text.size - start, needle.data, needle.size);
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

static bool is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

size_t jinja_text_next(jinja_text text, size_t offset) {
    do {
        offset++;
    } while (offset < text.size && is_continuation(text.data[offset]));
    return offset;
}

size_t jinja_text_previous(jinja_text text, size_t offset) {
    do {
        offset--;
    } while (offset > 0 && is_continuation(text.data[offset]));
    return offset;
}

size_t jinja_text_length(jinja_text text) {
    size_t length = 0;
    for (size_t at = 0; at < text.size; at = jinja_text_next(text, at)) {
        length++;
    }
    return length;
}

int32_t jinja_text_code_at(jinja_text text, size_t offset) {
    int32_t code;
    utf8proc_iterate((const uint8_t *)text.data + offset, (ptrdiff_t)(text.size - offset), &code);
    return code < 0 ? 0xFFFD : code;
}

bool jinja_is_space(int32_t code) {
    if (code <= 0x85) {
        return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ') || code == 0x85;
    }
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

jinja_text jinja_text_trim_start(jinja_text text) {
    size_t start = 0;
    while (start < text.size && jinja_is_space(jinja_text_code_at(text, start))) {
        start = jinja_text_next(text, start);
    }
    return jinja_text_slice(text, start, text.size);
}

jinja_text jinja_text_trim_end(jinja_text text) {
    while (text.size > 0) {
        size_t last = jinja_text_previous(text, text.size);
        if (!jinja_is_space(jinja_text_code_at(text, last))) {
            break;
        }
        text.size = last;
    }
    return text;
}
