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

    const char *ffn_norm; /* its name, if it is another */

    int64_t window_pattern; /* unless the model says otherwise; see layer_pattern.h */
    bool has_window;        /* it may have a sliding one */
    bool needs_window;
    bool window_has_own_rope;
    bool has_smooth_yarn;  /* unless the model says otherwise */
    bool learns_positions; /* it has a table of them, in place of RoPE */
    bool has_layer_norm;   /* in place of RMSNorm */
    bool scales_embedding; /* by the root of the width */
    bool has_qkv_biases;   /* any layer may have biases, and with these two they must be there */
    bool has_all_biases;
    bool has_delta_net;
    bool has_experts;
    bool has_shared_expert;

    bool folder_lowers_norms;       /* a folder stores their weights less 1 */
    bool folder_transposes;         /* a folder stores a layer's matrices as [inputs, outputs] */
    bool folder_alternates_experts; /* see alternating_experts.h */

    /* llama.cpp loads the tensor scales of these feed-forward blocks, and never applies them. */
    bool gguf_lacks_ffn_scales;

    /* GGUF stores each query and key head with its halves interleaved, so that RoPE's pairs are
     * adjacent. Hugging Face never does. */
    bool gguf_interleaves_heads;

    /* Returns the logits, or NULL with the failure recorded in the graph. */
    ingot_tensor *(*build)(struct ingot_llm_builder *builder);
} ingot_architecture;

extern const ingot_architecture ingot_gemma3;
extern const ingot_architecture ingot_gpt2;
extern const ingot_architecture ingot_gpt_oss;
extern const ingot_architecture ingot_llama;
extern const ingot_architecture ingot_phi3;
extern const ingot_architecture ingot_qwen2;
extern const ingot_architecture ingot_qwen3;
extern const ingot_architecture ingot_qwen3moe;
extern const ingot_architecture ingot_qwen35;
extern const ingot_architecture ingot_qwen35moe;

ingot_status ingot_architecture_find(ingot_string name, ingot_naming naming,
                                     const ingot_architecture **architecture);

#endif
