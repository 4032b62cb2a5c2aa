/* Normalization: rewrites text, step by step, before it is cut into words. */
#ifndef INGOT_TEXT_NORMALIZER_H
#define INGOT_TEXT_NORMALIZER_H

#include "text/character_map.h"
#include "text/pattern.h"

enum {
    INGOT_MAX_NORMALIZER_STEPS = 16
};

typedef enum ingot_normalizer_kind {
    INGOT_NORMALIZE_NFC,
    INGOT_NORMALIZE_NFD,
    INGOT_NORMALIZE_PREPEND,
    INGOT_NORMALIZE_REPLACE,
    INGOT_NORMALIZE_CLEAN,          /* drops control characters; white space becomes a space */
    INGOT_NORMALIZE_PAD_IDEOGRAPHS, /* a space on each side of a Chinese character */
    INGOT_NORMALIZE_DROP_ACCENTS,   /* of decomposed text */
    INGOT_NORMALIZE_LOWERCASE,
    INGOT_NORMALIZE_MAP_LONGEST, /* a character map, in its two readings */
    INGOT_NORMALIZE_MAP_CLUSTERS,
} ingot_normalizer_kind;

typedef struct ingot_normalizer_step {
    ingot_normalizer_kind kind;
    ingot_string content; /* the prefix, the replacement, or the character map's bytes */
    ingot_string pattern; /* what is replaced */
    bool literal;

    /* Made from the above when the step is added. */
    ingot_pattern *compiled;
    ingot_character_map map;
} ingot_normalizer_step;

/* Start from {0}. */
typedef struct ingot_normalizer {
    ingot_normalizer_step steps[INGOT_MAX_NORMALIZER_STEPS];
    size_t step_count;
    ingot_arena arena;
} ingot_normalizer;

/* Copies the step's strings. */
ingot_status ingot_normalizer_add(ingot_normalizer *normalizer, ingot_normalizer_step step);
void ingot_normalizer_free(ingot_normalizer *normalizer);

/* One thread's memory. Start from {0}. */
typedef struct ingot_normalizer_scratch {
    ingot_buffer texts[2]; /* a step reads one and writes the other */
    ingot_searcher *searcher;
} ingot_normalizer_scratch;

/* `text` is valid UTF-8. It becomes a view of `scratch`, unless it needs no change. */
ingot_status ingot_normalize(const ingot_normalizer *normalizer, ingot_normalizer_scratch *scratch,
                             ingot_string *text);
void ingot_normalizer_scratch_free(ingot_normalizer_scratch *scratch);

#endif
