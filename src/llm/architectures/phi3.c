/* Phi-3 and Phi-4: a Llama that stores Q, K and V as one matrix, and the gate and up as another. */
#include "llm/decoder.h"

static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    ingot_llm_qkv heads = ingot_llm_joint_heads(b, x);
    ingot_tensor *q = ingot_rope(heads.q, angles, b->hyper->rope_adjacent);
    ingot_tensor *k = ingot_rope(heads.k, angles, b->hyper->rope_adjacent);
    return ingot_llm_attend(b, q, k, heads.v); /* [tokens, width] */
}

static ingot_tensor *feed_forward(ingot_llm_builder *b, ingot_tensor *x) {
    int64_t inner = b->hyper->ffn_width;
    /* Both are [tokens, ffn_width]. */
    ingot_tensor *gate =
        ingot_llm_project_part(b, x, "ffn_up", (ingot_llm_part){0, inner, 2 * inner});
    ingot_tensor *up =
        ingot_llm_project_part(b, x, "ffn_up", (ingot_llm_part){inner, inner, 2 * inner});
    return ingot_llm_project(b, ingot_mul(ingot_silu(gate), up), "ffn_down", b->hyper->width);
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, attention, feed_forward);
}

static const ingot_renaming names[] = {
    {".self_attn.qkv_proj.", ".attn_qkv."},
    {".mlp.gate_up_proj.", ".ffn_up."},
    {0},
};

const ingot_architecture ingot_phi3 = {
    .name = "phi3",
    .model_types = {"phi3"},
    .names = names,
    .has_window = true,
    .gguf_lacks_ffn_scales = true,
    .build = build,
};
