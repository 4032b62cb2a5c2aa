#include "llm/hyperparameters.h"

#include "llm/layer_pattern.h"
#include "llm/window.h"

#include <math.h>

/* What an architecture must have for a field to apply. */
typedef enum trait {
    ALWAYS,
    RMS_NORM,
    LAYER_NORM,
    ROPE,
    LEARNED_POSITIONS,
    DENSE_ROPE,
    EXPERTS,
    SHARED_EXPERT,
    DELTA_NET,
} trait;

typedef struct field {
    const char *gguf_key; /* after "<architecture>." */
    const char *json_key; /* either may be NULL */
    size_t offset;
    trait needs;
    bool is_real;
    bool is_optional;       /* complete() has its default */
    const char *json_alias; /* what other models or versions call it, or NULL */
} field;

#define MEMBER(name) .offset = offsetof(ingot_hyperparameters, name)

static const field fields[] = {
    {"block_count", "num_hidden_layers", MEMBER(layers), .json_alias = "n_layer"},
    {"context_length", "max_position_embeddings", MEMBER(context), .json_alias = "n_positions"},
    {"embedding_length", "hidden_size", MEMBER(width), .json_alias = "n_embd"},
    {"feed_forward_length", "intermediate_size", MEMBER(ffn_width), .needs = DENSE_ROPE},
    {"feed_forward_length", "intermediate_size", MEMBER(ffn_width), EXPERTS, .is_optional = true},
    {"feed_forward_length", "n_inner", MEMBER(ffn_width), LEARNED_POSITIONS, .is_optional = true},
    {"attention.head_count", "num_attention_heads", MEMBER(heads), .json_alias = "n_head"},
    {"attention.head_count_kv", "num_key_value_heads", MEMBER(kv_heads), .is_optional = true},
    {"attention.key_length", "head_dim", MEMBER(head_size), .is_optional = true},
    {"attention.value_length", NULL, MEMBER(head_size), .is_optional = true},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps", MEMBER(norm_epsilon), RMS_NORM,
     .is_real = true},
    {"attention.layer_norm_epsilon", "layer_norm_epsilon", MEMBER(norm_epsilon), LAYER_NORM,
     .is_real = true},
    {"attention.scale", NULL, MEMBER(attention_scale), .is_real = true, .is_optional = true},
    {"rope.dimension_count", NULL, MEMBER(rotary_size), ROPE, .is_optional = true},
    {"expert_count", "num_experts", MEMBER(experts), EXPERTS, .json_alias = "num_local_experts"},
    {"expert_used_count", "num_experts_per_tok", MEMBER(experts_used), .needs = EXPERTS},
    {"expert_feed_forward_length", "moe_intermediate_size", MEMBER(expert_width), EXPERTS,
     .is_optional = true, .json_alias = "intermediate_size"},
    {"expert_shared_feed_forward_length", "shared_expert_intermediate_size", MEMBER(shared_width),
     SHARED_EXPERT, .is_optional = true},
    {"ssm.conv_kernel", "linear_conv_kernel_dim", MEMBER(delta.taps), .needs = DELTA_NET},
    {"ssm.group_count", "linear_num_key_heads", MEMBER(delta.key_heads), .needs = DELTA_NET},
    {"ssm.state_size", "linear_key_head_dim", MEMBER(delta.key_size), .needs = DELTA_NET},
    {"ssm.time_step_rank", "linear_num_value_heads", MEMBER(delta.heads), .needs = DELTA_NET},
    {"ssm.inner_size", NULL, MEMBER(delta.width), .needs = DELTA_NET},
    {NULL, "linear_value_head_dim", MEMBER(delta.value_size), .needs = DELTA_NET},
    {"full_attention_interval", "full_attention_interval", MEMBER(delta.pattern), DELTA_NET,
     .is_optional = true},
    {"vocab_size", "vocab_size", MEMBER(vocabulary), .is_optional = true},
};

static bool applies(const field *row, const ingot_architecture *architecture) {
    const bool traits[] = {
        [ALWAYS] = true,
        [RMS_NORM] = !architecture->has_layer_norm,
        [LAYER_NORM] = architecture->has_layer_norm,
        [ROPE] = !architecture->learns_positions,
        [LEARNED_POSITIONS] = architecture->learns_positions,
        [DENSE_ROPE] = !architecture->learns_positions && !architecture->has_experts,
        [EXPERTS] = architecture->has_experts,
        [SHARED_EXPERT] = architecture->has_shared_expert,
        [DELTA_NET] = architecture->has_delta_net,
    };
    return traits[row->needs];
}

