/* A tokenizer as the SentencePiece library describes one, in GGUF or in its own file. */
#ifndef INGOT_TEXT_SENTENCEPIECE_H
#define INGOT_TEXT_SENTENCEPIECE_H

#include "text/tokenizer_parts.h"

/* GGUF uses the same numbers, for every family. */
typedef enum ingot_piece_type {
    INGOT_PIECE_UNDEFINED = 0, /* only in GGUF */
    INGOT_PIECE_NORMAL = 1,
    INGOT_PIECE_UNKNOWN = 2,
    INGOT_PIECE_CONTROL = 3,
    INGOT_PIECE_USER_DEFINED = 4,
    INGOT_PIECE_UNUSED = 5,
    INGOT_PIECE_BYTE = 6,
} ingot_piece_type;

ingot_status ingot_kind_of_piece(int64_t type, ingot_token_kind *kind);

/* What happens to text, in this order, before its spaces are marked. */
typedef struct ingot_sentencepiece_rules {
    ingot_string character_map;  /* may be empty */
    bool squeezes_spaces;        /* none at either end, and one for each run */
    bool prefixes_space;         /* to the text, and after each added token */
    ingot_string prepend_scheme; /* Metaspace's; unless empty, it overrides the above */
} ingot_sentencepiece_rules;

/* For both, the tokens and the kind of word model are set by now. */
ingot_status ingot_sentencepiece_add_rules(ingot_tokenizer *tokenizer,
                                           const ingot_sentencepiece_rules *rules);

/* Makes the word model from `tokenizer->scores`. */
ingot_status ingot_sentencepiece_use_scores(ingot_tokenizer *tokenizer, int32_t unknown_id);

/* Characters without a token become their bytes or, failing that, one unknown token. */
void ingot_sentencepiece_set_fallback(ingot_bpe *bpe, int32_t unknown_id);

#endif
