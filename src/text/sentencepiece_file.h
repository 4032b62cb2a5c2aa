/* tokenizer.model, the SentencePiece library's own file. */
#ifndef INGOT_TEXT_SENTENCEPIECE_FILE_H
#define INGOT_TEXT_SENTENCEPIECE_FILE_H

#include "text/tokenizer_parts.h"

/* `config` is tokenizer_config.json, or NULL. The tokenizer's roles are left for that file to name;
 * `own_roles` receives the ids that serve where it names none. */
ingot_status ingot_sentencepiece_load_file(ingot_tokenizer *tokenizer, const char *path,
                                           const ingot_json *config,
                                           int32_t own_roles[INGOT_ROLE_COUNT]);

#endif
