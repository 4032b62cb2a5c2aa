#ifndef INGOT_LLM_ARCHITECTURES_QWEN3_H
#define INGOT_LLM_ARCHITECTURES_QWEN3_H

#include "llm/decoder.h"

/* The attention block, which the mixture of experts shares. */
ingot_tensor *ingot_qwen3_attention(ingot_llm_builder *builder, ingot_tensor *x,
                                    ingot_tensor *angles);

#endif
