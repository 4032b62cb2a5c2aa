#include "llm/memory.h"

#include "backends/backend.h"
#include "base/size.h"
#include "dtype/blocks.h"
#include "ingot/gpu.h"
#include "llm/caches.h"

#include <string.h>

enum {
    SHORTEST_DEFAULT_CONTEXT = 4096,
    COPIES = 2,           /* of a ring or a recurrent state; the other is the mark's */
    RESERVED_PERCENT = 10 /* for activations, the tokenizer and other programs */
};

/* It saturates, and nothing then fits. */
static void add_product(size_t *total, size_t a, size_t b) {
    size_t product;
    if (!ingot_size_mul(a, b, &product) || !ingot_size_add(*total, product, total)) {
        *total = SIZE_MAX;
    }
}

/* `unit` is the bytes of a page, or of a sequence's recurrent state. */
static void count_cache(ingot_memory_estimate *estimate, ingot_cache_kind kind, size_t unit,
                        size_t ring_pages) {
    if (kind == INGOT_CACHE_SEQUENCES) {
        add_product(&estimate->state_bytes, unit, COPIES);
    } else if (kind == INGOT_CACHE_WINDOW_PAGES &&
               ring_pages * INGOT_PAGE_TOKENS < estimate->trained_context) {
        add_product(&estimate->state_bytes, unit, COPIES * ring_pages);
        add_product(&estimate->ring_bytes, unit, COPIES * ring_pages);
        estimate->ring_tokens = ring_pages * INGOT_PAGE_TOKENS;
    } else {
        add_product(&estimate->token_bytes, unit / INGOT_PAGE_TOKENS, 1);
    }
}

static size_t bytes_of(ingot_shape shape, size_t element_bytes) {
    for (size_t axis = 0; axis < shape.rank; axis++) {
        size_t inner = element_bytes;
        element_bytes = 0;
        add_product(&element_bytes, inner, (size_t)shape.dims[axis]);
    }
    return element_bytes;
}

/* FP8 gains a scale in each block. NVFP4 has block scales of the same type, which gain nothing. */
static size_t loaded_bytes(const ingot_checkpoint *checkpoint, const ingot_stored_tensor *tensor) {
    if (strcmp(tensor->type_name, "F8_E4M3") != 0 || tensor->rank != 2 ||
        !ingot_string_ends_with(ingot_string_of(tensor->name), ".weight")) {
        return tensor->bytes;
    }
    ingot_type type = ingot_fp8_type_for(tensor->shape[1], checkpoint->fp8_tile.columns);
    return ingot_encoded_bytes(type, tensor->elements);
}

void ingot_estimate_checkpoint(const ingot_checkpoint *checkpoint,
                               ingot_memory_estimate *estimate) {
    const ingot_hyperparameters *hyper = &checkpoint->hyper;
    const ingot_tensor_table *tensors =
        checkpoint->gguf ? &checkpoint->tensors : &checkpoint->safetensors->tensors;
    *estimate = (ingot_memory_estimate){.trained_context = (size_t)hyper->context};
    for (size_t i = 0; i < tensors->count; i++) {
        estimate->weight_bytes += loaded_bytes(checkpoint, &tensors->items[i]);
    }
    const size_t page = bytes_of(
        INGOT_SHAPE(2, hyper->kv_heads, hyper->head_size, INGOT_PAGE_TOKENS), sizeof(uint16_t));
    const size_t ring = ingot_ring_pages((size_t)hyper->window, INGOT_DEFAULT_CHUNK);
    for (int64_t layer = 0; layer < hyper->layers; layer++) {
        if (ingot_layer_is_recurrent(hyper, layer)) {
            size_t past = bytes_of(ingot_delta_past_shape(&hyper->delta), sizeof(float));
            size_t memory = bytes_of(ingot_delta_memory_shape(&hyper->delta), sizeof(float));
            count_cache(estimate, INGOT_CACHE_SEQUENCES, past, ring);
            count_cache(estimate, INGOT_CACHE_SEQUENCES, memory, ring);
        } else {
            bool slides = ingot_layer_window(hyper, layer) != 0;
            count_cache(estimate, slides ? INGOT_CACHE_WINDOW_PAGES : INGOT_CACHE_PAGES, page,
                        ring);
        }
    }
}

