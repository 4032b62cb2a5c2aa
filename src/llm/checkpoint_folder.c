/* A Hugging Face folder: config.json, and safetensors under transformers' names. */
#include "llm/checkpoint.h"
#include "llm/folder_tensors.h"
#include "llm/quantization_config.h"

#include <string.h>

/* Adds a tensor with a value for each of RoPE's pairs, which the caller then sets. */
static ingot_status add_divisors(ingot_checkpoint *checkpoint, const char *name, float **divisors) {
    size_t pairs = (size_t)checkpoint->hyper.rotary_size / 2;
    if (!(*divisors = ingot_arena_alloc(&checkpoint->arena, pairs, sizeof **divisors))) {
        return ingot_fail_memory();
    }
    ingot_stored_tensor tensor = {
        .name = name,
        .type_name = "F32",
        .supported = true,
        .type = INGOT_TYPE_F32,
        .rank = 1,
        .shape = {pairs},
        .data = *divisors,
        .is_copy = true,
    };
    INGOT_TRY(ingot_stored_tensor_measure(&tensor, 1, sizeof **divisors));
    return ingot_tensor_table_add(&checkpoint->tensors, &tensor);
}

static ingot_status add_listed_divisors(ingot_checkpoint *checkpoint, const ingot_json *scaling,
                                        const char *key, const char *name) {
    const size_t pairs = (size_t)checkpoint->hyper.rotary_size / 2;
    const ingot_json *list = ingot_json_get(scaling, key);
    float *divisors = NULL;
    INGOT_TRY(add_divisors(checkpoint, name, &divisors));
    bool is_valid = ingot_json_is(list, INGOT_JSON_ARRAY) && list->count == pairs;
    for (size_t i = 0; is_valid && i < pairs; i++) {
        double divisor = 0;
        is_valid = ingot_json_number(&list->items[i], &divisor) && divisor > 0;
        divisors[i] = (float)divisor;
    }
    return is_valid ? INGOT_OK
                    : ingot_fail(INGOT_BAD_FILE, "%s: expected %zu positive numbers", key, pairs);
}

static ingot_status add_rope_tensors(ingot_checkpoint *checkpoint,
                                     const ingot_folder_config *config) {
    const ingot_rope_settings *rope = &checkpoint->hyper.rope;
    if (rope->scaling == INGOT_ROPE_LONG) {
        const ingot_json *scaling = ingot_rope_scaling_json(config, "full_attention");
        INGOT_TRY(
            add_listed_divisors(checkpoint, scaling, "long_factor", INGOT_ROPE_LONG_DIVISORS));
        return add_listed_divisors(checkpoint, scaling, "short_factor", INGOT_ROPE_SHORT_DIVISORS);
    }
    if (rope->scaling == INGOT_ROPE_LLAMA3) {
        const size_t pairs = (size_t)checkpoint->hyper.rotary_size / 2;
        float *divisors = NULL;
        INGOT_TRY(add_divisors(checkpoint, INGOT_ROPE_DIVISORS, &divisors));
        for (size_t i = 0; i < pairs; i++) {
            divisors[i] = (float)ingot_llama3_divisor(rope, i, pairs);
        }
    }
    return INGOT_OK;
}

static ingot_status check_activation(const ingot_folder_config *config, const char *expected) {
    static const char *const keys[] = {"hidden_activation", "activation_function", "hidden_act"};
    const char *key = NULL;
    const char *found = NULL;
    for (size_t i = 0; !found && i < INGOT_COUNT(keys); i++) {
        key = keys[i];
        found = ingot_json_text(ingot_setting(config, key));
    }
    bool fits = !found || (expected ? strcmp(found, expected) == 0
                                    : strcmp(found, "silu") == 0 || strcmp(found, "swish") == 0);
    return fits ? INGOT_OK
                : ingot_fail(INGOT_UNSUPPORTED, "%s: the activation '%.200s' is not supported", key,
                             found);
}

