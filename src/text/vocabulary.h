/* The table of tokens.
 *
 * Files spell an ordinary token in GPT-2's alphabet, which has one printable character for each
 * byte: " the" is "Ġthe". Added and control tokens are spelled as they are typed. */
#ifndef INGOT_TEXT_VOCABULARY_H
#define INGOT_TEXT_VOCABULARY_H

#include "base/memory.h"
#include "base/string_map.h"
#include "ingot/tokenizer.h"

enum {
    INGOT_MAX_TOKENS = 1 << 21
};

typedef enum ingot_token_kind {
    INGOT_TOKEN_UNUSED,
    INGOT_TOKEN_ORDINARY, /* made by the merges */
    INGOT_TOKEN_ADDED,    /* found whole, before the text is split */
    INGOT_TOKEN_CONTROL,  /* likewise, but only where the caller allows it */
} ingot_token_kind;

/* How an added or control token is found. */
typedef struct ingot_token_matching {
    bool strips_left; /* it swallows the white space on that side */
    bool strips_right;
    bool whole_word;
    bool after_normalizing;
} ingot_token_matching;

typedef struct ingot_token {
    ingot_string spelling;
    ingot_string bytes;
    ingot_token_kind kind;
    ingot_token_matching matching;
    bool ends_generation;
} ingot_token;

/* Start from {0}. */
typedef struct ingot_vocabulary {
    ingot_token *tokens; /* by id */
    size_t count;
    size_t capacity;
    size_t longest_spelling; /* in bytes */
    ingot_string_map ids_by_spelling;
    ingot_arena arena;
} ingot_vocabulary;

/* Copies `spelling`. Ids come in any order, and those never defined are unused. A token may be
 * defined again, with the same spelling, to change its kind. */
ingot_status ingot_vocabulary_define(ingot_vocabulary *vocabulary, int64_t id,
                                     ingot_string spelling, ingot_token_kind kind);

/* INGOT_NO_TOKEN if there is none. */
int32_t ingot_vocabulary_find(const ingot_vocabulary *vocabulary, ingot_string spelling);

void ingot_vocabulary_free(ingot_vocabulary *vocabulary);

/* Writes at most two bytes for each of `bytes`, and returns a view of them. */
ingot_string ingot_spell_bytes(ingot_string bytes, char *spelling);

#endif
