/* The names that GGUF gives, in "tokenizer.ggml.pre", to whole sets of splitting rules. */
#ifndef INGOT_TEXT_SPLIT_RULES_H
#define INGOT_TEXT_SPLIT_RULES_H

#include "text/splitter.h"

/* The patterns that tokenizer.json's ByteLevel and Digits steps stand for. */
extern const char ingot_gpt2_pattern[];
extern const char ingot_digit_pattern[];

typedef struct ingot_split_rule {
    const char *names[10];   /* the first is the one that we write */
    const char *patterns[6]; /* each isolates its matches */
    bool nfc;
    bool whole_words;
    bool adds_bos; /* unless the file says otherwise */
} ingot_split_rule;

/* Both return NULL if there is none. A rule with other `whole_words` is the second choice. */
const ingot_split_rule *ingot_split_rule_named(ingot_string name);
const ingot_split_rule *ingot_split_rule_like(const ingot_splitter *splitter, bool nfc,
                                              bool whole_words);

ingot_status ingot_split_rule_build(const ingot_split_rule *rule, ingot_splitter *splitter);

#endif
