/* An architecture is one file in architectures/ and one row in architecture.c. */
#ifndef INGOT_LLM_ARCHITECTURE_H
#define INGOT_LLM_ARCHITECTURE_H

#include "base/string.h"
#include "ingot/graph.h"

struct ingot_llm_builder;

/* Whose names for architectures and tensors. */
typedef enum ingot_naming {
    INGOT_NAMING_TRANSFORMERS,
    INGOT_NAMING_GGUF,
    INGOT_NAMING_COUNT
} ingot_naming;

typedef struct ingot_architecture {
    const char *name;       /* GGUF's general.architecture */
    const char *model_type; /* in config.json */
    bool has_experts;

    /* GGUF stores each query and key head with its halves interleaved, so that RoPE's pairs are
     * adjacent. Hugging Face never does. */
    bool gguf_interleaves_heads;

    /* Returns the logits, or NULL with the failure recorded in the graph. */
    ingot_tensor *(*build)(struct ingot_llm_builder *builder);
} ingot_architecture;

extern const ingot_architecture ingot_llama;
extern const ingot_architecture ingot_qwen3;
extern const ingot_architecture ingot_qwen3moe;

ingot_status ingot_architecture_find(ingot_string name, ingot_naming naming,
                                     const ingot_architecture **architecture);

#endif
