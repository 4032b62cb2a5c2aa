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

/* One part of a tensor's name, in each naming. */
typedef const char *ingot_renaming[INGOT_NAMING_COUNT];

typedef struct ingot_architecture {
    const char *name;           /* GGUF's general.architecture */
    const char *model_types[3]; /* in config.json; ends with NULL */
    const char *activation;     /* as config.json calls it; NULL for SiLU */
    const char *defaults;       /* JSON: what transformers takes where config.json is silent */

    /* For tensors that a folder names otherwise than a Llama's. The list ends with {0}. */
    const char *layer_prefix;
    const ingot_renaming *names;

    bool has_window;        /* it may have a sliding one */
    int64_t window_pattern; /* unless the model says otherwise; see the hyperparameter */
    bool learns_positions;  /* it has a table of them and LayerNorm, in place of RoPE and RMSNorm */
    bool scales_embedding;  /* by the root of the width */
    bool folder_lowers_norms; /* a folder stores their weights less 1 */
    bool folder_transposes;   /* a folder stores a layer's matrices as [inputs, outputs] */
    bool has_experts;

    /* GGUF stores each query and key head with its halves interleaved, so that RoPE's pairs are
     * adjacent. Hugging Face never does. */
    bool gguf_interleaves_heads;

    /* Returns the logits, or NULL with the failure recorded in the graph. */
    ingot_tensor *(*build)(struct ingot_llm_builder *builder);
} ingot_architecture;

extern const ingot_architecture ingot_gemma3;
extern const ingot_architecture ingot_gpt2;
extern const ingot_architecture ingot_llama;
extern const ingot_architecture ingot_phi3;
extern const ingot_architecture ingot_qwen2;
extern const ingot_architecture ingot_qwen3;
extern const ingot_architecture ingot_qwen3moe;

ingot_status ingot_architecture_find(ingot_string name, ingot_naming naming,
                                     const ingot_architecture **architecture);

#endif
