#include "text/character_map.h"

#include "base/size.h"
#include "text/utf8.h"

#include <string.h>
#include <utf8proc.h>

enum {
    UNIT_BYTES = 4,
    MAX_CLUSTER_BYTES = 5, /* `tokenizers` looks up a longer cluster one character at a time */
    MAX_KEY_BYTES = 64,    /* real keys are a few characters, but a corrupt trie may have a cycle */
    MAX_REPLACEMENT_BYTES = 128, /* bounds the growth of the text; NFKC needs 33 */
    ENDS_KEY = 1 << 8,
    WIDE_OFFSET = 1 << 9,
    OFFSET_SHIFT = 10,
};

#define HOLDS_VALUE 0x80000000U

/* `replacements` has a NUL after it. */
static ingot_status check_replacement_sizes(ingot_string replacements) {
    for (size_t start = 0; start < replacements.size;) {
        size_t size = strlen(replacements.data + start);
        if (size > MAX_REPLACEMENT_BYTES) {
            return ingot_fail(INGOT_LIMIT,
                              "the character map: expected at most %d bytes to insert, found %zu",
                              MAX_REPLACEMENT_BYTES, size);
        }
        start += size + 1;
    }
    return INGOT_OK;
}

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
    return check_replacement_sizes(map->replacements);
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

/* NULL if the unit at `place` names none. */
static const char *replacement_at(const ingot_character_map *map, size_t place) {
    size_t start = unit_at(map, place) & ~HOLDS_VALUE;
    bool starts_character = start < map->replacements.size &&
                            ingot_utf8_at(map->replacements, start).state == INGOT_UTF8_VALID;
    return starts_character ? map->replacements.data + start : NULL;
}

typedef enum key_choice {
    SHORTEST,
    LONGEST
} key_choice;

typedef struct found_key {
    size_t size;
    const char *replacement; /* NULL if the text starts with no key */
} found_key;

static found_key look_up(const ingot_character_map *map, ingot_string text, key_choice choice) {
    found_key found = {0};
    size_t children = offset_to_children(unit_at(map, 0));
    for (size_t size = 1; size <= ingot_min(text.size, MAX_KEY_BYTES); size++) {
        uint8_t byte = (uint8_t)text.data[size - 1];
        size_t place = children ^ byte;
        uint32_t unit = unit_at(map, place);
        if (byte == '\0' || unit & HOLDS_VALUE || (uint8_t)unit != byte) {
            break;
        }
        children = place ^ offset_to_children(unit);
        if (unit & ENDS_KEY &&
            (size == text.size || ingot_utf8_at(text, size).state == INGOT_UTF8_VALID)) {
            found = (found_key){size, replacement_at(map, children)};
            if (choice == SHORTEST) {
                break;
            }
        }
    }
    return found;
}

ingot_status ingot_character_map_apply_longest(const ingot_character_map *map, ingot_string text,
                                               ingot_buffer *output) {
    while (text.size > 0) {
        found_key key = look_up(map, text, LONGEST);
        size_t size = key.replacement ? key.size : ingot_utf8_at(text, 0).size;
        ingot_string result =
            key.replacement ? ingot_string_of(key.replacement) : (ingot_string){text.data, size};
        INGOT_TRY(ingot_buffer_append(output, result.data, result.size));
        text = (ingot_string){text.data + size, text.size - size};
    }
    return INGOT_OK;
}

static ingot_status append_cluster(const ingot_character_map *map, ingot_string cluster,
                                   ingot_buffer *output) {
    const char *whole =
        cluster.size <= MAX_CLUSTER_BYTES ? look_up(map, cluster, SHORTEST).replacement : NULL;
    if (whole) {
        return ingot_buffer_append(output, whole, strlen(whole));
    }
    for (size_t offset = 0; offset < cluster.size;) {
        ingot_string character = {cluster.data + offset, ingot_utf8_at(cluster, offset).size};
        const char *replacement = look_up(map, character, SHORTEST).replacement;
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

ingot_status ingot_character_map_apply_to_clusters(const ingot_character_map *map,
                                                   ingot_string text, ingot_buffer *output) {
    for (size_t start = 0; start < text.size;) {
        size_t end = cluster_end(text, start);
        INGOT_TRY(append_cluster(map, (ingot_string){text.data + start, end - start}, output));
        start = end;
    }
    return INGOT_OK;
}
