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
    double first = pair_with(rope, rope->many_turns, pairs);
    double last = pair_with(rope, rope->few_turns, pairs);
    first = fmax(rope->is_smooth ? first : floor(first), 0);
    last = fmin(rope->is_smooth ? last : ceil(last), 2 * (double)pairs - 1);
    double slowed = clamp_to_unit(((double)pair - first) / (last == first ? 0.001 : last - first));
    return frequency * (1 - slowed + slowed / rope->factor);
}

double ingot_llama3_divisor(const ingot_rope_settings *rope, size_t pair, size_t pairs) {
    double turns = rope->original_context * plain_frequency(rope, pair, pairs) / (2 * M_PI);
    double kept = clamp_to_unit((turns - rope->few_turns) / (rope->many_turns - rope->few_turns));
    return 1 / ((1 - kept) / rope->factor + kept);
}

static double usual_magnitude(const ingot_rope_settings *rope) {
    return rope->scaling == INGOT_ROPE_YARN ? 1 + 0.1 * log(fmax(rope->factor, 1)) : 1;
}

double ingot_rope_magnitude(const ingot_rope_settings *rope) {
    return rope->magnitude != 0 ? rope->magnitude : usual_magnitude(rope);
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
    double given = 0;
    INGOT_TRY(ingot_optional_number(json, key, &given));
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
    rope->is_smooth = !ingot_json_flag(ingot_json_get(object, "truncate"), true);
    return ingot_json_get(object, "mscale_all_dim")
               ? ingot_fail(INGOT_UNSUPPORTED, "YaRN with mscale_all_dim is not supported")
               : INGOT_OK;
}

/* Phi-3 gives its original context beside the scaling, and that one counts. */
static ingot_status read_long(const ingot_folder_config *config, const ingot_json *object,
                              ingot_rope_settings *rope) {
    const char *key = "original_max_position_embeddings";
    const double context = rope->original_context;
    INGOT_TRY(read_optional(ingot_json_get(object, key), key, &rope->original_context));
    INGOT_TRY(read_optional(ingot_setting(config, key), key, &rope->original_context));
    double factor = context / rope->original_context;
    INGOT_TRY(read_optional(ingot_json_get(object, "factor"), "factor", &factor));
    double magnitude = sqrt(1 + log(fmax(factor, 1)) / log(rope->original_context));
    key = "attention_factor";
    INGOT_TRY(ingot_optional_number(ingot_json_get(object, key), key, &magnitude));
    return take_positive(key, magnitude, &rope->magnitude);
}