bool ingot_layer_is_recurrent(const ingot_hyperparameters *hyper, int64_t layer) {
    return hyper->delta.heads > 0 && !ingot_is_full_layer(hyper->delta.pattern, layer);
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

enum {
    USUAL_DELTA_PATTERN = 4
};

/* A folder gives the size of a value head, and GGUF that of all. */
static ingot_status complete_delta(ingot_hyperparameters *h) {
    ingot_delta_sizes *d = &h->delta;
    d->width = d->width ? d->width : d->heads * d->value_size;
    d->value_size = d->width / d->heads;
    d->pattern = d->pattern ? d->pattern : h->layers + 1; /* GGUF has no way to say "none" */
    if (d->width % d->heads != 0 || d->heads % d->key_heads != 0 || d->taps < 2) {
        return ingot_fail(INGOT_BAD_FILE,
                          "a delta net cannot have %zu values in %zu heads, %zu key heads and a "
                          "convolution of %zu",
                          (size_t)d->width, (size_t)d->heads, (size_t)d->key_heads,
                          (size_t)d->taps);
    }
    return INGOT_OK;
}

static ingot_status complete(ingot_hyperparameters *h) {
    INGOT_TRY(h->delta.heads > 0 ? complete_delta(h) : INGOT_OK);
    h->kv_heads = h->kv_heads ? h->kv_heads : h->heads;
    h->head_size = h->head_size ? h->head_size : h->width / h->heads;
    h->rotary_size = h->rotary_size ? h->rotary_size : h->head_size;
    h->ffn_width = h->ffn_width ? h->ffn_width : 4 * h->width;
    h->shared_width = h->shared_width ? h->shared_width : h->ffn_width;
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
    if (h->rotary_size == 0 || (h->rope.base != 0 && h->rotary_size % 2 != 0) ||
        h->rotary_size > h->head_size) {
        return ingot_fail(INGOT_BAD_FILE, "RoPE cannot turn %zu elements of a head of %zu",
                          (size_t)h->rotary_size, (size_t)h->head_size);
    }
    return INGOT_OK;
}

static ingot_status require_true(const ingot_gguf *file, const ingot_architecture *architecture,
                                 const char *suffix) {
    ingot_gguf_key key = ingot_key_of(architecture, suffix);
    bool value = true;
    if (ingot_gguf_find(file, key.text)) {
        INGOT_TRY(ingot_gguf_get_bool(file, key.text, &value));
    }
    return value ? INGOT_OK : ingot_fail(INGOT_UNSUPPORTED, "%s: only true is supported", key.text);
}

static ingot_status require_at_most(const ingot_gguf *file, const ingot_architecture *architecture,
                                    const char *suffix, double most, const char *feature) {
    double value = 0;
    INGOT_TRY(ingot_optional_real(file, architecture, suffix, &value));
    return fabs(value) <= most
               ? INGOT_OK
               : ingot_fail(INGOT_UNSUPPORTED, "%s: %s are not supported in %s",
                            ingot_key_of(architecture, suffix).text, feature, architecture->name);
}

/* A model that llama.cpp itself has saved has every key, with a cap of 30 where none is applied. */
static ingot_status refuse_gguf_variants(const ingot_gguf *file,
                                         const ingot_architecture *architecture) {
    INGOT_TRY(require_true(file, architecture, "attention.causal"));
    if (architecture == &ingot_gemma3) {
        INGOT_TRY(require_at_most(file, architecture, "final_logit_softcapping", 0,
                                  "soft-capped logits"));
    }
    if (!architecture->has_experts) {
        return require_at_most(file, architecture, "expert_count", 0, "experts");
    }
    INGOT_TRY(require_at_most(file, architecture, "expert_group_count", 1, "groups of experts"));
    return require_true(file, architecture, "expert_weights_norm");
}

/* A size may be listed for each layer. */
static ingot_status read_gguf_field(const ingot_gguf *file, const char *key, double *value) {
    const ingot_gguf_entry *list = ingot_gguf_find(file, key);
    if (!list || !list->is_array || list->count == 0) {
        return ingot_gguf_get_real(file, key, value);
    }
    INGOT_TRY(ingot_gguf_get_reals(file, key, &list));
    *value = ingot_gguf_real_at(list, 0);
    for (size_t layer = 1; layer < list->count; layer++) {
        if (ingot_gguf_real_at(list, layer) != *value) {
            return ingot_fail(INGOT_UNSUPPORTED,
                              "%s: layer %zu differs from the first, which is not supported", key,
                              layer);
        }
    }
    return INGOT_OK;
}

/* block_count includes the layers that draft tokens. */
static ingot_status read_layer_kinds(const ingot_gguf *file, const ingot_architecture *architecture,
                                     ingot_hyperparameters *hyper) {
    ingot_gguf_key key = ingot_key_of(architecture, "nextn_predict_layers");
    if (ingot_gguf_find(file, key.text)) {
        INGOT_TRY(ingot_gguf_get_integer(file, key.text, &hyper->draft_layers));
    }
    if (hyper->draft_layers < 0 || hyper->draft_layers >= hyper->layers) {
        return ingot_fail(INGOT_BAD_FILE, "%s leaves the model no layer", key.text);
    }
    hyper->layers -= hyper->draft_layers;
    key = ingot_key_of(architecture, "attention.recurrent_layers");
    return architecture->has_delta_net
               ? ingot_pattern_from_gguf(file, key.text, hyper->layers, &hyper->delta.pattern)
               : INGOT_OK;
}

ingot_status ingot_hyperparameters_from_gguf(const ingot_gguf *file,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper) {
    hyper->delta.pattern = USUAL_DELTA_PATTERN;
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        if (!row->gguf_key || !applies(row, architecture)) {
            continue;
        }
        ingot_gguf_key key = ingot_key_of(architecture, row->gguf_key);
        double value = 0; /* which llama.cpp writes for what is not set */
        if (!row->is_optional || ingot_gguf_find(file, key.text)) {
            INGOT_TRY(read_gguf_field(file, key.text, &value));
        }
        if (!row->is_optional || value != 0) {
            INGOT_TRY(set_field(row, key.text, value, hyper));
        }
    }
    INGOT_TRY(read_layer_kinds(file, architecture, hyper));
    INGOT_TRY(refuse_gguf_variants(file, architecture));
    if (!architecture->learns_positions) {
        INGOT_TRY(ingot_rope_from_gguf(file, architecture, hyper->context, &hyper->rope));
    }
    INGOT_TRY(ingot_window_from_gguf(file, architecture, hyper));
    /* llama.cpp's converter leaves out Gemma's scale. Only the largest model has another. */
    if (architecture == &ingot_gemma3 && hyper->layers == 62 && hyper->attention_scale == 0) {
        hyper->attention_scale = (float)sqrt((double)hyper->heads / (double)hyper->width);
    }
    return complete(hyper);
}

