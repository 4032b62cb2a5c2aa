/* The parts of tokenizer.json, in the order of loading: each may rely on those before it. */
#ifndef INGOT_TEXT_JSON_PARTS_H
#define INGOT_TEXT_JSON_PARTS_H

#include "text/tokenizer_parts.h"

ingot_status ingot_identify_word_model(ingot_tokenizer *tokenizer, const ingot_json *model);
ingot_status ingot_load_normalizer(ingot_tokenizer *tokenizer, const ingot_json *part);

/* Also settles the alphabet. `part` may be NULL. */
ingot_status ingot_load_pre_tokenizer(ingot_tokenizer *tokenizer, const ingot_json *part);

ingot_status ingot_check_decoder(ingot_tokenizer *tokenizer, const ingot_json *part);
ingot_status ingot_load_word_model(ingot_tokenizer *tokenizer, const ingot_json *model);
ingot_status ingot_load_post_processor(ingot_tokenizer *tokenizer, const ingot_json *part);

#endif