ingot_status ingot_estimate_memory(const char *path, ingot_memory_estimate *estimate) {
    ingot_checkpoint checkpoint = {.only_headers = true};
    ingot_status status = ingot_checkpoint_open(path, &checkpoint);
    if (status == INGOT_OK) {
        ingot_estimate_checkpoint(&checkpoint, estimate);
    }
    ingot_checkpoint_close(&checkpoint);
    return status;
}

ingot_status ingot_estimate_session(const ingot_model *model, size_t sequences,
                                    ingot_memory_estimate *estimate) {
    const ingot_llm_ports *ports = &model->ports;
    const size_t ring = ingot_ring_pages((size_t)ports->window, model->info.chunk);
    *estimate = (ingot_memory_estimate){.weight_bytes = model->info.weight_bytes,
                                        .trained_context = model->info.context};
    for (size_t i = 0; i < ports->cache_count; i++) {
        size_t unit;
        if (!ingot_cache_unit_bytes(&ports->caches[i], &unit) ||
            !ingot_size_mul(unit, sequences, &unit)) {
            return ingot_fail_memory();
        }
        count_cache(estimate, ports->caches[i].kind, unit, ring);
    }
    return INGOT_OK;
}

static size_t less(size_t total, size_t part) {
    return total - ingot_min(total, part);
}

static size_t room_beside(size_t weight_bytes, size_t budget) {
    return budget == 0 ? SIZE_MAX : less(budget - budget / 100 * RESERVED_PERCENT, weight_bytes);
}

static size_t context_within(const ingot_memory_estimate *estimate, size_t room) {
    size_t tokens = room < estimate->state_bytes ? 0
                    : estimate->token_bytes == 0
                        ? SIZE_MAX
                        : (room - estimate->state_bytes) / estimate->token_bytes;
    if (tokens < estimate->ring_tokens) { /* then no ring comes round, or is copied */
        size_t token_bytes =
            estimate->token_bytes + estimate->ring_bytes / COPIES / estimate->ring_tokens;
        tokens =
            less(room, estimate->state_bytes - estimate->ring_bytes) / ingot_max(token_bytes, 1);
        tokens = ingot_min(tokens, estimate->ring_tokens);
    }
    tokens -= tokens % INGOT_PAGE_TOKENS;
    return ingot_min(estimate->trained_context, ingot_max(tokens, SHORTEST_DEFAULT_CONTEXT));
}

size_t ingot_context_that_fits(const ingot_memory_estimate *estimate, size_t budget) {
    return context_within(estimate, room_beside(estimate->weight_bytes, budget));
}

size_t ingot_state_bytes_for(const ingot_memory_estimate *estimate, size_t context) {
    if (context >= estimate->ring_tokens) {
        return estimate->state_bytes;
    }
    const size_t rings = estimate->ring_bytes / estimate->ring_tokens * context;
    return estimate->state_bytes - estimate->ring_bytes + rings;
}

size_t ingot_session_budget(const ingot_model *model, size_t other_weight_bytes) {
    size_t room = room_beside(model->info.weight_bytes + other_weight_bytes, model->memory_budget);

    /* What a GPU has left allows for its other users, and for the weights' size there. */
    ingot_gpu_report report = {.struct_size = sizeof report};
    if (model->gpu_layers > 0 && ingot_gpu_get_report(model->context, &report) == INGOT_OK) {
        room =
            ingot_min(room, room_beside(0, report.free_bytes / model->gpu_layers * model->layers));
    }
    return room;
}

size_t ingot_default_context(const ingot_model *model, const ingot_memory_estimate *estimate,
                             size_t room) {
    const size_t context = context_within(estimate, room);
    if (context < model->info.context) {
        ingot_log(&model->backend->logger, INGOT_LOG_WARNING,
                  "the context is %zu tokens, as the model's %zu would not fit in memory", context,
                  model->info.context);
    }
    return context;
}
