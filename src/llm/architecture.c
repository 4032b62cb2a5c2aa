#include "llm/architecture.h"

static const ingot_architecture *const architectures[] = {
    &ingot_llama,
    &ingot_qwen3,
    &ingot_qwen3moe,
};

static const char *name_in(const ingot_architecture *architecture, ingot_naming naming) {
    return naming == INGOT_NAMING_GGUF ? architecture->name : architecture->model_type;
}

ingot_status ingot_architecture_find(ingot_string name, ingot_naming naming,
                                     const ingot_architecture **architecture) {
    ingot_buffer known = {0};
    for (size_t i = 0; i < INGOT_COUNT(architectures); i++) {
        if (ingot_string_is(name, name_in(architectures[i], naming))) {
            *architecture = architectures[i];
            return INGOT_OK;
        }
    }
    for (size_t i = 0; i < INGOT_COUNT(architectures); i++) {
        ingot_buffer_format(&known, "%s%s", i == 0 ? "" : ", ", name_in(architectures[i], naming));
    }
    ingot_error_set("unknown architecture '%.*s'; this release runs: %s", INGOT_STRING_ARGS(name),
                    ingot_buffer_view(&known).data);
    ingot_buffer_free(&known);
    return INGOT_UNSUPPORTED;
}
