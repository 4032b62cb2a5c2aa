/* Qwen3 with a mixture of experts for every feed-forward block. */
#include "llm/architectures/qwen3.h"

static ingot_tensor *mixture(ingot_llm_builder *b, ingot_tensor *x) {
    const ingot_hyperparameters *h = b->hyper;
    /* [tokens, width] to [tokens, experts], and on to choices and weights [tokens, experts_used] */
    ingot_tensor *scores = ingot_llm_project(b, x, "ffn_gate_inp", h->experts);
    ingot_routing routing = ingot_route(scores, h->experts_used);

    /* [tokens, experts_used, expert_width] */
    ingot_tensor *gate = ingot_llm_experts(b, x, routing.choices, "ffn_gate_exps", h->expert_width);
    ingot_tensor *up = ingot_llm_experts(b, x, routing.choices, "ffn_up_exps", h->expert_width);
    ingot_tensor *hidden = ingot_mul(ingot_silu(gate), up);

    /* [tokens, experts_used, width] */
    ingot_tensor *down = ingot_llm_experts(b, hidden, routing.choices, "ffn_down_exps", h->width);
    return ingot_mix(down, routing.weights); /* [tokens, width] */
}

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, ingot_qwen3_attention, mixture);
}

const ingot_architecture ingot_qwen3moe = {
    .name = "qwen3moe",
    .model_types = {"qwen3_moe"},
    .has_experts = true,
    .build = build,
};
