#include "llm/architecture.h"

static const ingot_architecture *const architectures[] = {
    &ingot_llama,     &ingot_qwen2,  &ingot_qwen3, &ingot_qwen3moe, &ingot_qwen35,
    &ingot_qwen35moe, &ingot_gemma3, &ingot_phi3,  &ingot_gpt_oss,  &ingot_gpt2,
};

ingot_status ingot_architecture_find(ingot_string name, ingot_naming naming,
                                     const ingot_architecture **architecture) {
    ingot_buffer known = {0};
    for (size_t i = 0; i < INGOT_COUNT(architectures); i++) {
        const char *const own[] = {architectures[i]->name, NULL};
        for (const char *const *each = naming == INGOT_NAMING_GGUF ? own
                                                                   : architectures[i]->model_types;
             *each; each++) {
            if (ingot_string_is(name, *each)) {
                *architecture = architectures[i];
                ingot_buffer_free(&known);
                return INGOT_OK;
            }
            ingot_buffer_format(&known, "%s%s", known.size == 0 ? "" : ", ", *each);
        }
    }
    ingot_error_set("unknown architecture '%.*s'; this release runs: %s", INGOT_STRING_ARGS(name),
                    ingot_buffer_view(&known).data);
    ingot_buffer_free(&known);
    return INGOT_UNSUPPORTED;
}
