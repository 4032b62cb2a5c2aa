/* A Hugging Face folder: config.json, and safetensors under transformers' names. */
#include "llm/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef enum naming {
    TRANSFORMERS,
    GGUF,
    NAMING_COUNT
} naming;

/* One part of a tensor's name, in each naming. */
typedef const char *renaming[NAMING_COUNT];

static const renaming layer_prefix = {"model.layers.", "blk."};

static const renaming model_names[] = {
    {"model.embed_tokens.", "token_embd."},
    {"model.norm.", "output_norm."},
    {"lm_head.", "output."},
    {0},
};

static const renaming layer_names[] = {
    {".input_layernorm.", ".attn_norm."},    {".self_attn.q_proj.", ".attn_q."},
    {".self_attn.k_proj.", ".attn_k."},      {".self_attn.v_proj.", ".attn_v."},
    {".self_attn.o_proj.", ".attn_output."}, {".post_attention_layernorm.", ".ffn_norm."},
    {".mlp.gate_proj.", ".ffn_gate."},       {".mlp.up_proj.", ".ffn_up."},
    {".mlp.down_proj.", ".ffn_down."},       {0},
};

/* A name that no row knows stays, and is reported as a tensor that the architecture lacks. */
static ingot_weight_name translate(const char *name, naming from, naming to) {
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
    return translate(name, GGUF, checkpoint->gguf ? GGUF : TRANSFORMERS);
}

static ingot_status rename_tensors(ingot_checkpoint *checkpoint, bool tied) {
    const ingot_tensor_table *stored = &checkpoint->safetensors->tensors;
    if (!tied && !ingot_tensor_table_find(stored, "lm_head.weight")) {
        return ingot_fail(INGOT_BAD_FILE,
                          "tensor 'lm_head.weight' is missing, and config.json does not tie it");
    }
    for (size_t i = 0; i < stored->count; i++) {
        ingot_stored_tensor tensor = stored->items[i];
        ingot_string name = ingot_string_of(tensor.name);
        if (ingot_string_ends_with(name, ".rotary_emb.inv_freq") ||
            (tied && ingot_string_is(name, "lm_head.weight"))) {
            continue; /* copies of what is known already */
        }
        ingot_weight_name renamed = translate(tensor.name, TRANSFORMERS, GGUF);
        tensor.name = ingot_arena_text(&checkpoint->arena, renamed.text, strlen(renamed.text));
        INGOT_TRY(tensor.name ? ingot_tensor_table_add(&checkpoint->tensors, &tensor)
                              : ingot_fail_memory());
    }
    return INGOT_OK;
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
    INGOT_TRY_WITHIN(rename_tensors(checkpoint, tied), "%s", checkpoint->path);
    return INGOT_OK;
}
