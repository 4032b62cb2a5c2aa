/* A Hugging Face folder: config.json, and safetensors under transformers' names. */
#include "llm/checkpoint.h"
#include "llm/expert_stacks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* One part of a tensor's name, in each naming. */
typedef const char *renaming[INGOT_NAMING_COUNT];

static const renaming layer_prefix = {"model.layers.", "blk."};

static const renaming model_names[] = {
    {"model.embed_tokens.", "token_embd."},
    {"model.norm.", "output_norm."},
    {"lm_head.", "output."},
    {0},
};

static const renaming layer_names[] = {
    {".input_layernorm.", ".attn_norm."},
    {".self_attn.q_proj.", ".attn_q."},
    {".self_attn.k_proj.", ".attn_k."},
    {".self_attn.v_proj.", ".attn_v."},
    {".self_attn.o_proj.", ".attn_output."},
    {".post_attention_layernorm.", ".ffn_norm."},
    {".mlp.gate_proj.", ".ffn_gate."},
    {".mlp.up_proj.", ".ffn_up."},
    {".mlp.down_proj.", ".ffn_down."},
    {".self_attn.q_norm.", ".attn_q_norm."},
    {".self_attn.k_norm.", ".attn_k_norm."},
    {".mlp.gate.", ".ffn_gate_inp."},
    {0},
};

/* A name that no row knows stays, and is reported as a tensor that the architecture lacks. */
static ingot_weight_name translate(const char *name, ingot_naming from, ingot_naming to) {
    ingot_weight_name result;
    bool in_layer = ingot_string_starts_with(ingot_string_of(name), layer_prefix[from]);
    const char *number = in_layer ? name + strlen(layer_prefix[from]) : name;
    int digits = in_layer ? (int)strspn(number, "0123456789") : 0;
    const char *rest = number + digits;
    for (const renaming *row = in_layer ? layer_names : model_names; (*row)[from]; row++) {
        if (ingot_string_starts_with(ingot_string_of(rest), (*row)[from])) {
            snprintf(result.text, sizeof result.text, "%s%.*s%s%s",
                     in_layer ? layer_prefix[to] : "", digits, number, (*row)[to],
                     rest + strlen((*row)[from]));
            return result;
        }
    }
    snprintf(result.text, sizeof result.text, "%s", name);
    return result;
}

ingot_weight_name ingot_checkpoint_stored_name(const ingot_checkpoint *checkpoint,
                                               const char *name) {
    return translate(name, INGOT_NAMING_GGUF,
                     checkpoint->gguf ? INGOT_NAMING_GGUF : INGOT_NAMING_TRANSFORMERS);
}

/* Leaves out those that are `taken`. */
static ingot_status rename_tensors(ingot_checkpoint *checkpoint, bool tied, const bool *taken) {
    const ingot_tensor_table *stored = &checkpoint->safetensors->tensors;
    if (!tied && !ingot_tensor_table_find(stored, "lm_head.weight")) {
        return ingot_fail(INGOT_BAD_FILE,
                          "tensor 'lm_head.weight' is missing, and config.json does not tie it");
    }
    for (size_t i = 0; i < stored->count; i++) {
        ingot_stored_tensor tensor = stored->items[i];
        ingot_string name = ingot_string_of(tensor.name);
        if (taken[i] || ingot_string_ends_with(name, ".rotary_emb.inv_freq") ||
            (tied && ingot_string_is(name, "lm_head.weight"))) {
            continue; /* copies of what is known already */
        }
        ingot_weight_name renamed =
            translate(tensor.name, INGOT_NAMING_TRANSFORMERS, INGOT_NAMING_GGUF);
        tensor.name = ingot_arena_text(&checkpoint->arena, renamed.text, strlen(renamed.text));
        INGOT_TRY(tensor.name ? ingot_tensor_table_add(&checkpoint->tensors, &tensor)
                              : ingot_fail_memory());
    }
    return INGOT_OK;
}

static ingot_status add_tensors(ingot_checkpoint *checkpoint, bool tied) {
    bool *taken = ingot_arena_alloc(&checkpoint->arena, checkpoint->safetensors->tensors.count,
                                    sizeof *taken);
    if (!taken) {
        return ingot_fail_memory();
    }
    if (checkpoint->architecture->has_experts) {
        INGOT_TRY(ingot_expert_stacks_add(checkpoint, taken));
    }
    return rename_tensors(checkpoint, tied, taken);
}

static ingot_status read_positive(const ingot_json *rope, const char *key, double *value) {
    if (!ingot_json_number(ingot_json_get(rope, key), value) || *value <= 0) {
        return ingot_fail(INGOT_BAD_FILE, "the RoPE scaling needs a positive %s", key);
    }
    return INGOT_OK;
}

/* Llama 3 slows the pairs that turn less than `low` times in the original context by `factor`,
 * leaves those that turn more than `high` times, and blends in between. */
