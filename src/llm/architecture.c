#include "llm/architecture.h"

static const ingot_architecture *const architectures[] = {
    &ingot_llama,
};

ingot_status ingot_architecture_find(ingot_string name, const ingot_architecture **architecture) {
    ingot_buffer known = {0};
    for (size_t i = 0; i < INGOT_COUNT(architectures); i++) {
        if (ingot_string_is(name, architectures[i]->name)) {
            *architecture = architectures[i];
            return INGOT_OK;
        }
    }
    for (size_t i = 0; i < INGOT_COUNT(architectures); i++) {
        ingot_buffer_format(&known, "%s%s", i == 0 ? "" : ", ", architectures[i]->name);
    }
    ingot_error_set("unknown architecture '%.*s'; this release runs: %s", INGOT_STRING_ARGS(name),
                    ingot_buffer_view(&known).data);
    ingot_buffer_free(&known);
    return INGOT_UNSUPPORTED;
}
