#include "llm/folder_tensors.h"

#include "dtype/decode.h"
#include "dtype/dtype.h"
#include "llm/alternating_experts.h"
#include "llm/expert_stacks.h"
#include "llm/packed_weights.h"
#include "llm/scales.h"
#include "llm/transposed_rows.h"

#include <math.h>
#include <string.h>

/* A Llama's. Names within a layer start with a dot. */
static const ingot_renaming usual_names[] = {
    {"model.embed_tokens.", "token_embd."},
    {"model.norm.", "output_norm."},
    {"lm_head.", "output."},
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

static const ingot_renaming *find_renaming(const ingot_renaming *rows, const char *name,
                                           ingot_naming from) {
    for (; rows && (*rows)[from]; rows++) {
        if (ingot_string_starts_with(ingot_string_of(name), (*rows)[from])) {
            return rows;
        }
    }
    return NULL;
}

/* A name that no row knows stays, and is reported as a tensor that the architecture lacks. */
static ingot_weight_name translate(const ingot_architecture *architecture, const char *name,
                                   ingot_naming from, ingot_naming to) {
    const ingot_renaming prefix = {
        architecture->layer_prefix ? architecture->layer_prefix : "model.layers.", "blk."};
    bool in_layer = ingot_string_starts_with(ingot_string_of(name), prefix[from]);
    const char *number = in_layer ? name + strlen(prefix[from]) : name;
    int digits = in_layer ? (int)strspn(number, "0123456789") : 0;
    const char *rest = number + digits;
    const ingot_renaming *row = find_renaming(architecture->names, rest, from);
    row = row ? row : find_renaming(usual_names, rest, from);
    ingot_weight_name result;
    if (row) {
        snprintf(result.text, sizeof result.text, "%s%.*s%s%s", in_layer ? prefix[to] : "", digits,
                 number, (*row)[to], rest + strlen((*row)[from]));
    } else {
        snprintf(result.text, sizeof result.text, "%s", name);
    }
    return result;
}

ingot_weight_name ingot_checkpoint_stored_name(const ingot_checkpoint *checkpoint,
                                               const char *name) {
    return translate(checkpoint->architecture, name, INGOT_NAMING_GGUF,
                     checkpoint->gguf ? INGOT_NAMING_GGUF : INGOT_NAMING_TRANSFORMERS);
}

/* As the text model would call it by itself, outside whatever holds it. */
static ingot_weight_name unwrap(const char *name) {
    static const char *const wrappers[][2] = {{"language_model.", ""},
                                              {"model.language_model.", "model."},
                                              {"transformer.", ""},
                                              {"", ""}};
    size_t i = 0;
    while (!ingot_string_starts_with(ingot_string_of(name), wrappers[i][0])) {
        i++;
    }
    ingot_weight_name result;
    snprintf(result.text, sizeof result.text, "%s%s", wrappers[i][1],
             name + strlen(wrappers[i][0]));
    return result;
}

/* Other parts of a model with images, layers that draft tokens, what follows from the settings, and
 * an FP8 cache's scales. */
static bool is_left_out(const char *name) {
    static const char *const endings[] = {".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias",
                                          ".k_scale", ".v_scale"};
    bool found = strstr(name, "vision_tower.") || strstr(name, "multi_modal_projector.") ||
                 strstr(name, "visual.") || ingot_string_starts_with(ingot_string_of(name), "mtp.");
    for (size_t i = 0; i < INGOT_COUNT(endings); i++) {
        found |= ingot_string_ends_with(ingot_string_of(name), endings[i]);
    }
    return found;
}

static float plus_one(float x) {
    return x + 1;
}

static float minus_exp(float x) {
    return -expf(x);
}

static ingot_status map_values(ingot_arena *arena, ingot_stored_tensor *tensor,
                               float (*function)(float)) {
    float *values = ingot_arena_alloc(arena, tensor->elements, sizeof *values);
    if (!values) {
        return ingot_fail_memory();
    }
    ingot_decode(tensor->type, tensor->data, 0, tensor->elements, values);
    for (size_t i = 0; i < tensor->elements; i++) {
        values[i] = function(values[i]);
    }
    tensor->type = INGOT_TYPE_F32;
    tensor->type_name = "F32";
    tensor->bytes = tensor->elements * sizeof *values;
    tensor->data = values;
    tensor->is_copy = true;
    return INGOT_OK;
}

/* A tensor of a type that does not suit is left for the builder to refuse. */
static ingot_status convert(ingot_checkpoint *checkpoint, ingot_stored_tensor *tensor) {
    const ingot_architecture *architecture = checkpoint->architecture;
    ingot_string name = ingot_string_of(tensor->name);
    if (!ingot_holds_floats(tensor) || tensor->elements == 0) {
        return INGOT_OK;
    }
    if (architecture->folder_lowers_norms && ingot_string_ends_with(name, "norm.weight") &&
        !ingot_string_ends_with(name, ".ssm_norm.weight")) {
        return map_values(&checkpoint->arena, tensor, plus_one);
    }
    if (ingot_string_ends_with(name, ".ssm_a")) {
        return map_values(&checkpoint->arena, tensor, minus_exp);
    }
    if (ingot_string_ends_with(name, ".ssm_conv1d.weight") && tensor->rank == 3 &&
        tensor->shape[1] == 1) { /* [channels, 1, taps] */
        tensor->shape[1] = tensor->shape[2];
        tensor->rank = 2;
    }
    return architecture->folder_transposes && tensor->rank == 2 &&
                   ingot_string_starts_with(name, "blk.")
               ? ingot_transpose_stored(&checkpoint->arena, tensor)
               : INGOT_OK;
}

static ingot_status add_named(ingot_arena *arena, ingot_stored_tensor tensor, const char *name,
                              ingot_tensor_table *table) {
    tensor.name = ingot_arena_text(arena, name, strlen(name));
    return tensor.name ? ingot_tensor_table_add(table, &tensor) : ingot_fail_memory();
}

static const ingot_stored_tensor *find_unwrapped(const ingot_tensor_table *stored,
                                                 const char *name) {
    for (size_t i = 0; i < stored->count; i++) {
        if (strcmp(unwrap(stored->items[i].name).text, name) == 0) {
            return &stored->items[i];
        }
    }
    return NULL;
}

static bool are_equal(const ingot_stored_tensor *a, const ingot_stored_tensor *b) {
    bool equal = strcmp(a->type_name, b->type_name) == 0 && a->bytes == b->bytes &&
                 memcmp(a->data, b->data, a->bytes) == 0;
    ingot_stored_release(a);
    ingot_stored_release(b);
    return equal;
}

/* As in transformers, either of two tied matrices serves as both, and two that differ are not tied.
 */
static ingot_status select_text_model(ingot_checkpoint *checkpoint, bool tied,
                                      ingot_tensor_table *selected) {
    const ingot_tensor_table *stored = &checkpoint->safetensors->tensors;
    const ingot_weight_name embedding_name =
        ingot_checkpoint_stored_name(checkpoint, "token_embd.weight");
    const ingot_stored_tensor *embedding = find_unwrapped(stored, embedding_name.text);
    const ingot_stored_tensor *head = tied ? find_unwrapped(stored, "lm_head.weight") : NULL;
    const bool drops_head = tied && (!head || !embedding || are_equal(head, embedding));
    if (head && !embedding) {
        INGOT_TRY(add_named(&checkpoint->arena, *head, embedding_name.text, selected));
    }
    for (size_t i = 0; i < stored->count; i++) {
        const ingot_stored_tensor *tensor = &stored->items[i];
        ingot_weight_name name = unwrap(tensor->name);
        bool is_head = ingot_string_starts_with(ingot_string_of(name.text), "lm_head.");
        if (!is_left_out(tensor->name) && !(drops_head && is_head)) {
            INGOT_TRY(add_named(&checkpoint->arena, *tensor, name.text, selected));
        }
    }
    return INGOT_OK;
}

static ingot_status add_tensor(ingot_checkpoint *checkpoint, ingot_stored_tensor tensor) {
    ingot_weight_name renamed = translate(checkpoint->architecture, tensor.name,
                                          INGOT_NAMING_TRANSFORMERS, INGOT_NAMING_GGUF);
    tensor.name = renamed.text;
    INGOT_TRY(convert(checkpoint, &tensor));
    return add_named(&checkpoint->arena, tensor, renamed.text, &checkpoint->tensors);
}

static ingot_status add_tensors(ingot_checkpoint *checkpoint, const ingot_tensor_table *joined) {
    bool *taken = ingot_arena_alloc(&checkpoint->arena, joined->count, sizeof *taken);
    if (!taken) {
        return ingot_fail_memory();
    }
    if (checkpoint->architecture->has_experts) {
        INGOT_TRY(ingot_expert_stacks_add(checkpoint, joined, taken));
    }
    for (size_t i = 0; i < joined->count; i++) {
        INGOT_TRY(taken[i] ? INGOT_OK : add_tensor(checkpoint, joined->items[i]));
    }
    return INGOT_OK;
}

ingot_status ingot_add_folder_tensors(ingot_checkpoint *checkpoint, bool tied) {
    ingot_tensor_table selected = {0};
    ingot_tensor_table joined = {0};
    ingot_tensor_table untangled = {0};
    const bool alternates = checkpoint->architecture->folder_alternates_experts;
    ingot_status status = select_text_model(checkpoint, tied, &selected);
    status = status ? status : ingot_packed_weights_join(checkpoint, &selected, &joined);
    if (status == INGOT_OK && alternates) {
        status = ingot_untangle_experts(&checkpoint->arena, &joined, &untangled);
    }
    status = status ? status : add_tensors(checkpoint, alternates ? &untangled : &joined);
    ingot_tensor_table_free(&untangled);
    ingot_tensor_table_free(&selected);
    ingot_tensor_table_free(&joined);
    INGOT_TRY(status);
    return tied || ingot_tensor_table_find(&checkpoint->tensors, "output.weight")
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE,
                            "tensor 'lm_head.weight' is missing, and config.json does not tie it");
}
