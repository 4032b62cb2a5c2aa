/* GPT-2: learned positions, LayerNorm, one matrix for Q, K and V, and no gate. */
#include "llm/decoder.h"

static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    (void)angles;
    ingot_llm_qkv heads = ingot_llm_joint_heads(b, x);
    return ingot_llm_attend(b, heads.q, heads.k, heads.v); /* [tokens, width] */
}

static ingot_tensor *feed_forward(ingot_llm_builder *b, ingot_tensor *x) {
    ingot_tensor *up = ingot_llm_project(b, x, "ffn_up", b->hyper->ffn_width);
    return ingot_llm_project(b, ingot_gelu_tanh(up), "ffn_down", b->hyper->width);
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, attention, feed_forward);
}

static const ingot_renaming names[] = {
    {"wte.", "token_embd."},         {"wpe.", "position_embd."},
    {"ln_f.", "output_norm."},       {".ln_1.", ".attn_norm."},
    {".attn.c_attn.", ".attn_qkv."}, {".attn.c_proj.", ".attn_output."},
    {".ln_2.", ".ffn_norm."},        {".mlp.c_fc.", ".ffn_up."},
    {".mlp.c_proj.", ".ffn_down."},  {0},
};

const ingot_architecture ingot_gpt2 = {
    .name = "gpt2",
    .model_types = {"gpt2"},
    .activation = "gelu_new",
    .defaults = "{\"tie_word_embeddings\": true}",
    .layer_prefix = "h.",
    .names = names,
    .learns_positions = true,
    .has_layer_norm = true,
    .folder_transposes = true,
    .has_all_biases = true,
    .gguf_lacks_ffn_scales = true,
    .build = build,
};
