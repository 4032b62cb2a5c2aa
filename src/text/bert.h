/* BERT's steps before WordPiece. */
#ifndef INGOT_TEXT_BERT_H
#define INGOT_TEXT_BERT_H

#include "text/normalizer.h"
#include "text/splitter.h"

typedef struct ingot_bert_options {
    bool cleans;
    bool pads_ideographs;
    bool drops_accents;
    bool lowercases;
} ingot_bert_options;

ingot_status ingot_bert_add_normalizer(ingot_normalizer *normalizer, ingot_bert_options options);
ingot_status ingot_bert_add_splitter(ingot_splitter *splitter);

#endif
