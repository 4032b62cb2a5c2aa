/* The table of tokens. */
#ifndef INGOT_TEXT_VOCABULARY_H
#define INGOT_TEXT_VOCABULARY_H

#include "base/memory.h"
#include "base/string_map.h"
#include "ingot/tokenizer.h"

enum {
    INGOT_MAX_TOKENS = 1 << 21,
    INGOT_MAX_PIECE_BYTES = 1024, /* of a token that is not byte-level; bounds the searches */
};

#define INGOT_SPACE_MARK "\xE2\x96\x81" /* U+2581 */
#define INGOT_CONTINUATION_MARK "##"

/* How files spell an ordinary token. Added and control tokens are spelled as they are typed. */
typedef enum ingot_alphabet {
    INGOT_ALPHABET_BYTE_LEVEL,    /* a printable character for each byte: " the" is "Ġthe" */
    INGOT_ALPHABET_SENTENCEPIECE, /* " the" is "▁the", and a lone byte is like "<0xE2>" */
    INGOT_ALPHABET_WORDPIECE,     /* " the" is "the", and "ing" is "##ing" */
} ingot_alphabet;

typedef enum ingot_token_kind {
    INGOT_TOKEN_UNUSED,
    INGOT_TOKEN_ORDINARY, /* made by the model */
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
    ingot_alphabet alphabet; /* set before the first token is defined */
    ingot_token *tokens;     /* by id */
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

void ingot_token_make_control(ingot_token *token);

/* INGOT_NO_TOKEN if there is none. */
int32_t ingot_vocabulary_find(const ingot_vocabulary *vocabulary, ingot_string spelling);

/* Likewise, but never a control token, which plain text must not become. */
int32_t ingot_vocabulary_find_text(const ingot_vocabulary *vocabulary, ingot_string spelling);

void ingot_vocabulary_free(ingot_vocabulary *vocabulary);

/* Writes at most two bytes for each of `bytes`, and returns a view of them. */
ingot_string ingot_spell_bytes(ingot_string bytes, char *spelling);

/* Whether the spelling is SentencePiece's name for one byte. */
bool ingot_spells_lone_byte(ingot_string spelling);

#endif
