#include "llm/hyperparameters.h"

#include "llm/window.h"

#include <math.h>

typedef struct field {
    const char *gguf_key; /* after "<architecture>." */
    const char *json_key; /* or NULL */
    size_t offset;
    bool is_real;
    bool is_optional; /* complete() has its default */
    bool is_for_experts;
    bool is_for_rope;       /* and RMSNorm */
    bool is_for_positions;  /* that are learned, and LayerNorm */
    const char *json_alias; /* what transformers 5 or GPT-2 call it, or NULL */
} field;

#define MEMBER(name) .offset = offsetof(ingot_hyperparameters, name)

static const field fields[] = {
    {"block_count", "num_hidden_layers", MEMBER(layers), .json_alias = "n_layer"},
    {"context_length", "max_position_embeddings", MEMBER(context), .json_alias = "n_positions"},
    {"embedding_length", "hidden_size", MEMBER(width), .json_alias = "n_embd"},
    {"feed_forward_length", "intermediate_size", MEMBER(ffn_width), .is_for_rope = true},
    {"feed_forward_length", "n_inner", MEMBER(ffn_width), .is_for_positions = true,
     .is_optional = true},
    {"attention.head_count", "num_attention_heads", MEMBER(heads), .json_alias = "n_head"},
    {"attention.head_count_kv", "num_key_value_heads", MEMBER(kv_heads), .is_optional = true},
    {"attention.key_length", "head_dim", MEMBER(head_size), .is_optional = true},
    {"attention.value_length", NULL, MEMBER(head_size), .is_optional = true},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps", MEMBER(norm_epsilon), .is_real = true,
     .is_for_rope = true},
    {"attention.layer_norm_epsilon", "layer_norm_epsilon", MEMBER(norm_epsilon), .is_real = true,
     .is_for_positions = true},
    {"attention.scale", NULL, MEMBER(attention_scale), .is_real = true, .is_optional = true},
    {"rope.dimension_count", NULL, MEMBER(rotary_size), .is_optional = true, .is_for_rope = true},
    {"expert_count", "num_experts", MEMBER(experts), .is_for_experts = true,
     .json_alias = "num_local_experts"},
    {"expert_used_count", "num_experts_per_tok", MEMBER(experts_used), .is_for_experts = true},
    {"expert_feed_forward_length", "moe_intermediate_size", MEMBER(expert_width),
     .is_for_experts = true, .is_optional = true},
    {"vocab_size", "vocab_size", MEMBER(vocabulary), .is_optional = true},
};

static bool applies(const field *row, const ingot_architecture *architecture) {
    return (!row->is_for_experts || architecture->has_experts) &&
           !(architecture->learns_positions ? row->is_for_rope : row->is_for_positions);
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
    h->ffn_width = h->ffn_width ? h->ffn_width : 4 * h->width;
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

static ingot_status refuse_gguf_variants(const ingot_gguf *file,
                                         const ingot_architecture *architecture) {
    double cap = 0;
    INGOT_TRY(ingot_optional_real(file, architecture, "final_logit_softcapping", &cap));
    if (cap != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "final_logit_softcapping is not supported");
    }
    ingot_gguf_key norm_key = ingot_key_of(architecture, "expert_weights_norm");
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
        ingot_gguf_key key = ingot_key_of(architecture, row->gguf_key);
        double value;
        if (applies(row, architecture) && (!row->is_optional || ingot_gguf_find(file, key.text))) {
            INGOT_TRY(ingot_gguf_get_real(file, key.text, &value));
            INGOT_TRY(set_field(row, key.text, value, hyper));
        }
    }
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
    double scalar;
    if (ingot_json_number(ingot_setting(config, "query_pre_attn_scalar"), &scalar)) {
        const field row = {MEMBER(attention_scale), .is_real = true};
        INGOT_TRY(set_field(&row, "1 / sqrt(query_pre_attn_scalar)", 1 / sqrt(scalar), hyper));
    }
    const char *key = "partial_rotary_factor";
    const ingot_json *share = ingot_json_get(ingot_setting(config, "rope_parameters"), key);
    if (!ingot_json_number(share ? share : ingot_setting(config, key), &scalar)) {
        return INGOT_OK;
    }
    int64_t head_size = hyper->head_size ? hyper->head_size : hyper->width / hyper->heads;
    return set_field(&(field){MEMBER(rotary_size)}, key, floor((double)head_size * scalar), hyper);
}

ingot_status ingot_hyperparameters_from_json(const ingot_folder_config *config,
                                             const ingot_architecture *architecture,
                                             ingot_hyperparameters *hyper) {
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
    INGOT_TRY(read_derived(config, hyper));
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
        if (!applies(row, architecture) || (row->is_real && *(const double *)member == 0)) {
            continue;
        }
        ingot_gguf_key key = ingot_key_of(architecture, row->gguf_key);
        INGOT_TRY(row->is_real
                      ? ingot_gguf_set_f32(writer, key.text, (float)*(const double *)member)
                      : ingot_gguf_set_u32(writer, key.text, (uint32_t) * (const int64_t *)member));
    }
    INGOT_TRY(hyper->rope.base != 0 ? ingot_rope_write(&hyper->rope, architecture, writer)
                                    : INGOT_OK);
    return ingot_window_write(hyper, architecture, writer);
}
