/* Llama 1 to 3, Mistral, SmolLM and their kin. Qwen2 differs only in how GGUF stores it, and in
 * having biases, which any linear layer may have. */
#include "llm/decoder.h"

static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    const ingot_hyperparameters *h = b->hyper;
    /* [tokens, width] to [tokens, heads or kv_heads, head_size] */
    ingot_tensor *q = ingot_llm_heads(b, x, "attn_q", h->heads);
    ingot_tensor *k = ingot_llm_heads(b, x, "attn_k", h->kv_heads);
    ingot_tensor *v = ingot_llm_heads(b, x, "attn_v", h->kv_heads);

    q = ingot_rope(q, angles, h->rope_adjacent);
    k = ingot_rope(k, angles, h->rope_adjacent);
    return ingot_llm_attend(b, q, k, v); /* [tokens, width] */
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, attention, ingot_llm_swiglu);
}

const ingot_architecture ingot_llama = {
    .name = "llama",
    .model_types = {"llama", "mistral"},
    .has_window = true,
    .gguf_interleaves_heads = true,
    .build = build,
};

const ingot_architecture ingot_qwen2 = {
    .name = "qwen2",
    .model_types = {"qwen2"},
    .has_qkv_biases = true,
    .gguf_lacks_ffn_scales = true,
    .build = build,
};
