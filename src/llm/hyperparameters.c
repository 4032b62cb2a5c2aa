#include "llm/hyperparameters.h"

#include <math.h>
#include <stdio.h>

typedef struct field {
    const char *gguf_key; /* after "<architecture>." */
    const char *json_key; /* or NULL */
    size_t offset;
    bool is_real;
    bool is_optional; /* complete() has its default */
    bool is_for_experts;
    const char *json_alias; /* what transformers 5 saves it as, or NULL */
} field;

#define MEMBER(name) .offset = offsetof(ingot_hyperparameters, name)

static const field fields[] = {
    {"block_count", "num_hidden_layers", MEMBER(layers)},
    {"context_length", "max_position_embeddings", MEMBER(context)},
    {"embedding_length", "hidden_size", MEMBER(width)},
    {"feed_forward_length", "intermediate_size", MEMBER(ffn_width)},
    {"attention.head_count", "num_attention_heads", MEMBER(heads)},
    {"attention.head_count_kv", "num_key_value_heads", MEMBER(kv_heads), .is_optional = true},
    {"attention.key_length", "head_dim", MEMBER(head_size), .is_optional = true},
    {"attention.value_length", NULL, MEMBER(head_size), .is_optional = true},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps", MEMBER(norm_epsilon), .is_real = true},
    {"rope.dimension_count", NULL, MEMBER(rotary_size), .is_optional = true},
    {"rope.freq_base", "rope_theta", MEMBER(rope_base), .is_real = true, .is_optional = true},
    {"expert_count", "num_experts", MEMBER(experts), .is_for_experts = true,
     .json_alias = "num_local_experts"},
    {"expert_used_count", "num_experts_per_tok", MEMBER(experts_used), .is_for_experts = true},
    {"expert_feed_forward_length", "moe_intermediate_size", MEMBER(expert_width),
     .is_for_experts = true, .is_optional = true},
    {"vocab_size", "vocab_size", MEMBER(vocabulary), .is_optional = true},
};

static bool applies(const field *row, const ingot_architecture *architecture) {
    return !row->is_for_experts || architecture->has_experts;
}

typedef struct gguf_key {
    char text[128];
} gguf_key;

static gguf_key key_of(const ingot_architecture *architecture, const char *suffix) {
    gguf_key key;
    snprintf(key.text, sizeof key.text, "%s.%s", architecture->name, suffix);
    return key;
}

static ingot_status set_field(const field *row, const char *key, double value,
                              ingot_hyperparameters *hyper) {
    void *member = (char *)hyper + row->offset;
    if (row->is_real && value > 0 && isfinite((float)value)) {
        *(double *)member = (float)value; /* GGUF's precision, so that both sources agree */
    } else if (!row->is_real && value >= 1 && value <= INGOT_MAX_MODEL_SIZE &&
               value == floor(value)) {
        *(int64_t *)member = (int64_t)value;
    } else {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a positive %s, found %.17g", key,
                          row->is_real ? "number" : "whole number of at most 2^24", value);
    }
    return INGOT_OK;
}

static ingot_status complete(ingot_hyperparameters *h) {
    h->kv_heads = h->kv_heads ? h->kv_heads : h->heads;
    h->head_size = h->head_size ? h->head_size : h->width / h->heads;
    h->rotary_size = h->rotary_size ? h->rotary_size : h->head_size;
    h->rope_base = h->rope_base != 0 ? h->rope_base : 10000;
    if (h->experts_used > h->experts) {
        return ingot_fail(INGOT_BAD_FILE, "a token cannot use %zu of %zu experts",
                          (size_t)h->experts_used, (size_t)h->experts);
    }
    if (h->experts_used > INGOT_MAX_EXPERTS_USED) {
        return ingot_fail(INGOT_LIMIT, "a token uses %zu experts, and the limit is %d",
                          (size_t)h->experts_used, INGOT_MAX_EXPERTS_USED);
    }
    if (h->experts_used > 0 && h->expert_width == 0) {
        h->expert_width = h->ffn_width / h->experts_used;
    }
    if (h->heads % h->kv_heads != 0) {
        return ingot_fail(INGOT_BAD_FILE, "%zu heads are no multiple of %zu KV heads",
                          (size_t)h->heads, (size_t)h->kv_heads);
    }
    if (h->rotary_size == 0 || h->rotary_size % 2 != 0 || h->rotary_size > h->head_size) {
        return ingot_fail(INGOT_BAD_FILE, "RoPE cannot turn %zu elements of a head of %zu",
                          (size_t)h->rotary_size, (size_t)h->head_size);
    }
    if (!(h->rope_stretch > 0) || !isfinite(h->rope_stretch)) {
        return ingot_fail(INGOT_BAD_FILE, "the RoPE scaling factor is %g", h->rope_stretch);
    }
    return INGOT_OK;
}

