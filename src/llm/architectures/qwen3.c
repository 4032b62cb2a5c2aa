/* Qwen3: a Llama that normalizes each query and key head before RoPE. */
#include "llm/architectures/qwen3.h"

ingot_tensor *ingot_qwen3_attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    const ingot_hyperparameters *h = b->hyper;
    /* [tokens, width] to [tokens, heads or kv_heads, head_size] */
    ingot_tensor *q = ingot_llm_heads(b, x, "attn_q", h->heads);
    ingot_tensor *k = ingot_llm_heads(b, x, "attn_k", h->kv_heads);
    ingot_tensor *v = ingot_llm_heads(b, x, "attn_v", h->kv_heads);

    q = ingot_rope(ingot_llm_norm(b, q, "attn_q_norm"), angles, h->rope_adjacent);
    k = ingot_rope(ingot_llm_norm(b, k, "attn_k_norm"), angles, h->rope_adjacent);
    return ingot_llm_attend(b, q, k, v); /* [tokens, width] */
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, ingot_qwen3_attention, ingot_llm_swiglu);
}

const ingot_architecture ingot_qwen3 = {
    .name = "qwen3",
    .model_types = {"qwen3"},
    .build = build,
};