/* The settings that GGUF has in another form. */
static ingot_status read_derived(const ingot_folder_config *config, ingot_hyperparameters *hyper) {
    const char *key = "query_pre_attn_scalar";
    double scalar = 0;
    if (ingot_setting(config, key)) {
        const field row = {MEMBER(attention_scale), .is_real = true};
        INGOT_TRY(ingot_optional_number(ingot_setting(config, key), key, &scalar));
        INGOT_TRY(set_field(&row, "1 / sqrt(query_pre_attn_scalar)", 1 / sqrt(scalar), hyper));
    }
    key = "partial_rotary_factor";
    const ingot_json *share = ingot_json_get(ingot_setting(config, "rope_parameters"), key);
    share = share ? share : ingot_setting(config, key);
    if (!share) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_optional_number(share, key, &scalar));
    int64_t head_size = hyper->head_size ? hyper->head_size : hyper->width / hyper->heads;
    return set_field(&(field){MEMBER(rotary_size)}, key, floor((double)head_size * scalar), hyper);
}

ingot_status ingot_hyperparameters_from_json(const ingot_folder_config *config,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper) {
    hyper->delta.pattern = USUAL_DELTA_PATTERN;
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        if (!row->json_key || !applies(row, architecture)) {
            continue;
        }
        const ingot_json *json = ingot_setting(config, row->json_key);
        if (!json && row->json_alias) {
            json = ingot_setting(config, row->json_alias);
        }
        double value;
        if (ingot_json_number(json, &value)) {
            INGOT_TRY(set_field(row, row->json_key, value, hyper));
        } else if (json || !row->is_optional) {
            return ingot_fail(INGOT_BAD_FILE, "%s is %s", row->json_key,
                              json ? "no number" : "missing");
        }
    }
    if (hyper->vocabulary == 0) { /* only GGUF may leave it to the embedding */
        return ingot_fail(INGOT_BAD_FILE, "vocab_size is missing");
    }
    INGOT_TRY(read_derived(config, hyper));
    if (architecture->has_delta_net) {
        INGOT_TRY(ingot_pattern_from_json(config, "linear_attention", hyper->layers,
                                          &hyper->delta.pattern));
    }
    if (!architecture->learns_positions) {
        INGOT_TRY(ingot_rope_from_json(config, "full_attention", hyper->context, &hyper->rope));
    }
    INGOT_TRY(ingot_window_from_json(config, architecture, hyper));
    return complete(hyper);
}

ingot_status ingot_hyperparameters_write(const ingot_hyperparameters *hyper,
                                         const ingot_architecture *architecture,
                                         ingot_gguf_writer *writer) {
    for (const field *row = fields; row < fields + INGOT_COUNT(fields); row++) {
        const void *member = (const char *)hyper + row->offset;
        if (!row->gguf_key || !applies(row, architecture) ||
            (row->is_real && *(const double *)member == 0)) {
            continue;
        }
        ingot_gguf_key key = ingot_key_of(architecture, row->gguf_key);
        INGOT_TRY(row->is_real
                      ? ingot_gguf_set_f32(writer, key.text, (float)*(const double *)member)
                      : ingot_gguf_set_u32(writer, key.text, (uint32_t) * (const int64_t *)member));
    }
    INGOT_TRY(hyper->rope.base != 0 ? ingot_rope_write(&hyper->rope, architecture, writer)
                                    : INGOT_OK);
    if (architecture->has_delta_net) { /* llama.cpp needs them, though for text any would do */
        const int32_t sections[] = {11, 11, 10, 0};
        INGOT_TRY(ingot_gguf_set_i32s(writer,
                                      ingot_key_of(architecture, "rope.dimension_sections").text,
                                      sections, INGOT_COUNT(sections)));
    }
    return ingot_window_write(hyper, architecture, writer);
}
