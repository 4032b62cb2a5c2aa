/* Qwen3.5's text model, dense or with experts. Three layers in four have a gated delta net in place
 * of attention. Its multimodal RoPE gives text the same position on every axis, and so is plain. */
#include "ingot/tensor_ops.h"
#include "llm/decoder.h"

/* Qwen3's, but each query head is followed by the gate of its output. */
static ingot_tensor *gated_attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    const ingot_hyperparameters *h = b->hyper;
    const ingot_dim tokens = ingot_tensor_shape(x).dims[0];
    ingot_tensor *both = ingot_llm_project(b, x, "attn_q", h->heads * 2 * h->head_size);
    ingot_tensor *k = ingot_llm_heads(b, x, "attn_k", h->kv_heads);
    ingot_tensor *v = ingot_llm_heads(b, x, "attn_v", h->kv_heads);

    /* Each is [tokens, heads, head_size]. */
    both = ingot_reshape(both, INGOT_SHAPE(tokens, h->heads, 2 * h->head_size));
    k = ingot_rope(ingot_llm_norm(b, k, "attn_k_norm"), angles, false);
    ingot_tensor *q = ingot_llm_norm(b, ingot_llm_half(both, 0), "attn_q_norm");
    ingot_tensor *mixed = ingot_llm_mix_heads(b, ingot_rope(q, angles, false), k, v, NULL);
    ingot_tensor *gate = ingot_sigmoid(ingot_llm_half(both, 1));

    mixed = ingot_mul(mixed, ingot_reshape(gate, ingot_tensor_shape(mixed)));
    return ingot_llm_project(b, mixed, "attn_output", h->width); /* [tokens, width] */
}

static ingot_tensor *delta_net(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_delta_sizes *d = &b->hyper->delta;
    const ingot_dim tokens = ingot_tensor_shape(x).dims[0];
    const int64_t channels = ingot_delta_channels(d);
    ingot_tensor *qkv = ingot_llm_project(b, x, "attn_qkv", channels); /* [tokens, channels] */

    /* [tokens, heads], and the rates [heads] */
    ingot_delta_gates gates;
    gates.steps = ingot_llm_project(b, x, "ssm_alpha", d->heads);
    gates.steps = ingot_add(gates.steps, ingot_llm_tensor(b, "ssm_dt.bias", INGOT_SHAPE(d->heads)));
    gates.strengths = ingot_llm_project(b, x, "ssm_beta", d->heads);
    gates.rates = ingot_llm_tensor(b, "ssm_a", INGOT_SHAPE(d->heads));

    ingot_tensor *taps = ingot_llm_weight(b, "ssm_conv1d", INGOT_SHAPE(channels, d->taps));
    taps = ingot_transpose(taps, (const int64_t[]){1, 0});
    qkv = ingot_causal_conv(ingot_llm_recurrence(b, "past", ingot_delta_past_shape(d)), qkv, taps,
                            true);

    /* [tokens, heads, value_size]. GGUF deals the value heads out among the key heads. */
    ingot_recurrence memory = ingot_llm_recurrence(b, "memory", ingot_delta_memory_shape(d));
    ingot_tensor *y =
        ingot_delta_net(memory, qkv, gates, d->key_heads, b->checkpoint->gguf != NULL);
    y = ingot_reshape(ingot_llm_norm(b, y, "ssm_norm"), INGOT_SHAPE(tokens, d->width));

    y = ingot_mul(y, ingot_silu(ingot_llm_project(b, x, "attn_gate", d->width)));
    return ingot_llm_project(b, y, "ssm_out", b->hyper->width); /* [tokens, width] */
}

static ingot_tensor *mixer(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    return ingot_layer_is_recurrent(b->hyper, b->layer) ? delta_net(b, x)
                                                        : gated_attention(b, x, angles);
}

/* Every token also uses a shared expert, which has a gate of its own. */
static ingot_tensor *mixture(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_hyperparameters *h = b->hyper;
    /* Both are [tokens, shared_width]. */
    ingot_tensor *gate = ingot_llm_project(b, x, "ffn_gate_shexp", h->shared_width);
    ingot_tensor *up = ingot_llm_project(b, x, "ffn_up_shexp", h->shared_width);
    ingot_tensor *shared =
        ingot_llm_project(b, ingot_mul(ingot_silu(gate), up), "ffn_down_shexp", h->width);

    ingot_tensor *terms = ingot_mul(x, ingot_llm_row(b, "ffn_gate_inp_shexp", h->width));
    ingot_tensor *score = ingot_reduce_sum(terms, INGOT_SHAPE(ingot_tensor_shape(x).dims[0], 1));
    shared = ingot_mul(shared, ingot_sigmoid(score));
    return ingot_add(ingot_llm_swiglu_mixture(b, x), shared); /* [tokens, width] */
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, mixer, b->hyper->experts > 0 ? mixture : ingot_llm_swiglu);
}

static const ingot_renaming names[] = {
    {".post_attention_layernorm.", ".post_attention_norm."},
    {".linear_attn.in_proj_qkv.", ".attn_qkv."},
    {".linear_attn.in_proj_z.", ".attn_gate."},
    {".linear_attn.in_proj_a.", ".ssm_alpha."},
    {".linear_attn.in_proj_b.", ".ssm_beta."},
    {".linear_attn.conv1d.", ".ssm_conv1d."},
    {".linear_attn.dt_bias", ".ssm_dt.bias"},
    {".linear_attn.A_log", ".ssm_a"},
    {".linear_attn.norm.", ".ssm_norm."},
    {".linear_attn.out_proj.", ".ssm_out."},
    {".mlp.shared_expert_gate.", ".ffn_gate_inp_shexp."},
    {".mlp.shared_expert.gate_proj.", ".ffn_gate_shexp."},
    {".mlp.shared_expert.up_proj.", ".ffn_up_shexp."},
    {".mlp.shared_expert.down_proj.", ".ffn_down_shexp."},
    {0},
};

static const char defaults[] = "{\"partial_rotary_factor\": 0.25, \"norm_topk_prob\": true}";

const ingot_architecture ingot_qwen35 = {
    .name = "qwen35",
    .model_types = {"qwen3_5", "qwen3_5_text"},
    .defaults = defaults,
    .names = names,
    .ffn_norm = "post_attention_norm",
    .has_delta_net = true,
    .folder_lowers_norms = true,
    .build = build,
};

const ingot_architecture ingot_qwen35moe = {
    .name = "qwen35moe",
    .model_types = {"qwen3_5_moe", "qwen3_5_moe_text"},
    .defaults = defaults,
    .names = names,
    .ffn_norm = "post_attention_norm",
    .has_delta_net = true,
    .folder_lowers_norms = true,
    .has_experts = true,
    .has_shared_expert = true,
    .build = build,
};