static ingot_status read_gguf_stretch(const ingot_gguf *file,
                                      const ingot_architecture *architecture, double *stretch) {
    gguf_key type_key = key_of(architecture, "rope.scaling.type");
    ingot_string type = ingot_string_of("linear");
    if (ingot_gguf_find(file, type_key.text)) {
        INGOT_TRY(ingot_gguf_get_string(file, type_key.text, &type));
    }
    *stretch = 1;
    if (ingot_string_is(type, "none")) {
        return INGOT_OK;
    }
    if (!ingot_string_is(type, "linear")) {
        return ingot_fail(INGOT_UNSUPPORTED, "the RoPE scaling '%.*s' is not supported",
                          INGOT_STRING_ARGS(type));
    }
    gguf_key keys[] = {key_of(architecture, "rope.scale_linear"),
                       key_of(architecture, "rope.scaling.factor")};
    for (size_t i = 0; i < INGOT_COUNT(keys); i++) {
        if (ingot_gguf_find(file, keys[i].text)) {
            INGOT_TRY(ingot_gguf_get_real(file, keys[i].text, stretch));
        }
    }
    *stretch = *stretch == 0 ? 1 : *stretch; /* as some converters spell "none" */
    return INGOT_OK;
}

static ingot_status refuse_gguf_variants(const ingot_gguf *file,
                                         const ingot_architecture *architecture, int64_t context) {
    gguf_key window_key = key_of(architecture, "attention.sliding_window");
    int64_t window = 0;
    if (ingot_gguf_find(file, window_key.text)) {
        INGOT_TRY(ingot_gguf_get_integer(file, window_key.text, &window));
    }
    if (window > 0 && window < context) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: sliding windows are not supported",
                          window_key.text);
    }
    gguf_key norm_key = key_of(architecture, "expert_weights_norm");
    bool normalizes = true;
    if (architecture->has_experts && ingot_gguf_find(file, norm_key.text)) {
        INGOT_TRY(ingot_gguf_get_bool(file, norm_key.text, &normalizes));
    }
    if (!normalizes) {
        return ingot_fail(INGOT_UNSUPPORTED, "%s: only true is supported", norm_key.text);
    }
    return INGOT_OK;
}

ingot_status ingot_hyperparameters_from_gguf(const ingot_gguf *file,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper) {
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        gguf_key key = key_of(architecture, row->gguf_key);
        double value;
        if (applies(row, architecture) && (!row->is_optional || ingot_gguf_find(file, key.text))) {
            INGOT_TRY(ingot_gguf_get_real(file, key.text, &value));
            INGOT_TRY(set_field(row, key.text, value, hyper));
        }
    }
    const ingot_stored_tensor *embedding = ingot_gguf_tensor(file, "token_embd.weight");
    if (hyper->vocabulary == 0 && embedding && embedding->rank == 2) {
        hyper->vocabulary = (int64_t)embedding->shape[0];
    }
    INGOT_TRY(refuse_gguf_variants(file, architecture, hyper->context));
    INGOT_TRY(read_gguf_stretch(file, architecture, &hyper->rope_stretch));
    return complete(hyper);
}

ingot_status ingot_hyperparameters_from_json(const ingot_json *config,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper) {
    const ingot_json *rope = ingot_json_get(config, "rope_parameters"); /* since transformers 5 */
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        if (!row->json_key || !applies(row, architecture)) {
            continue;
        }
        const ingot_json *json = ingot_json_get(rope, row->json_key);
        json = json ? json : ingot_json_get(config, row->json_key);
        if (!json && row->json_alias) {
            json = ingot_json_get(config, row->json_alias);
        }
        double value;
        if (ingot_json_number(json, &value)) {
            INGOT_TRY(set_field(row, row->json_key, value, hyper));
        } else if (json || !row->is_optional) {
            return ingot_fail(INGOT_BAD_FILE, "%s is %s", row->json_key,
                              json ? "no number" : "missing");
        }
    }
    hyper->rope_stretch = 1;
    return complete(hyper);
}

ingot_status ingot_hyperparameters_write(const ingot_hyperparameters *hyper,
                                         const ingot_architecture *architecture,
                                         ingot_gguf_writer *writer) {
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        if (!applies(row, architecture)) {
            continue;
        }
        gguf_key key = key_of(architecture, row->gguf_key);
        const void *member = (const char *)hyper + row->offset;
        INGOT_TRY(row->is_real
                      ? ingot_gguf_set_f32(writer, key.text, (float)*(const double *)member)
                      : ingot_gguf_set_u32(writer, key.text, (uint32_t) * (const int64_t *)member));
    }
    if (hyper->rope_stretch == 1) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_gguf_set_string(writer, key_of(architecture, "rope.scaling.type").text,
                                    ingot_string_of("linear")));
    return ingot_gguf_set_f32(writer, key_of(architecture, "rope.scaling.factor").text,
                              (float)hyper->rope_stretch);
}

double ingot_rope_frequency(const ingot_hyperparameters *hyper, size_t pair) {
    return pow(hyper->rope_base, -2.0 * (double)pair / (double)hyper->rotary_size);
}
