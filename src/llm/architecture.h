/* An architecture is one file in architectures/ and one row in architecture.c. */
#ifndef INGOT_LLM_ARCHITECTURE_H
#define INGOT_LLM_ARCHITECTURE_H

#include "base/string.h"
#include "ingot/graph.h"

struct ingot_llm_builder;

typedef struct ingot_architecture {
    const char *name; /* GGUF's general.architecture, and model_type in config.json */

    /* GGUF stores each query and key head with its halves interleaved, so that RoPE's pairs are
     * adjacent. Hugging Face never does. */
    bool gguf_interleaves_heads;

    /* Returns the logits, or NULL with the failure recorded in the graph. */
    ingot_tensor *(*build)(struct ingot_llm_builder *builder);
} ingot_architecture;

extern const ingot_architecture ingot_llama;

ingot_status ingot_architecture_find(ingot_string name, const ingot_architecture **architecture);

#endif
