#include "llm/decoder.h"

#include <math.h>

ingot_tensor *ingot_llm_decoder(ingot_llm_builder *b, ingot_llm_attention_block attention,
                                ingot_llm_feed_forward_block feed_forward) {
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

ingot_tensor *ingot_llm_attend(ingot_llm_builder *b, ingot_tensor *q, ingot_tensor *k,
                               ingot_tensor *v) {
    const ingot_hyperparameters *h = b->hyper;
    double scale = 1 / sqrt((double)h->head_size);
    ingot_kv_pages cache = ingot_cache_write(ingot_llm_cache(b), k, v);
    ingot_tensor *mixed = ingot_attention(cache, q, scale); /* [tokens, heads * head_size] */
    return ingot_llm_project(b, mixed, "attn_output", h->width);
}

ingot_tensor *ingot_llm_swiglu(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_hyperparameters *h = b->hyper;
    /* Both are [tokens, ffn_width]. */
    ingot_tensor *gate = ingot_llm_project(b, x, "ffn_gate", h->ffn_width);
    ingot_tensor *up = ingot_llm_project(b, x, "ffn_up", h->ffn_width);
    return ingot_llm_project(b, ingot_mul(ingot_silu(gate), up), "ffn_down", h->width);
}