/* Settings that change the results and leave no trace in the tensors. */
static ingot_status refuse_variants(const ingot_folder_config *config) {
    static const struct {
        const char *key;
        bool usual; /* a number counts as true */
    } switches[] = {
        {"attn_logit_softcapping", false},      {"final_logit_softcapping", false},
        {"use_bidirectional_attention", false}, {"scale_attn_by_inverse_layer_idx", false},
        {"scale_attn_weights", true},
    };
    static const struct {
        const char *key;
        double usual;
    } numbers[] = {{"swiglu_limit", 7}, {"swiglu_alpha", 1.702}};
    for (size_t i = 0; i < INGOT_COUNT(numbers); i++) {
        double given = numbers[i].usual;
        INGOT_TRY(
            ingot_optional_number(ingot_setting(config, numbers[i].key), numbers[i].key, &given));
        if (given != numbers[i].usual) {
            return ingot_fail(INGOT_UNSUPPORTED, "%s: only %g is supported", numbers[i].key,
                              numbers[i].usual);
        }
    }
    for (size_t i = 0; i < INGOT_COUNT(switches); i++) {
        const ingot_json *given = ingot_setting(config, switches[i].key);
        if (given && ingot_json_flag(given, true) != switches[i].usual) {
            return ingot_fail(INGOT_UNSUPPORTED, "this value of %s is not supported",
                              switches[i].key);
        }
    }
    return INGOT_OK;
}

static ingot_status refuse_mixture_variants(const ingot_folder_config *config) {
    if (!ingot_json_flag(ingot_setting(config, "norm_topk_prob"), false)) {
        return ingot_fail(INGOT_UNSUPPORTED, "norm_topk_prob: only true is supported");
    }
    const ingot_json *dense_layers = ingot_setting(config, "mlp_only_layers");
    bool lists_dense_layers =
        ingot_json_is(dense_layers, INGOT_JSON_ARRAY) && dense_layers->count > 0;
    double step;
    bool skips_layers =
        ingot_json_number(ingot_setting(config, "decoder_sparse_step"), &step) && step != 1;
    if (lists_dense_layers || skips_layers) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "%s: dense layers in a mixture of experts are not supported",
                          lists_dense_layers ? "mlp_only_layers" : "decoder_sparse_step");
    }
    return INGOT_OK;
}

/* `config` comes with its `whole`. */
static ingot_status read_config(ingot_checkpoint *checkpoint, ingot_folder_config *config) {
    const char *model_type = ingot_json_text(ingot_json_get(config->whole, "model_type"));
    if (!model_type) {
        return ingot_fail(INGOT_BAD_FILE, "model_type is missing");
    }
    INGOT_TRY(ingot_architecture_find(ingot_string_of(model_type), INGOT_NAMING_TRANSFORMERS,
                                      &checkpoint->architecture));
    const ingot_architecture *architecture = checkpoint->architecture;
    config->text = ingot_json_get(config->whole, "text_config");
    if (architecture->defaults) {
        INGOT_TRY(ingot_json_parse(&checkpoint->arena, ingot_string_of(architecture->defaults),
                                   &config->defaults));
    }
    INGOT_TRY(check_activation(config, architecture->activation));
    INGOT_TRY(ingot_read_quantization_config(checkpoint, config));
    INGOT_TRY(refuse_variants(config));
    INGOT_TRY(architecture->has_experts ? refuse_mixture_variants(config) : INGOT_OK);
    INGOT_TRY(ingot_hyperparameters_from_json(config, architecture, &checkpoint->hyper));
    return add_rope_tensors(checkpoint, config);
}

ingot_status ingot_checkpoint_describe_folder(ingot_checkpoint *checkpoint,
                                              const ingot_json *json) {
    return read_config(checkpoint, &(ingot_folder_config){.whole = json});
}

ingot_status ingot_checkpoint_read_folder(ingot_checkpoint *checkpoint) {
    const char *path = ingot_arena_format(&checkpoint->arena, "%s/config.json", checkpoint->path);
    ingot_folder_config config = {0};
    INGOT_TRY(path ? ingot_json_read_file(&checkpoint->arena, path, &config.whole)
                   : ingot_fail_memory());
    INGOT_TRY_WITHIN(read_config(checkpoint, &config), "%s", path);
    INGOT_TRY(ingot_safetensors_open(checkpoint->path, &checkpoint->safetensors));
    if (checkpoint->only_headers) {
        return INGOT_OK;
    }
    bool tied = ingot_json_flag(ingot_setting(&config, "tie_word_embeddings"), false);
    INGOT_TRY_WITHIN(ingot_add_folder_tensors(checkpoint, tied), "%s", checkpoint->path);
    return INGOT_OK;
}
