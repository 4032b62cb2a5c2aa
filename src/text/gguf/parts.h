/* The parts of a tokenizer's GGUF metadata. A writer's `token_count` is the padded one. */
#ifndef INGOT_TEXT_GGUF_PARTS_H
#define INGOT_TEXT_GGUF_PARTS_H

#include "formats/gguf_writer.h"
#include "text/tokenizer_parts.h"

/* What every family has. The alphabet is set before the tokens are read. */
ingot_status ingot_read_tokens(ingot_vocabulary *vocabulary, const ingot_gguf *file);
ingot_status ingot_write_tokens(const ingot_vocabulary *vocabulary, size_t token_count,
                                ingot_arena *arena, ingot_gguf_writer *writer);

/* Whether BOS and EOS are added, where the file does not say. */
typedef struct ingot_framing {
    bool adds_bos;
    bool adds_eos;
} ingot_framing;

ingot_status ingot_read_roles(ingot_tokenizer *tokenizer, const ingot_gguf *file,
                              ingot_framing framing);
ingot_status ingot_write_roles(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                               ingot_gguf_writer *writer);

/* Merges as lines of two spellings. */
ingot_status ingot_read_merge_lines(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_write_merge_lines(const ingot_bpe *bpe, ingot_arena *arena,
                                     ingot_gguf_writer *writer);

/* The rest, by the family's name in GGUF. The readers start from the tokens. */
ingot_status ingot_read_gpt2_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_read_llama_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_read_gemma4_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_read_t5_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file);
ingot_status ingot_read_bert_tokenizer(ingot_tokenizer *tokenizer, const ingot_gguf *file);

ingot_status ingot_write_gpt2_tokenizer(const ingot_tokenizer *tokenizer, ingot_arena *arena,
                                        ingot_gguf_writer *writer);
ingot_status ingot_write_llama_tokenizer(const ingot_tokenizer *tokenizer, size_t token_count,
                                         ingot_arena *arena, ingot_gguf_writer *writer);

#endif
