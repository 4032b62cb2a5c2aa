/* Qwen3 with a mixture of experts for every feed-forward block. */
#include "llm/architectures/qwen3.h"

static ingot_tensor *build(ingot_llm_builder *b) {
    return ingot_llm_decoder(b, ingot_qwen3_attention, ingot_llm_swiglu_mixture);
}

const ingot_architecture ingot_qwen3moe = {
    .name = "qwen3moe",
    .model_types = {"qwen3_moe"},
    .has_experts = true,
    .build = build,
};
