/* Pre-tokenization: cuts text into words, which no token crosses. Each step cuts further the
 * pieces of the step before it. */
#ifndef INGOT_TEXT_SPLITTER_H
#define INGOT_TEXT_SPLITTER_H

#include "base/memory.h"
#include "text/pattern.h"

enum {
    INGOT_MAX_SPLIT_STEPS = 16
};

/* BERT and Falcon count every ASCII symbol as punctuation. */
#define INGOT_PUNCTUATION "[\\p{P}$+<=>^`|~]"

/* What becomes of a match. */
typedef enum ingot_split_behavior {
    INGOT_SPLIT_ISOLATED,
    INGOT_SPLIT_REMOVED,
    INGOT_SPLIT_MERGED_WITH_PREVIOUS,
    INGOT_SPLIT_MERGED_WITH_NEXT,
    INGOT_SPLIT_CONTIGUOUS, /* neighbouring matches form one piece */
} ingot_split_behavior;

typedef struct ingot_split_step {
    ingot_string pattern; /* NULL data: the step cuts nothing */
    bool literal;
    bool inverted; /* the text between the matches counts as the matches */
    ingot_split_behavior behavior;
    bool prefix_space; /* first puts a space before a piece that lacks one; last step only */
    bool prefix_only_at_start; /* of the whole text */
    bool marks_spaces;         /* then respells spaces as SentencePiece does; last step only */
} ingot_split_step;

/* The two prefix flags as Metaspace's "prepend_scheme": always, first or never. */
ingot_status ingot_split_step_set_scheme(ingot_split_step *step, ingot_string name);
const char *ingot_split_step_scheme(const ingot_split_step *step);

/* Start from {0}. */
typedef struct ingot_splitter {
    ingot_split_step steps[INGOT_MAX_SPLIT_STEPS];
    ingot_pattern *patterns[INGOT_MAX_SPLIT_STEPS];
    size_t step_count;
    ingot_arena arena;
} ingot_splitter;

/* Copies the pattern. */
ingot_status ingot_splitter_add(ingot_splitter *splitter, ingot_split_step step);
ingot_status ingot_splitter_add_white_space(ingot_splitter *splitter); /* cuts at it and drops it */
void ingot_splitter_free(ingot_splitter *splitter);

/* Where the words go, and one thread's memory for finding them. The caller owns every member. */
typedef struct ingot_word_sink {
    ingot_status (*take)(void *user, ingot_string word); /* never empty */
    void *user;
    ingot_searcher *searcher;
    const char *text_start; /* before the text was cut at its added tokens */
    ingot_buffer rewritten;
} ingot_word_sink;

/* `text` is valid UTF-8. */
ingot_status ingot_split(const ingot_splitter *splitter, ingot_string text, ingot_word_sink *sink);

#endif
