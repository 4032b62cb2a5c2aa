#include "cli/inspect/contents.h"

#include "base/memory_budget.h"
#include "formats/sniff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ingot_status read_gguf(inspect_contents *contents) {
    INGOT_TRY(ingot_gguf_open(contents->model.path, &contents->model.gguf));
    contents->tensors = &contents->model.gguf->tensors;
    contents->file_bytes = contents->model.gguf->mapping.size;
    const ingot_gguf_entry *entry = ingot_gguf_find(contents->model.gguf, "general.architecture");
    if (entry && entry->kind == INGOT_GGUF_STRING && !entry->is_array) {
        contents->architecture = entry->strings[0];
    }
    return INGOT_OK;
}

static ingot_status read_safetensors(inspect_contents *contents) {
    INGOT_TRY(ingot_safetensors_open(contents->model.path, &contents->model.safetensors));
    const ingot_safetensors *weights = contents->model.safetensors;
    contents->tensors = &weights->tensors;
    contents->metadata = weights->shards[0].metadata;
    for (size_t i = 0; i < weights->shard_count; i++) {
        contents->file_bytes += weights->shards[i].mapping.size;
    }
    const char *config =
        ingot_arena_format(&contents->model.arena, "%s/config.json", contents->model.path);
    if (!config) {
        return ingot_fail_memory();
    }
    contents->has_config = ingot_path_exists(config);
    if (contents->has_config) {
        INGOT_TRY(ingot_json_read_file(&contents->model.arena, config, &contents->metadata));
        if (contents->metadata->kind != INGOT_JSON_OBJECT) {
            return ingot_fail(INGOT_BAD_FILE, "%s: expected a JSON object", config);
        }
    }
    const ingot_json *type = ingot_json_get(contents->metadata, "model_type");
    if (ingot_json_is(type, INGOT_JSON_STRING)) {
        contents->architecture = type->string;
    }
    return INGOT_OK;
}

/* The bytes decide. If they are neither format, the name says which was meant. */
static ingot_status read_model(inspect_contents *contents) {
    ingot_file_kind kind = INGOT_FILE_SAFETENSORS;
    if (!ingot_path_is_folder(contents->model.path)) {
        INGOT_TRY(ingot_sniff_path(contents->model.path, &kind));
    }
    bool named_so = ingot_string_ends_with(ingot_string_of(contents->model.path), ".safetensors");
    if (kind == INGOT_FILE_SAFETENSORS || (kind != INGOT_FILE_GGUF && named_so)) {
        return read_safetensors(contents);
    }
    return read_gguf(contents);
}

static void add_to_total(inspect_total *total, const ingot_stored_tensor *tensor) {
    total->tensors++;
    total->elements += tensor->elements;
    total->bytes += tensor->bytes;
}

/* FP8 codes and exponents are no type by themselves, but parts of quantized weights. */
static bool is_read(const ingot_stored_tensor *tensor) {
    return tensor->supported || strcmp(tensor->type_name, "F8_E4M3") == 0 ||
           ingot_stored_holds_exponents(tensor);
}

static ingot_status count_tensor(inspect_contents *contents, const ingot_stored_tensor *tensor) {
    size_t i = 0;
    while (i < contents->type_count &&
           strcmp(contents->types[i].type_name, tensor->type_name) != 0) {
        i++;
    }
    if (i == contents->type_count) {
        INGOT_TRY(INGOT_GROW(contents->types, contents->type_capacity, i + 1));
        contents->types[contents->type_count++] =
            (inspect_total){.type_name = tensor->type_name, .supported = is_read(tensor)};
    }
    add_to_total(&contents->types[i], tensor);
    add_to_total(&contents->all, tensor);
    return INGOT_OK;
}

static int by_most_bytes(const void *a, const void *b) {
    const inspect_total *first = a;
    const inspect_total *second = b;
    if (first->bytes == second->bytes) {
        return strcmp(first->type_name, second->type_name);
    }
    return first->bytes > second->bytes ? -1 : 1;
}

/* A model that Ingot cannot run, or whose other files are missing, has no estimate. */
static ingot_status estimate_memory(inspect_contents *contents) {
    ingot_checkpoint *model = &contents->model;
    if (!model->gguf && !contents->has_config) {
        return INGOT_OK;
    }
    const ingot_status status = model->gguf
                                    ? ingot_checkpoint_describe_gguf(model)
                                    : ingot_checkpoint_describe_folder(model, contents->metadata);
    if (status == INGOT_OK) {
        ingot_estimate_checkpoint(model, &contents->memory);
        contents->default_context =
            ingot_context_that_fits(&contents->memory, ingot_memory_budget(""));
    }
    return status == INGOT_NO_MEMORY ? status : INGOT_OK;
}

ingot_status inspect_read(const char *path, inspect_contents *contents) {
    *contents = (inspect_contents){.model.path = path};
    INGOT_TRY(read_model(contents));
    for (size_t i = 0; i < contents->tensors->count; i++) {
        INGOT_TRY(count_tensor(contents, &contents->tensors->items[i]));
    }
    INGOT_TRY(estimate_memory(contents));
    if (contents->types) {
        qsort(contents->types, contents->type_count, sizeof *contents->types, by_most_bytes);
    }
    return INGOT_OK;
}

void inspect_free(inspect_contents *contents) {
    ingot_free(contents->types);
    ingot_checkpoint_close(&contents->model);
}

double inspect_bits_per_weight(const inspect_total *total) {
    return total->elements > 0 ? 8.0 * (double)total->bytes / (double)total->elements : NAN;
}

bool inspect_read_u64(const ingot_gguf_entry *entry, size_t index, uint64_t *value) {
    if (entry->kind != INGOT_GGUF_U64) {
        return false;
    }
    memcpy(value, entry->data + index * sizeof *value, sizeof *value);
    return true;
}
