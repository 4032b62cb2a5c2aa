/* A tokenizer as GGUF metadata: the keys under "tokenizer.". */
#ifndef INGOT_TEXT_TOKENIZER_GGUF_H
#define INGOT_TEXT_TOKENIZER_GGUF_H

#include "formats/gguf_writer.h"
#include "ingot/tokenizer.h"

/* Keeps no reference to `file`. A file without a tokenizer gives INGOT_UNSUPPORTED. Errors name
 * the file. */
ingot_status ingot_tokenizer_from_gguf(const ingot_gguf *file, ingot_tokenizer **tokenizer);

/* Pads the tokens to `vocabulary_size`, the rows of the model's embedding. Gives INGOT_UNSUPPORTED
 * if GGUF cannot describe the tokenizer, so that no file is written that would give other ids. */
ingot_status ingot_tokenizer_write_gguf(const ingot_tokenizer *tokenizer, size_t vocabulary_size,
                                        ingot_gguf_writer *writer);

#endif
