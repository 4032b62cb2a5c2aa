/* WordPiece, as in BERT: a word is cut by taking the longest token that fits, from the left. */
#ifndef INGOT_TEXT_WORDPIECE_H
#define INGOT_TEXT_WORDPIECE_H

#include "text/vocabulary.h"

typedef struct ingot_wordpiece {
    const ingot_vocabulary *vocabulary;
    int32_t unknown_id;    /* stands for a whole word that cannot be cut */
    size_t max_characters; /* and for a word with more than these */
} ingot_wordpiece;

/* Appends the tokens of a word. */
ingot_status ingot_wordpiece_encode(const ingot_wordpiece *model, ingot_string word,
                                    ingot_buffer *scratch, ingot_token_list *tokens);

#endif
