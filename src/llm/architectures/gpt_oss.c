/* gpt-oss: attention with sinks, every other layer in a short window, and a mixture of experts with
 * biases and a clamped GLU. */
#include "ingot/tensor_ops.h"
#include "llm/decoder.h"

#include <math.h>

static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    const ingot_hyperparameters *h = b->hyper;
    /* [tokens, width] to [tokens, heads or kv_heads, head_size] */
    ingot_tensor *q = ingot_rope(ingot_llm_heads(b, x, "attn_q", h->heads), angles, false);
    ingot_tensor *k = ingot_rope(ingot_llm_heads(b, x, "attn_k", h->kv_heads), angles, false);
    ingot_tensor *v = ingot_llm_heads(b, x, "attn_v", h->kv_heads);

    ingot_tensor *sinks = ingot_llm_weight(b, "attn_sinks", INGOT_SHAPE(h->heads));
    ingot_tensor *mixed = ingot_llm_mix_heads(b, q, k, v, sinks);
    return ingot_llm_project(b, mixed, "attn_output", h->width); /* [tokens, width] */
}

static ingot_tensor *clamped_glu(ingot_llm_builder *b, ingot_tensor *gate, ingot_tensor *up) {
    const double limit = 7;
    gate = ingot_clip(gate, -INFINITY, limit);
    gate = ingot_mul(gate, ingot_sigmoid(ingot_llm_scale(b, gate, "glu_slope", 1.702)));
    up = ingot_add(ingot_clip(up, -limit, limit), ingot_llm_number(b, "glu_offset", 1));
    return ingot_mul(gate, up);
}

static ingot_tensor *mixture(ingot_llm_builder *b, ingot_tensor *x) {
    return ingot_llm_mixture(b, x, clamped_glu);
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, attention, mixture);
}

static const ingot_renaming names[] = {
    {".post_attention_layernorm.", ".post_attention_norm."},
    {".self_attn.sinks", ".attn_sinks.weight"},
    {".mlp.router.", ".ffn_gate_inp."},
    {".mlp.experts.gate_up_proj_bias[::2]", ".ffn_gate_exps.bias"},
    {".mlp.experts.gate_up_proj_bias[1::2]", ".ffn_up_exps.bias"},
    {".mlp.experts.down_proj_bias", ".ffn_down_exps.bias"},
    {0},
};

const ingot_architecture ingot_gpt_oss = {
    .name = "gpt-oss",
    .model_types = {"gpt_oss"},
    .defaults =
        "{\"head_dim\": 64, \"sliding_window\": 128, \"rope_theta\": 150000,"
        " \"norm_topk_prob\": true, \"rope_parameters\": {\"rope_type\": \"yarn\","
        " \"factor\": 32, \"truncate\": false, \"original_max_position_embeddings\": 4096}}",
    .names = names,
    .ffn_norm = "post_attention_norm",
    .has_window = true,
    .needs_window = true,
    .window_pattern = 2,
    .has_smooth_yarn = true,
    .has_experts = true,
    .folder_alternates_experts = true,
    .has_all_biases = true,
    .gguf_lacks_ffn_scales = true,
    .build = build,
};