static ingot_status read_scaling(const ingot_folder_config *config, const ingot_json *object,
                                 ingot_rope_settings *rope) {
    const char *type = ingot_json_text(ingot_json_get(object, "rope_type"));
    type = type ? type : ingot_json_text(ingot_json_get(object, "type"));
    if (!type || strcmp(type, "default") == 0) {
        return INGOT_OK;
    }
    if (strcmp(type, "longrope") == 0 || strcmp(type, "su") == 0 ||
        ingot_json_get(object, "long_factor")) /* early Phi-3 folders call it "yarn" */ {
        rope->scaling = INGOT_ROPE_LONG;
        return read_long(config, object, rope);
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

static bool is_sliding(const char *layer_type) {
    return strcmp(layer_type, "sliding_attention") == 0;
}

/* Since transformers 5 all of it is in rope_parameters, which may have an object for each type of
 * layer. Before, the base stood by itself, and only layers without a window were scaled. */
static const ingot_json *parameters_of(const ingot_folder_config *config, const char *layer_type) {
    const ingot_json *all = ingot_setting(config, "rope_parameters");
    const ingot_json *own = ingot_json_get(all, layer_type);
    return own || is_sliding(layer_type) ? own : all;
}

const ingot_json *ingot_rope_scaling_json(const ingot_folder_config *config,
                                          const char *layer_type) {
    const ingot_json *older = is_sliding(layer_type) ? NULL : ingot_setting(config, "rope_scaling");
    return older ? older : parameters_of(config, layer_type);
}

ingot_status ingot_rope_from_json(const ingot_folder_config *config, const char *layer_type,
                                  int64_t context, ingot_rope_settings *rope) {
    const ingot_json *own = parameters_of(config, layer_type);
    const char *base_key = is_sliding(layer_type) ? "rope_local_base_freq" : "rope_theta";
    *rope = usual;
    rope->original_context = (double)context;
    INGOT_TRY(read_optional(ingot_setting(config, base_key), base_key, &rope->base));
    INGOT_TRY(read_optional(ingot_json_get(own, "rope_theta"), "rope_theta", &rope->base));
    return read_scaling(config, ingot_rope_scaling_json(config, layer_type), rope);
}

typedef struct gguf_field {
    const char *key;
    size_t offset;
    unsigned scalings; /* a bit for each that has it */
} gguf_field;

#define MEMBER(name) offsetof(ingot_rope_settings, name)
#define FOR(scaling) (1U << INGOT_ROPE_##scaling)

static const gguf_field gguf_fields[] = {
    {"rope.freq_base", MEMBER(base), ~0U},
    {"rope.scale_linear", MEMBER(factor), FOR(LINEAR) | FOR(YARN)},
    {"rope.scaling.factor", MEMBER(factor), FOR(LINEAR) | FOR(YARN)},
    {"rope.scaling.original_context_length", MEMBER(original_context), FOR(YARN) | FOR(LONG)},
    {"rope.scaling.yarn_beta_slow", MEMBER(few_turns), FOR(YARN)},
    {"rope.scaling.yarn_beta_fast", MEMBER(many_turns), FOR(YARN)},
};

static const char magnitude_key[] = "rope.scaling.attn_factor"; /* multiplies the usual one */
static const char yarn_magnitude_key[] = "rope.scaling.yarn_attn_factor";

/* Ours alone, for a model that differs in this from its architecture. */
static const char smooth_key[] = "rope.scaling.yarn_is_smooth";

static ingot_status read_gguf_fields(const ingot_gguf *file, const ingot_architecture *architecture,
                                     ingot_rope_settings *rope) {
    for (const gguf_field *row = gguf_fields; row < gguf_fields + INGOT_COUNT(gguf_fields); row++) {
        ingot_gguf_key key = ingot_key_of(architecture, row->key);
        double *member = (double *)((char *)rope + row->offset);
        double given;
        if (!ingot_gguf_find(file, key.text) || !(row->scalings >> rope->scaling & 1)) {
            continue;
        }
        INGOT_TRY(ingot_gguf_get_real(file, key.text, &given));
        bool is_unset =
            given == 0 && (member == &rope->factor || member == &rope->original_context);
        INGOT_TRY(is_unset ? INGOT_OK : take_positive(key.text, given, member));
    }
    return INGOT_OK;
}

/* llama.cpp never reads YaRN's own key. Its converter puts either of two settings there:
 * attention_factor, which is the magnitude, or attn_factor, which transformers ignores and which
 * models use to lower it. So only a value above 1 is taken. */
static ingot_status read_gguf_magnitude(const ingot_gguf *file,
                                        const ingot_architecture *architecture,
                                        ingot_rope_settings *rope) {
    double own = 0;
    double factor = 1;
    INGOT_TRY(ingot_optional_real(file, architecture, yarn_magnitude_key, &own));
    INGOT_TRY(ingot_optional_real(file, architecture, magnitude_key, &factor));
    if (rope->scaling == INGOT_ROPE_YARN && own > 1) {
        INGOT_TRY(take_positive(yarn_magnitude_key, own, &rope->magnitude));
    }
    return factor == 1 ? INGOT_OK
                       : take_positive(magnitude_key, factor * ingot_rope_magnitude(rope),
                                       &rope->magnitude);
}

ingot_status ingot_rope_from_gguf(const ingot_gguf *file, const ingot_architecture *architecture,
                                  int64_t context, ingot_rope_settings *rope) {
    ingot_gguf_key type_key = ingot_key_of(architecture, "rope.scaling.type");
    ingot_string type = ingot_string_of("linear");
    if (ingot_gguf_find(file, type_key.text)) {
        INGOT_TRY(ingot_gguf_get_string(file, type_key.text, &type));
    }
    if (ingot_gguf_tensor(file, INGOT_ROPE_LONG_DIVISORS)) {
        type = ingot_string_of("longrope");
    }
    *rope = usual;
    rope->original_context = (double)context;
    if (ingot_string_is(type, "yarn")) {
        ingot_gguf_key key = ingot_key_of(architecture, smooth_key);
        rope->scaling = INGOT_ROPE_YARN;
        rope->is_smooth = architecture->has_smooth_yarn;
        if (ingot_gguf_find(file, key.text)) {
            INGOT_TRY(ingot_gguf_get_bool(file, key.text, &rope->is_smooth));
        }
    } else if (ingot_string_is(type, "longrope")) {
        rope->scaling = INGOT_ROPE_LONG;
    } else if (!ingot_string_is(type, "linear") && !ingot_string_is(type, "none")) {
        return ingot_fail(INGOT_UNSUPPORTED, "the RoPE scaling '%.*s' is not supported",
                          INGOT_STRING_ARGS(type));
    }
    INGOT_TRY(read_gguf_fields(file, architecture, rope));
    rope->factor = ingot_string_is(type, "none") ? 1 : rope->factor;
    return read_gguf_magnitude(file, architecture, rope);
}

static ingot_status write_real(const ingot_architecture *architecture, ingot_gguf_writer *writer,
                               const char *suffix, double value) {
    return ingot_gguf_set_f32(writer, ingot_key_of(architecture, suffix).text, (float)value);
}

ingot_status ingot_rope_write(const ingot_rope_settings *rope,
                              const ingot_architecture *architecture, ingot_gguf_writer *writer) {
    bool is_yarn = rope->scaling == INGOT_ROPE_YARN;
    INGOT_TRY(write_real(architecture, writer, "rope.freq_base", rope->base));
    if (is_yarn || rope->scaling == INGOT_ROPE_LONG) {
        INGOT_TRY(ingot_gguf_set_u32(
            writer, ingot_key_of(architecture, "rope.scaling.original_context_length").text,
            (uint32_t)fmin(rope->original_context, UINT32_MAX)));
    }
    if (rope->magnitude != 0) {
        INGOT_TRY(write_real(architecture, writer, magnitude_key,
                             rope->magnitude / usual_magnitude(rope)));
    }
    if (!is_yarn && (rope->scaling != INGOT_ROPE_LINEAR || rope->factor == 1)) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gguf_set_string(writer, ingot_key_of(architecture, "rope.scaling.type").text,
                                    ingot_string_of(is_yarn ? "yarn" : "linear")));
    INGOT_TRY(write_real(architecture, writer, "rope.scaling.factor", rope->factor));
    if (!is_yarn) {
        return INGOT_OK;
    }
    if (rope->is_smooth != architecture->has_smooth_yarn) {
        INGOT_TRY(ingot_gguf_set_bool(writer, ingot_key_of(architecture, smooth_key).text,
                                      rope->is_smooth));
    }
    INGOT_TRY(write_real(architecture, writer, "rope.scaling.yarn_beta_slow", rope->few_turns));
    return write_real(architecture, writer, "rope.scaling.yarn_beta_fast", rope->many_turns);
}
