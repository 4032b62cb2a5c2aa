/* Reading the kinds of value that a tokenizer's GGUF metadata has. */
#ifndef INGOT_TEXT_GGUF_VALUES_H
#define INGOT_TEXT_GGUF_VALUES_H

#include "formats/gguf.h"
#include "text/vocabulary.h"

/* These leave the value alone if the key is missing. */
ingot_status ingot_read_optional_flag(const ingot_gguf *file, const char *key, bool *value);
ingot_status ingot_read_optional_string(const ingot_gguf *file, const char *key,
                                        ingot_string *value);
ingot_status ingot_read_optional_id(const ingot_gguf *file, const ingot_vocabulary *vocabulary,
                                    const char *key, int32_t *id);

/* The token that item `index` of the integer array `ids` names. */
ingot_status ingot_read_listed_token(ingot_vocabulary *vocabulary, const ingot_gguf_entry *ids,
                                     size_t index, ingot_token **token);

#endif
