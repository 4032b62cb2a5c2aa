/* SentencePiece's precompiled normalizer: a trie of short texts, and what replaces each. */
#ifndef INGOT_TEXT_CHARACTER_MAP_H
#define INGOT_TEXT_CHARACTER_MAP_H

#include "base/memory.h"
#include "base/string.h"

typedef struct ingot_character_map {
    const char *units; /* a double-array trie of 32-bit units; not aligned */
    size_t unit_count;
    ingot_string replacements; /* valid UTF-8, with a NUL after each */
} ingot_character_map;

/* Copies `bytes` into `arena`. */
ingot_status ingot_character_map_read(ingot_string bytes, ingot_arena *arena,
                                      ingot_character_map *map);

/* Both append the normal form of `text`, which is valid UTF-8. SentencePiece replaces the longest
 * key at each place. `tokenizers` replaces a short grapheme cluster by its shortest key. */
ingot_status ingot_character_map_apply_longest(const ingot_character_map *map, ingot_string text,
                                               ingot_buffer *output);
ingot_status ingot_character_map_apply_to_clusters(const ingot_character_map *map,
                                                   ingot_string text, ingot_buffer *output);

#endif
