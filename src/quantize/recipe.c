#include "quantize/recipe.h"

#include "dtype/dtype.h"

#include <stdlib.h>
#include <string.h>

#define LAYER_PREFIX "blk."

bool ingot_recipe_file_type(ingot_type type, uint32_t *file_type) {
    static const struct {
        ingot_type type;
        uint32_t file_type;
    } known[] = {
        {INGOT_TYPE_F32, 0},   {INGOT_TYPE_F16, 1},   {INGOT_TYPE_Q4_0, 2},   {INGOT_TYPE_Q8_0, 7},
        {INGOT_TYPE_Q4_K, 15}, {INGOT_TYPE_BF16, 32}, {INGOT_TYPE_NVFP4, 39},
    };
    for (size_t i = 0; i < INGOT_COUNT(known); i++) {
        if (known[i].type == type) {
            *file_type = known[i].file_type;
            return true;
        }
    }
    return false;
}

static bool is_output_layer(const ingot_checkpoint *checkpoint, const char *name) {
    bool is_tied = !ingot_tensor_table_find(&checkpoint->tensors, "output.weight");
    return strcmp(name, is_tied ? "token_embd.weight" : "output.weight") == 0;
}

/* Q4_K_M spends six bits on the values and the down projections of the first and the last eighth of
 * the layers, and of every third layer between them. */
static bool is_favoured(const ingot_checkpoint *checkpoint, const char *name) {
    if (!strstr(name, ".attn_v.") && !strstr(name, ".attn_qkv.") && !strstr(name, ".ffn_down")) {
        return false;
    }
    int64_t layer = strtoll(name + strlen(LAYER_PREFIX), NULL, 10);
    int64_t middle_start = checkpoint->hyper.layers / 8;
    int64_t middle_end = checkpoint->hyper.layers * 7 / 8;
    bool is_in_middle = layer >= middle_start && layer < middle_end;
    return !is_in_middle || (layer - middle_start + 1) % 3 == 0;
}

/* Norms, biases and a convolution's taps are small and stay exact, and so does a router, whose
 * errors would change the experts chosen. A delta net's gates are small too, and their errors
 * compound. The embedding and the output layer suffer most from four bits. */
static ingot_type wanted_type(ingot_type type, const ingot_checkpoint *checkpoint,
                              const ingot_stored_tensor *tensor) {
    if (tensor->rank < 2 || strstr(tensor->name, ".bias") || strstr(tensor->name, ".ssm_conv1d.") ||
        strstr(tensor->name, ".ffn_gate_inp")) {
        return INGOT_TYPE_F32;
    }
    if (ingot_type_is_blocked(type) &&
        (strstr(tensor->name, ".ssm_alpha.") || strstr(tensor->name, ".ssm_beta."))) {
        return INGOT_TYPE_Q8_0;
    }
    bool is_in_layer = ingot_string_starts_with(ingot_string_of(tensor->name), LAYER_PREFIX);
    if (type == INGOT_TYPE_NVFP4 && !is_in_layer) {
        return INGOT_TYPE_Q8_0;
    }
    if ((type == INGOT_TYPE_Q4_0 || type == INGOT_TYPE_Q4_K) &&
        is_output_layer(checkpoint, tensor->name)) {
        return INGOT_TYPE_Q6_K;
    }
    if (type == INGOT_TYPE_Q4_K && is_in_layer && is_favoured(checkpoint, tensor->name)) {
        return INGOT_TYPE_Q6_K;
    }
    return type;
}

/* One with smaller blocks that is no less exact. */
static ingot_type wider_type(ingot_type type) {
    switch (type) {
    case INGOT_TYPE_Q4_K:
        return INGOT_TYPE_Q5_0;
    case INGOT_TYPE_Q6_K:
    case INGOT_TYPE_NVFP4:
        return INGOT_TYPE_Q8_0;
    default:
        return INGOT_TYPE_F16;
    }
}

ingot_type_choice ingot_recipe_choose(ingot_type file_type, const ingot_checkpoint *checkpoint,
                                      const ingot_stored_tensor *tensor) {
    ingot_type wanted = wanted_type(file_type, checkpoint, tensor);
    ingot_type type = wanted;
    size_t row = tensor->rank > 0 ? tensor->shape[tensor->rank - 1] : 1;
    while (row % ingot_type_lookup(type)->block_elements != 0) {
        type = wider_type(type);
    }
    return (ingot_type_choice){wanted, type};
}

bool ingot_recipe_allows_scale(const ingot_checkpoint *checkpoint,
                               const ingot_stored_tensor *tensor) {
    return !checkpoint->architecture->gguf_lacks_ffn_scales || !strstr(tensor->name, ".ffn_");
}
