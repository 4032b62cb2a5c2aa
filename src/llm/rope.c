#include "llm/rope.h"

#include <math.h>
#include <string.h>

static const ingot_rope_settings usual = {10000, .factor = 1, .few_turns = 1, .many_turns = 32};

static double clamp_to_unit(double x) {
    return fmin(fmax(x, 0), 1);
}

static double plain_frequency(const ingot_rope_settings *rope, size_t pair, size_t pairs) {
    return pow(rope->base, -(double)pair / (double)pairs);
}

/* Which pair, as a fraction, makes this many turns in the original context. */
static double pair_with(const ingot_rope_settings *rope, double turns, size_t pairs) {
    return (double)pairs * log(rope->original_context / (2 * M_PI * turns)) / log(rope->base);
}

double ingot_rope_frequency(const ingot_rope_settings *rope, size_t pair, size_t pairs) {
    double frequency = plain_frequency(rope, pair, pairs);
    if (rope->scaling != INGOT_ROPE_YARN) {
        return rope->scaling == INGOT_ROPE_LINEAR ? frequency / rope->factor : frequency;
    }
    double first = fmax(floor(pair_with(rope, rope->many_turns, pairs)), 0);
    double last = fmin(ceil(pair_with(rope, rope->few_turns, pairs)), 2 * (double)pairs - 1);
    double slowed = clamp_to_unit(((double)pair - first) / (last == first ? 0.001 : last - first));
    return frequency * (1 - slowed + slowed / rope->factor);
}

double ingot_llama3_divisor(const ingot_rope_settings *rope, size_t pair, size_t pairs) {
    double turns = rope->original_context * plain_frequency(rope, pair, pairs) / (2 * M_PI);
    double kept = clamp_to_unit((turns - rope->few_turns) / (rope->many_turns - rope->few_turns));
    return 1 / ((1 - kept) / rope->factor + kept);
}

double ingot_rope_magnitude(const ingot_rope_settings *rope) {
    if (rope->scaling != INGOT_ROPE_YARN) {
        return 1;
    }
    return rope->magnitude != 0 ? rope->magnitude : 1 + 0.1 * log(fmax(rope->factor, 1));
}

/* Rounds to GGUF's precision, so that both sources agree. */
static ingot_status take_positive(const char *key, double given, double *value) {
    *value = (float)given;
    return *value > 0 && isfinite(*value)
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "%s: expected a positive number, found %.17g", key,
                            given);
}

static ingot_status read_optional(const ingot_json *json, const char *key, double *value) {
    double given;
    if (json && !ingot_json_number(json, &given)) {
        return ingot_fail(INGOT_BAD_FILE, "%s is no number", key);
    }
    return json ? take_positive(key, given, value) : INGOT_OK;
}

static ingot_status read_positive(const ingot_json *object, const char *key, double *value) {
    return ingot_json_get(object, key)
               ? read_optional(ingot_json_get(object, key), key, value)
               : ingot_fail(INGOT_BAD_FILE, "the RoPE scaling needs a positive %s", key);
}

static ingot_status read_yarn(const ingot_json *object, ingot_rope_settings *rope) {
    static const char *const keys[] = {"original_max_position_embeddings", "beta_slow", "beta_fast",
                                       "attention_factor"};
    double *const values[] = {&rope->original_context, &rope->few_turns, &rope->many_turns,
                              &rope->magnitude};
    for (size_t i = 0; i < INGOT_COUNT(keys); i++) {
        INGOT_TRY(read_optional(ingot_json_get(object, keys[i]), keys[i], values[i]));
    }
    if (ingot_json_get(object, "mscale_all_dim") ||
        !ingot_json_flag(ingot_json_get(object, "truncate"), true)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "YaRN with mscale_all_dim, or without truncate, is not supported");
    }
    return INGOT_OK;
}

static ingot_status read_scaling(const ingot_json *object, ingot_rope_settings *rope) {
    const char *type = ingot_json_text(ingot_json_get(object, "rope_type"));
    type = type ? type : ingot_json_text(ingot_json_get(object, "type"));
    if (!type || strcmp(type, "default") == 0) {
        return INGOT_OK;
    }
    if (strcmp(type, "yarn") == 0) {
        rope->scaling = INGOT_ROPE_YARN;
        INGOT_TRY(read_yarn(object, rope));
    } else if (strcmp(type, "llama3") == 0) {
        rope->scaling = INGOT_ROPE_LLAMA3;
        INGOT_TRY(read_positive(object, "low_freq_factor", &rope->few_turns));
        INGOT_TRY(read_positive(object, "high_freq_factor", &rope->many_turns));
        INGOT_TRY(
            read_positive(object, "original_max_position_embeddings", &rope->original_context));
    } else if (strcmp(type, "linear") != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "the RoPE scaling '%.200s' is not supported", type);
    }
    return read_positive(object, "factor", &rope->factor);
}

/* Since transformers 5 all of it is in rope_parameters, which may have an object for each type of
 * layer. Before, the base stood by itself, and only layers without a window were scaled. */
