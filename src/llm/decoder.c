#include "llm/decoder.h"

#include "ingot/tensor_ops.h"

#include <math.h>

static ingot_tensor *embed(ingot_llm_builder *b, ingot_tensor *embedding) {
    const ingot_hyperparameters *h = b->hyper;
    const ingot_architecture *architecture = b->checkpoint->architecture;
    ingot_tensor *x = ingot_gather(embedding, b->ports.tokens);
    if (architecture->scales_embedding) {
        x = ingot_llm_scale(b, x, "embedding_scale", sqrt((double)h->width));
    }
    if (architecture->learns_positions) {
        ingot_tensor *table =
            ingot_llm_weight(b, "position_embd", INGOT_SHAPE(h->context, h->width));
        x = ingot_add(x, ingot_gather(table, b->ports.positions));
    }
    return x;
}

ingot_tensor *ingot_llm_decoder(ingot_llm_builder *b, ingot_llm_attention_block attention,
                                ingot_llm_feed_forward_block feed_forward) {
    const ingot_hyperparameters *h = b->hyper;
    ingot_tensor *embedding =
        ingot_llm_weight(b, "token_embd", INGOT_SHAPE(h->vocabulary, h->width));
    ingot_tensor *angles = h->rope.base != 0 ? ingot_llm_rotary_angles(b, &h->rope, "rope") : NULL;
    ingot_tensor *window_angles = h->window_rope.base != 0
                                      ? ingot_llm_rotary_angles(b, &h->window_rope, "window_rope")
                                      : angles;
    const char *ffn_norm = b->checkpoint->architecture->ffn_norm;
    ingot_tensor *x = embed(b, embedding); /* [tokens, width] */

    for (int64_t layer = 0; x && layer < h->layers; layer++) {
        ingot_llm_enter_layer(b, layer);
        x = ingot_add(x, attention(b, ingot_llm_norm(b, x, "attn_norm"),
                                   b->window != 0 ? window_angles : angles));
        if (layer + 1 == h->layers) {                 /* from here on, no token needs another */
            x = ingot_gather(x, b->ports.logit_rows); /* [logit_rows, width] */
        }
        x = ingot_add(x, feed_forward(b, ingot_llm_norm(b, x, ffn_norm ? ffn_norm : "ffn_norm")));
    }

    ingot_llm_leave_layers(b);
    x = ingot_llm_norm(b, x, "output_norm");
    if (ingot_llm_has_weight(b, "output")) {
        return ingot_llm_project(b, x, "output", h->vocabulary); /* [logit_rows, vocabulary] */
    }
    return ingot_linear(x, embedding);
}

ingot_llm_qkv ingot_llm_joint_heads(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_hyperparameters *h = b->hyper;
    const int64_t heads[] = {h->heads, h->kv_heads, h->kv_heads};
    ingot_llm_part part = {.total = (h->heads + 2 * h->kv_heads) * h->head_size};
    ingot_tensor *results[3];
    for (size_t i = 0; i < INGOT_COUNT(results); i++, part.first += part.count) {
        part.count = heads[i] * h->head_size;
        results[i] =
            ingot_reshape(ingot_llm_project_part(b, x, "attn_qkv", part),
                          INGOT_SHAPE(ingot_tensor_shape(x).dims[0], heads[i], h->head_size));
    }
    return (ingot_llm_qkv){results[0], results[1], results[2]};
}

ingot_tensor *ingot_llm_half(ingot_tensor *x, int64_t which) {
    ingot_shape shape = ingot_tensor_shape(x);
    shape.dims[2] /= 2;
    const ingot_dim starts[] = {0, 0, which * shape.dims[2]};
    return ingot_slice(x, starts, (const ingot_dim[]){1, 1, 1}, shape);
}

ingot_tensor *ingot_llm_mix_heads(ingot_llm_builder *b, ingot_tensor *q, ingot_tensor *k,
                                  ingot_tensor *v, ingot_tensor *sinks) {
    const ingot_hyperparameters *h = b->hyper;
    double scale = h->attention_scale != 0 ? h->attention_scale : 1 / sqrt((double)h->head_size);
    ingot_kv_pages cache = ingot_cache_write(ingot_llm_cache(b), k, v);
    return ingot_attention_with_sinks(cache, q, sinks, scale, b->window);
}

ingot_tensor *ingot_llm_attend(ingot_llm_builder *b, ingot_tensor *q, ingot_tensor *k,
                               ingot_tensor *v) {
    return ingot_llm_project(b, ingot_llm_mix_heads(b, q, k, v, NULL), "attn_output",
                             b->hyper->width);
}

ingot_tensor *ingot_llm_glu(ingot_llm_builder *b, ingot_tensor *x,
                            ingot_tensor *(*activation)(ingot_tensor *)) {
    const ingot_hyperparameters *h = b->hyper;
    /* Both are [tokens, ffn_width]. */
    ingot_tensor *gate = ingot_llm_project(b, x, "ffn_gate", h->ffn_width);
    ingot_tensor *up = ingot_llm_project(b, x, "ffn_up", h->ffn_width);
    return ingot_llm_project(b, ingot_mul(activation(gate), up), "ffn_down", h->width);
}

ingot_tensor *ingot_llm_swiglu(ingot_llm_builder *b, ingot_tensor *x) {
    return ingot_llm_glu(b, x, ingot_silu);
}

ingot_tensor *ingot_llm_mixture(ingot_llm_builder *b, ingot_tensor *x, ingot_llm_gating gating) {
    const ingot_hyperparameters *h = b->hyper;
    /* [tokens, width] to [tokens, experts], and on to choices and weights [tokens, experts_used] */
    ingot_tensor *scores = ingot_llm_project(b, x, "ffn_gate_inp", h->experts);
    ingot_routing routing = ingot_route(scores, h->experts_used);

    /* [tokens, experts_used, expert_width] */
    ingot_tensor *gate;
    ingot_tensor *up;
    if (ingot_llm_has_weight(b, "ffn_gate_up_exps")) {
        ingot_tensor *both =
            ingot_llm_experts(b, x, routing.choices, "ffn_gate_up_exps", 2 * h->expert_width);
        gate = ingot_llm_half(both, 0);
        up = ingot_llm_half(both, 1);
    } else {
        gate = ingot_llm_experts(b, x, routing.choices, "ffn_gate_exps", h->expert_width);
        up = ingot_llm_experts(b, x, routing.choices, "ffn_up_exps", h->expert_width);
    }
    ingot_tensor *hidden = gating(b, gate, up);

    /* [tokens, experts_used, width] */
    ingot_tensor *down = ingot_llm_experts(b, hidden, routing.choices, "ffn_down_exps", h->width);
    return ingot_mix(down, routing.weights); /* [tokens, width] */
}

static ingot_tensor *gate_by_silu(ingot_llm_builder *b, ingot_tensor *gate, ingot_tensor *up) {
    (void)b;
    return ingot_mul(ingot_silu(gate), up);
}

ingot_tensor *ingot_llm_swiglu_mixture(ingot_llm_builder *b, ingot_tensor *x) {
    return ingot_llm_mixture(b, x, gate_by_silu);
}
