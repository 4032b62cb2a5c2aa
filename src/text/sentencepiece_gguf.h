/* The metadata that only a SentencePiece-style BPE has in GGUF, whose model name is "llama". */
#ifndef INGOT_TEXT_SENTENCEPIECE_GGUF_H
#define INGOT_TEXT_SENTENCEPIECE_GGUF_H

#include "formats/gguf_writer.h"
#include "text/tokenizer_parts.h"

/* The tokens and their roles are loaded by now. */
ingot_status ingot_sentencepiece_read(ingot_tokenizer *tokenizer, const ingot_gguf *file);

/* `token_count` is at least the vocabulary's. */
ingot_status ingot_sentencepiece_write(const ingot_tokenizer *tokenizer, size_t token_count,
                                       ingot_arena *arena, ingot_gguf_writer *writer);

#endif