static ingot_status add_llama3_divisors(ingot_checkpoint *checkpoint, const ingot_json *rope) {
    double factor;
    double low;
    double high;
    double context;
    INGOT_TRY(read_positive(rope, "factor", &factor));
    INGOT_TRY(read_positive(rope, "low_freq_factor", &low));
    INGOT_TRY(read_positive(rope, "high_freq_factor", &high));
    INGOT_TRY(read_positive(rope, "original_max_position_embeddings", &context));
    size_t pairs = (size_t)checkpoint->hyper.rotary_size / 2;
    float *divisors = ingot_arena_alloc(&checkpoint->arena, pairs, sizeof *divisors);
    if (!divisors) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < pairs; i++) {
        double turns = context * ingot_rope_frequency(&checkpoint->hyper, i) / (2 * M_PI);
        double blend = fmin(fmax((turns - low) / (high - low), 0), 1);
        divisors[i] = (float)(1 / ((1 - blend) / factor + blend));
    }
    ingot_stored_tensor tensor = {
        .name = INGOT_ROPE_DIVISORS,
        .type_name = "F32",
        .supported = true,
        .type = INGOT_TYPE_F32,
        .rank = 1,
        .shape = {pairs},
        .data = divisors,
    };
    INGOT_TRY(ingot_stored_tensor_measure(&tensor, 1, sizeof *divisors));
    return ingot_tensor_table_add(&checkpoint->tensors, &tensor);
}

static ingot_status read_rope_scaling(ingot_checkpoint *checkpoint, const ingot_json *config) {
    const ingot_json *rope = ingot_json_get(config, "rope_scaling");
    rope = rope ? rope : ingot_json_get(config, "rope_parameters");
    const char *type = ingot_json_text(ingot_json_get(rope, "rope_type"));
    type = type ? type : ingot_json_text(ingot_json_get(rope, "type"));
    if (!type || strcmp(type, "default") == 0) {
        return INGOT_OK;
    }
    if (strcmp(type, "linear") == 0) {
        return read_positive(rope, "factor", &checkpoint->hyper.rope_stretch);
    }
    if (strcmp(type, "llama3") == 0) {
        return add_llama3_divisors(checkpoint, rope);
    }
    return ingot_fail(INGOT_UNSUPPORTED, "the RoPE scaling '%.200s' is not supported", type);
}

static ingot_status refuse_sliding_windows(const ingot_json *config) {
    if (ingot_json_flag(ingot_json_get(config, "use_sliding_window"), false)) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "use_sliding_window: sliding windows are not supported");
    }
    const ingot_json *layers = ingot_json_get(config, "layer_types");
    for (size_t i = 0; ingot_json_is(layers, INGOT_JSON_ARRAY) && i < layers->count; i++) {
        const char *type = ingot_json_text(&layers->items[i]);
        if (type && strcmp(type, "full_attention") != 0) {
            return ingot_fail(INGOT_UNSUPPORTED, "layer_types: '%.200s' is not supported", type);
        }
    }
    return INGOT_OK;
}

static ingot_status refuse_mixture_variants(const ingot_json *config) {
    if (!ingot_json_flag(ingot_json_get(config, "norm_topk_prob"), false)) {
        return ingot_fail(INGOT_UNSUPPORTED, "norm_topk_prob: only true is supported");
    }
    const ingot_json *dense_layers = ingot_json_get(config, "mlp_only_layers");
    bool lists_dense_layers =
        ingot_json_is(dense_layers, INGOT_JSON_ARRAY) && dense_layers->count > 0;
    double step;
    bool skips_layers =
        ingot_json_number(ingot_json_get(config, "decoder_sparse_step"), &step) && step != 1;
    if (lists_dense_layers || skips_layers) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "%s: dense layers in a mixture of experts are not supported",
                          lists_dense_layers ? "mlp_only_layers" : "decoder_sparse_step");
    }
    return INGOT_OK;
}

static ingot_status read_config(ingot_checkpoint *checkpoint, const ingot_json *config) {
    const char *model_type = ingot_json_text(ingot_json_get(config, "model_type"));
    const char *activation = ingot_json_text(ingot_json_get(config, "hidden_act"));
    if (!model_type) {
        return ingot_fail(INGOT_BAD_FILE, "model_type is missing");
    }
    INGOT_TRY(ingot_architecture_find(ingot_string_of(model_type), INGOT_NAMING_TRANSFORMERS,
                                      &checkpoint->architecture));
    if (activation && strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0) {
        return ingot_fail(INGOT_UNSUPPORTED, "the activation '%.200s' is not supported",
                          activation);
    }
    if (ingot_json_get(config, "quantization_config")) {
        return ingot_fail(
            INGOT_UNSUPPORTED,
            "quantized safetensors are not supported; use the model in F32, F16 or BF16");
    }
    INGOT_TRY(refuse_sliding_windows(config));
    if (checkpoint->architecture->has_experts) {
        INGOT_TRY(refuse_mixture_variants(config));
    }
    INGOT_TRY(
        ingot_hyperparameters_from_json(config, checkpoint->architecture, &checkpoint->hyper));
    return read_rope_scaling(checkpoint, config);
}

ingot_status ingot_checkpoint_read_folder(ingot_checkpoint *checkpoint) {
    const char *path = ingot_arena_format(&checkpoint->arena, "%s/config.json", checkpoint->path);
    const ingot_json *config;
    INGOT_TRY(path ? ingot_json_read_file(&checkpoint->arena, path, &config) : ingot_fail_memory());
    INGOT_TRY_WITHIN(read_config(checkpoint, config), "%s", path);
    INGOT_TRY(ingot_safetensors_open(checkpoint->path, &checkpoint->safetensors));
    bool tied = ingot_json_flag(ingot_json_get(config, "tie_word_embeddings"), false);
    INGOT_TRY_WITHIN(add_tensors(checkpoint, tied), "%s", checkpoint->path);
    return INGOT_OK;
}
