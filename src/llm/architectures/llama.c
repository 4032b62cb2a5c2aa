/* Llama 1 to 3, SmolLM and their kin. */
#include "llm/builder.h"

#include <math.h>

/* x: [tokens, width], normalized */
static ingot_tensor *attention(ingot_llm_builder *b, ingot_tensor *x, ingot_tensor *angles) {
    const ingot_hyperparameters *h = b->hyper;
    ingot_tensor *q = ingot_llm_heads(b, x, "attn_q", h->heads); /* [tokens, heads, head_size] */
    ingot_tensor *k =
        ingot_llm_heads(b, x, "attn_k", h->kv_heads); /* [tokens, kv_heads, head_size] */
    ingot_tensor *v = ingot_llm_heads(b, x, "attn_v", h->kv_heads);
    q = ingot_rope(q, angles, h->rope_adjacent);
    k = ingot_rope(k, angles, h->rope_adjacent);

    ingot_kv_pages cache = ingot_cache_write(ingot_llm_cache(b), k, v);
    ingot_tensor *mixed = ingot_attention(cache, q, 1 / sqrt((double)h->head_size));
    return ingot_llm_project(b, mixed, "attn_output", h->width);
}

static ingot_tensor *feed_forward(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_hyperparameters *h = b->hyper;
    ingot_tensor *gate =
        ingot_llm_project(b, x, "ffn_gate", h->ffn_width); /* [tokens, ffn_width] */
    ingot_tensor *up = ingot_llm_project(b, x, "ffn_up", h->ffn_width);
    return ingot_llm_project(b, ingot_mul(ingot_silu(gate), up), "ffn_down", h->width);
}

static ingot_tensor *build(ingot_llm_builder *b) {
    const ingot_hyperparameters *h = b->hyper;
    ingot_tensor *embedding =
        ingot_llm_weight(b, "token_embd", INGOT_SHAPE(h->vocabulary, h->width));
    ingot_tensor *angles = ingot_llm_rotary_angles(b);
    ingot_tensor *x = ingot_gather(embedding, b->ports.tokens); /* [tokens, width] */

    for (int64_t layer = 0; x && layer < h->layers; layer++) {
        ingot_llm_enter_layer(b, layer);
        x = ingot_add(x, attention(b, ingot_llm_norm(b, x, "attn_norm"), angles));
        if (layer + 1 == h->layers) {                 /* from here on, no token needs another */
            x = ingot_gather(x, b->ports.logit_rows); /* [logit_rows, width] */
        }
        x = ingot_add(x, feed_forward(b, ingot_llm_norm(b, x, "ffn_norm")));
    }

    ingot_llm_leave_layers(b);
    x = ingot_llm_norm(b, x, "output_norm");
    if (ingot_llm_has_weight(b, "output")) {
        return ingot_llm_project(b, x, "output", h->vocabulary); /* [logit_rows, vocabulary] */
    }
    return ingot_linear(x, embedding);
}

const ingot_architecture ingot_llama = {
    .name = "llama",
    .gguf_interleaves_heads = true,
    .build = build,
};
