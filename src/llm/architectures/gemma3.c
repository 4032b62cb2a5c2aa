/* Gemma 3's text model. It has Qwen3's attention, a GLU with GELU, and a norm after each block too.
 * Five layers in six have a sliding window, and a RoPE of their own. */
#include "llm/architectures/qwen3.h"

static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    return ingot_llm_norm(b, ingot_qwen3_attention(b, x, angles), "post_attention_norm");
}

static ingot_tensor *feed_forward(ingot_llm_builder *b, ingot_tensor *x) {
    return ingot_llm_norm(b, ingot_llm_glu(b, x, ingot_gelu_tanh), "post_ffw_norm");
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, attention, feed_forward);
}

static const ingot_renaming names[] = {
    {".post_attention_layernorm.", ".post_attention_norm."},
    {".pre_feedforward_layernorm.", ".ffn_norm."},
    {".post_feedforward_layernorm.", ".post_ffw_norm."},
    {0},
};

const ingot_architecture ingot_gemma3 = {
    .name = "gemma3",
    .model_types = {"gemma3_text", "gemma3"},
    .activation = "gelu_pytorch_tanh",
    .defaults = "{\"vocab_size\": 262208, \"num_attention_heads\": 8, \"num_key_value_heads\": 4,"
                " \"head_dim\": 256, \"max_position_embeddings\": 131072, \"rms_norm_eps\": 1e-6,"
                " \"rope_theta\": 1e6, \"query_pre_attn_scalar\": 256, \"sliding_window\": 4096,"
                " \"tie_word_embeddings\": true}",
    .names = names,
    .has_window = true,
    .window_pattern = 6,
    .window_has_own_rope = true,
    .scales_embedding = true,
    .folder_lowers_norms = true,
    .gguf_lacks_ffn_scales = true,
    .build = build,
};
