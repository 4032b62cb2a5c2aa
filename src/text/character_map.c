#include "text/character_map.h"

#include "text/utf8.h"

#include <string.h>
#include <utf8proc.h>

enum {
    UNIT_BYTES = 4,
    MAX_CLUSTER_BYTES = 5, /* `tokenizers` looks up a longer cluster one character at a time */
    ENDS_KEY = 1 << 8,
    WIDE_OFFSET = 1 << 9,
    OFFSET_SHIFT = 10,
};

#define HOLDS_VALUE 0x80000000U

/* The layout is the trie's size in bytes, the trie, and the replacements. */
ingot_status ingot_character_map_read(ingot_string bytes, ingot_arena *arena,
                                      ingot_character_map *map) {
    bytes.data = ingot_arena_text(arena, bytes.data, bytes.size); /* so a NUL follows them */
    if (!bytes.data) {
        return ingot_fail_memory();
    }
    uint32_t trie_size;
    if (bytes.size < sizeof trie_size) {
        return ingot_fail(INGOT_BAD_FILE, "the character map has only %zu bytes", bytes.size);
    }
    memcpy(&trie_size, bytes.data, sizeof trie_size);
    ingot_string rest = {bytes.data + sizeof trie_size, bytes.size - sizeof trie_size};
    if (trie_size > rest.size) {
        return ingot_fail(INGOT_BAD_FILE, "the character map's trie needs %u bytes, found %zu",
                          trie_size, rest.size);
    }
    *map = (ingot_character_map){
        .units = rest.data,
        .unit_count = trie_size / UNIT_BYTES,
        .replacements = {rest.data + trie_size, rest.size - trie_size},
    };
    if (ingot_utf8_check(map->replacements) != INGOT_OK) {
        return ingot_fail_within(INGOT_BAD_FILE, "the character map's replacements");
    }
    return INGOT_OK;
}

/* Outside the trie, a unit that no byte leads to and whose value names no replacement. */
static uint32_t unit_at(const ingot_character_map *map, size_t place) {
    uint32_t unit = UINT32_MAX;
    if (place < map->unit_count) {
        memcpy(&unit, map->units + place * UNIT_BYTES, sizeof unit);
    }
    return unit;
}

static size_t offset_to_children(uint32_t unit) {
    size_t offset = unit >> OFFSET_SHIFT;
    return unit & WIDE_OFFSET ? offset << 8 : offset;
}

/* The replacement of the shortest key that `text` starts with, or NULL. */
static const char *look_up(const ingot_character_map *map, ingot_string text) {
    size_t children = offset_to_children(unit_at(map, 0));
    for (size_t i = 0; i < text.size && text.data[i] != '\0'; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        size_t place = children ^ byte;
        uint32_t unit = unit_at(map, place);
        if (unit & HOLDS_VALUE || (uint8_t)unit != byte) {
            return NULL;
        }
        children = place ^ offset_to_children(unit);
        if (unit & ENDS_KEY) {
            size_t start = unit_at(map, children) & ~HOLDS_VALUE;
            bool starts_character =
                start < map->replacements.size &&
                ingot_utf8_at(map->replacements, start).state == INGOT_UTF8_VALID;
            return starts_character ? map->replacements.data + start : NULL;
        }
    }
    return NULL;
}

static ingot_status append_cluster(const ingot_character_map *map, ingot_string cluster,
                                   ingot_buffer *output) {
    const char *whole = cluster.size <= MAX_CLUSTER_BYTES ? look_up(map, cluster) : NULL;
    if (whole) {
        return ingot_buffer_append(output, whole, strlen(whole));
    }
    for (size_t offset = 0; offset < cluster.size;) {
        ingot_string character = {cluster.data + offset, ingot_utf8_at(cluster, offset).size};
        const char *replacement = look_up(map, character);
        ingot_string result = replacement ? ingot_string_of(replacement) : character;
        INGOT_TRY(ingot_buffer_append(output, result.data, result.size));
        offset += character.size;
    }
    return INGOT_OK;
}

/* Where the grapheme cluster that begins at `start` ends. */
static size_t cluster_end(ingot_string text, size_t start) {
    utf8proc_int32_t state = 0;
    ingot_utf8_char previous = ingot_utf8_at(text, start);
    size_t end = start + previous.size;
    while (end < text.size) {
        ingot_utf8_char next = ingot_utf8_at(text, end);
        if (utf8proc_grapheme_break_stateful(previous.code_point, next.code_point, &state)) {
            break;
        }
        previous = next;
        end += next.size;
    }
    return end;
}

ingot_status ingot_character_map_apply(const ingot_character_map *map, ingot_string text,
                                       ingot_buffer *output) {
    for (size_t start = 0; start < text.size;) {
        size_t end = cluster_end(text, start);
        INGOT_TRY(append_cluster(map, (ingot_string){text.data + start, end - start}, output));
        start = end;
    }
    return INGOT_OK;
}