ingot_status ingot_rope_from_json(const ingot_folder_config *config, const char *layer_type,
                                  int64_t context, ingot_rope_settings *rope) {
    bool has_window = strcmp(layer_type, "sliding_attention") == 0;
    const ingot_json *all = ingot_setting(config, "rope_parameters");
    const ingot_json *own = ingot_json_get(all, layer_type);
    own = own || has_window ? own : all;
    const ingot_json *older = has_window ? NULL : ingot_setting(config, "rope_scaling");
    const char *base_key = has_window ? "rope_local_base_freq" : "rope_theta";
    *rope = usual;
    rope->original_context = (double)context;
    INGOT_TRY(read_optional(ingot_setting(config, base_key), base_key, &rope->base));
    INGOT_TRY(read_optional(ingot_json_get(own, "rope_theta"), "rope_theta", &rope->base));
    return read_scaling(older ? older : own, rope);
}

typedef struct gguf_field {
    const char *key;
    size_t offset;
    bool is_for_yarn;
} gguf_field;

static const gguf_field gguf_fields[] = {
    {"rope.freq_base", offsetof(ingot_rope_settings, base), false},
    {"rope.scale_linear", offsetof(ingot_rope_settings, factor), false},
    {"rope.scaling.factor", offsetof(ingot_rope_settings, factor), false},
    {"rope.scaling.original_context_length", offsetof(ingot_rope_settings, original_context), true},
    {"rope.scaling.yarn_beta_slow", offsetof(ingot_rope_settings, few_turns), true},
    {"rope.scaling.yarn_beta_fast", offsetof(ingot_rope_settings, many_turns), true},
    {"rope.scaling.yarn_attn_factor", offsetof(ingot_rope_settings, magnitude), true},
};

static ingot_status read_gguf_fields(const ingot_gguf *file, const ingot_architecture *architecture,
                                     ingot_rope_settings *rope) {
    for (const gguf_field *row = gguf_fields; row < gguf_fields + INGOT_COUNT(gguf_fields); row++) {
        ingot_gguf_key key = ingot_key_of(architecture, row->key);
        double *member = (double *)((char *)rope + row->offset);
        double given;
        if (!ingot_gguf_find(file, key.text) ||
            (row->is_for_yarn && rope->scaling != INGOT_ROPE_YARN)) {
            continue;
        }
        INGOT_TRY(ingot_gguf_get_real(file, key.text, &given));
        bool means_none = member == &rope->factor && given == 0; /* to some converters */
        INGOT_TRY(take_positive(key.text, means_none ? 1 : given, member));
    }
    return INGOT_OK;
}

ingot_status ingot_rope_from_gguf(const ingot_gguf *file, const ingot_architecture *architecture,
                                  int64_t context, ingot_rope_settings *rope) {
    ingot_gguf_key type_key = ingot_key_of(architecture, "rope.scaling.type");
    ingot_string type = ingot_string_of("linear");
    if (ingot_gguf_find(file, type_key.text)) {
        INGOT_TRY(ingot_gguf_get_string(file, type_key.text, &type));
    }
    if (ingot_gguf_tensor(file, "rope_factors_long.weight")) {
        type = ingot_string_of("longrope");
    }
    *rope = usual;
    rope->original_context = (double)context;
    if (ingot_string_is(type, "yarn")) {
        rope->scaling = INGOT_ROPE_YARN;
    } else if (!ingot_string_is(type, "linear") && !ingot_string_is(type, "none")) {
        return ingot_fail(INGOT_UNSUPPORTED, "the RoPE scaling '%.*s' is not supported",
                          INGOT_STRING_ARGS(type));
    }
    INGOT_TRY(read_gguf_fields(file, architecture, rope));
    rope->factor = ingot_string_is(type, "none") ? 1 : rope->factor;
    return INGOT_OK;
}

static ingot_status write_real(const ingot_architecture *architecture, ingot_gguf_writer *writer,
                               const char *suffix, double value) {
    return ingot_gguf_set_f32(writer, ingot_key_of(architecture, suffix).text, (float)value);
}

ingot_status ingot_rope_write(const ingot_rope_settings *rope,
                              const ingot_architecture *architecture, ingot_gguf_writer *writer) {
    bool is_yarn = rope->scaling == INGOT_ROPE_YARN;
    INGOT_TRY(write_real(architecture, writer, "rope.freq_base", rope->base));
    if (!is_yarn && (rope->scaling == INGOT_ROPE_LLAMA3 || rope->factor == 1)) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gguf_set_string(writer, ingot_key_of(architecture, "rope.scaling.type").text,
                                    ingot_string_of(is_yarn ? "yarn" : "linear")));
    INGOT_TRY(write_real(architecture, writer, "rope.scaling.factor", rope->factor));
    if (!is_yarn) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gguf_set_u32(
        writer, ingot_key_of(architecture, "rope.scaling.original_context_length").text,
        (uint32_t)fmin(rope->original_context, UINT32_MAX)));
    INGOT_TRY(write_real(architecture, writer, "rope.scaling.yarn_beta_slow", rope->few_turns));
    INGOT_TRY(write_real(architecture, writer, "rope.scaling.yarn_beta_fast", rope->many_turns));
    return rope->magnitude != 0
               ? write_real(architecture, writer, "rope.scaling.yarn_attn_factor", rope->magnitude)
               : INGOT_OK;
}
