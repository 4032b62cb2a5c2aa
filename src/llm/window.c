#include "llm/window.h"

#include "llm/layer_pattern.h"

#include <math.h>
#include <string.h>

static const char window_key[] = "attention.sliding_window";
static const char pattern_key[] = "attention.sliding_window_pattern";
static const char base_key[] = "rope.freq_base_swa";

int64_t ingot_layer_window(const ingot_hyperparameters *hyper, int64_t layer) {
    return ingot_is_full_layer(hyper->window_pattern, layer) ? 0 : hyper->window;
}

static ingot_status take_count(const char *key, double given, int64_t *count) {
    if (!(given >= 0 && given <= INT32_MAX && given == floor(given))) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a whole number below 2^31, found %.17g",
                          key, given);
    }
    *count = (int64_t)given;
    return INGOT_OK;
}

static ingot_status refuse_own_base(const ingot_gguf *file, const ingot_architecture *architecture,
                                    double common) {
    double base = common;
    INGOT_TRY(ingot_optional_real(file, architecture, base_key, &base));
    return (float)base == common
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED,
                            "%s: a base of their own for the sliding layers is not supported in %s",
                            base_key, architecture->name);
}

ingot_status ingot_window_from_gguf(const ingot_gguf *file, const ingot_architecture *architecture,
                                    ingot_hyperparameters *hyper) {
    double window = 0;
    double pattern = (double)architecture->window_pattern;
    INGOT_TRY(ingot_optional_real(file, architecture, window_key, &window));
    INGOT_TRY(take_count(window_key, window, &hyper->window));
    if (architecture->needs_window && hyper->window == 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s is missing",
                          ingot_key_of(architecture, window_key).text);
    }
    if (!architecture->has_window) {
        bool matters = hyper->window > 0 && hyper->window < hyper->context;
        hyper->window = 0;
        return matters
                   ? ingot_fail(INGOT_UNSUPPORTED, "%s: sliding windows are not supported in %s",
                                window_key, architecture->name)
                   : INGOT_OK;
    }
    const ingot_gguf_key key = ingot_key_of(architecture, pattern_key);
    if (ingot_gguf_find(file, key.text) && ingot_gguf_find(file, key.text)->is_array) {
        INGOT_TRY(ingot_pattern_from_gguf(file, key.text, hyper->layers, &hyper->window_pattern));
    } else {
        INGOT_TRY(ingot_optional_real(file, architecture, pattern_key, &pattern));
        INGOT_TRY(take_count(pattern_key, pattern, &hyper->window_pattern));
    }
    if (!architecture
             ->window_has_own_rope) { /* llama.cpp reads the key only where all models slide */
        return architecture->needs_window ? refuse_own_base(file, architecture, hyper->rope.base)
                                          : INGOT_OK;
    }
    hyper->window_rope = (ingot_rope_settings){10000, .factor = 1};
    INGOT_TRY(ingot_optional_real(file, architecture, base_key, &hyper->window_rope.base));
    return hyper->window_rope.base > 0 ? INGOT_OK
                                       : ingot_fail(INGOT_BAD_FILE, "%s is not positive", base_key);
}

static ingot_status read_count(const ingot_folder_config *config, const char *key, int64_t *count) {
    double given = (double)*count;
    INGOT_TRY(ingot_optional_number(ingot_setting(config, key), key, &given));
    return take_count(key, given, count);
}

ingot_status ingot_window_from_json(const ingot_folder_config *config,
                                    const ingot_architecture *architecture,
                                    ingot_hyperparameters *hyper) {
    if (ingot_json_flag(ingot_setting(config, "use_sliding_window"), false)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "use_sliding_window: sliding windows are not supported in %s",
                          architecture->name);
    }
    /* Mistral's folders have a window. A Llama's may carry the key, and transformers ignores it. */
    const char *type = ingot_json_text(ingot_setting(config, "model_type"));
    if (architecture->has_window && !(type && strcmp(type, "llama") == 0)) {
        hyper->window_pattern = architecture->window_pattern;
        INGOT_TRY(read_count(config, "sliding_window", &hyper->window));
        INGOT_TRY(read_count(config, "sliding_window_pattern", &hyper->window_pattern));
    }
    if (!architecture->has_delta_net) {
        INGOT_TRY(ingot_pattern_from_json(config, hyper->window ? "sliding_attention" : NULL,
                                          hyper->layers, &hyper->window_pattern));
    }
    if (!architecture->window_has_own_rope) {
        return INGOT_OK;
    }
    ingot_rope_settings *rope = &hyper->window_rope;
    INGOT_TRY(ingot_rope_from_json(config, "sliding_attention", hyper->context, rope));
    return rope->factor == 1 && hyper->rope.scaling != INGOT_ROPE_LLAMA3
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED,
                            "RoPE scaling is not supported in the sliding layers");
}

ingot_status ingot_window_write(const ingot_hyperparameters *hyper,
                                const ingot_architecture *architecture, ingot_gguf_writer *writer) {
    if (hyper->window == 0) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gguf_set_u32(writer, ingot_key_of(architecture, window_key).text,
                                 (uint32_t)hyper->window));
    if (hyper->window_pattern != architecture->window_pattern) {
        INGOT_TRY(ingot_gguf_set_u32(writer, ingot_key_of(architecture, pattern_key).text,
                                     (uint32_t)hyper->window_pattern));
    }
    return hyper->window_rope.base != 0
               ? ingot_gguf_set_f32(writer, ingot_key_of(architecture, base_key).text,
                                    (float)hyper->window_rope.base)
               : INGOT_OK;
}
