#include "llm/memory.h"

#include "base/size.h"
#include "dtype/blocks.h"
#include "llm/checkpoint.h"

#include <string.h>

enum {
    SHORTEST_DEFAULT_CONTEXT = 4096,
    RESERVED_PERCENT = 10 /* for activations, the tokenizer and other programs */
};

/* FP8 gains a scale in each block. NVFP4 has block scales of the same type, which gain nothing. */
static size_t loaded_bytes(const ingot_checkpoint *checkpoint, const ingot_stored_tensor *tensor) {
    if (strcmp(tensor->type_name, "F8_E4M3") != 0 || tensor->rank != 2 ||
        !ingot_string_ends_with(ingot_string_of(tensor->name), ".weight")) {
        return tensor->bytes;
    }
    ingot_type type = ingot_fp8_type_for(tensor->shape[1], checkpoint->fp8_tile.columns);
    return ingot_encoded_bytes(type, tensor->elements);
}

static ingot_status measure(const ingot_checkpoint *checkpoint, ingot_memory_estimate *estimate) {
    const ingot_hyperparameters *hyper = &checkpoint->hyper;
    const ingot_tensor_table *tensors =
        checkpoint->gguf ? &checkpoint->tensors : &checkpoint->safetensors->tensors;
    *estimate = (ingot_memory_estimate){.trained_context = (size_t)hyper->context};
    for (size_t i = 0; i < tensors->count; i++) {
        estimate->weight_bytes += loaded_bytes(checkpoint, &tensors->items[i]);
    }
    size_t layer_bytes = 2 * sizeof(uint16_t) * (size_t)hyper->kv_heads * (size_t)hyper->head_size;
    return ingot_size_mul(layer_bytes, (size_t)hyper->layers, &estimate->token_bytes)
               ? INGOT_OK
               : ingot_fail_memory();
}

ingot_status ingot_estimate_memory(const char *path, ingot_memory_estimate *estimate) {
    ingot_checkpoint checkpoint = {.only_headers = true};
    ingot_status status = ingot_checkpoint_open(path, &checkpoint);
    status = status == INGOT_OK ? measure(&checkpoint, estimate) : status;
    ingot_checkpoint_close(&checkpoint);
    return status;
}

size_t ingot_context_that_fits(const ingot_memory_estimate *estimate, size_t budget) {
    if (budget == 0 || estimate->token_bytes == 0) {
        return estimate->trained_context;
    }
    size_t usable = budget - budget / 100 * RESERVED_PERCENT;
    size_t room = usable - ingot_min(usable, estimate->weight_bytes);
    size_t tokens = room / estimate->token_bytes / INGOT_PAGE_TOKENS * INGOT_PAGE_TOKENS;
    return ingot_min(estimate->trained_context, ingot_max(tokens, SHORTEST_DEFAULT_CONTEXT));
}
