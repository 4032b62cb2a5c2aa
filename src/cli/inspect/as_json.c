/* For programs: nothing is cut short. */
#include "cli/inspect/contents.h"
#include "cli/json_output.h"

static void write_gguf_item(ingot_json_writer *json, const char *key, const ingot_gguf_entry *entry,
                            size_t index) {
    uint64_t wide;
    if (entry->kind == INGOT_GGUF_STRING) {
        ingot_json_put_string(json, key, entry->strings[index]);
    } else if (entry->kind == INGOT_GGUF_BOOL) {
        ingot_json_put_bool(json, key, ingot_gguf_integer_at(entry, index) != 0);
    } else if (entry->kind == INGOT_GGUF_F32 || entry->kind == INGOT_GGUF_F64) {
        ingot_json_put_real(json, key, ingot_gguf_real_at(entry, index));
    } else if (inspect_read_u64(entry, index, &wide)) {
        ingot_json_put_unsigned(json, key, wide);
    } else {
        ingot_json_put_integer(json, key, ingot_gguf_integer_at(entry, index));
    }
}

static void write_gguf_entry(ingot_json_writer *json, const ingot_gguf_entry *entry) {
    if (!entry->is_array) {
        write_gguf_item(json, entry->key, entry, 0);
        return;
    }
    ingot_json_open_array(json, entry->key);
    for (size_t i = 0; i < entry->count; i++) {
        write_gguf_item(json, NULL, entry, i);
    }
    ingot_json_close_array(json);
}

static void write_summary(ingot_json_writer *json, const inspect_contents *contents) {
    ingot_json_put_text(json, "path", contents->model.path);
    ingot_json_put_text(json, "format", contents->model.gguf ? "gguf" : "safetensors");
    if (contents->architecture.data) {
        ingot_json_put_string(json, "architecture", contents->architecture);
    } else {
        ingot_json_put_text(json, "architecture", NULL);
    }
    ingot_json_put_unsigned(json, "parameters", contents->all.elements);
    ingot_json_put_unsigned(json, "file_bytes", contents->file_bytes);
    ingot_json_put_real(json, "bits_per_weight", inspect_bits_per_weight(&contents->all));
    if (contents->default_context > 0) {
        ingot_json_open_object(json, "memory");
        ingot_json_put_unsigned(json, "weight_bytes", contents->memory.weight_bytes);
        ingot_json_put_unsigned(json, "state_bytes", contents->memory.state_bytes);
        ingot_json_put_unsigned(json, "token_bytes", contents->memory.token_bytes);
        ingot_json_put_unsigned(json, "default_context", contents->default_context);
        ingot_json_close_object(json);
    }

    ingot_json_open_object(json, "types");
    for (size_t i = 0; i < contents->type_count; i++) {
        const inspect_total *type = &contents->types[i];
        ingot_json_open_object(json, type->type_name);
        ingot_json_put_unsigned(json, "tensors", type->tensors);
        ingot_json_put_unsigned(json, "parameters", type->elements);
        ingot_json_put_unsigned(json, "bytes", type->bytes);
        ingot_json_put_bool(json, "supported", type->supported);
        ingot_json_close_object(json);
    }
    ingot_json_close_object(json);
}

static void write_tensor(ingot_json_writer *json, const ingot_stored_tensor *tensor) {
    ingot_json_open_object(json, NULL);
    ingot_json_put_text(json, "name", tensor->name);
    ingot_json_put_text(json, "type", tensor->type_name);
    ingot_json_open_array(json, "shape");
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        ingot_json_put_unsigned(json, NULL, tensor->shape[axis]);
    }
    ingot_json_close_array(json);
    ingot_json_put_unsigned(json, "bytes", tensor->bytes);
    ingot_json_close_object(json);
}

ingot_status inspect_print_json(const inspect_contents *contents) {
    ingot_json_writer json;
    INGOT_TRY(cli_json_start(&json, true));
    ingot_json_open_object(&json, NULL);
    write_summary(&json, contents);

    ingot_json_open_object(&json, "metadata");
    for (size_t i = 0; contents->model.gguf && i < contents->model.gguf->entry_count; i++) {
        write_gguf_entry(&json, &contents->model.gguf->entries[i]);
    }
    for (size_t i = 0; contents->metadata && i < contents->metadata->count; i++) {
        const ingot_json *entry = &contents->metadata->items[i];
        ingot_json_put_tree(&json, entry->key.data, entry);
    }
    ingot_json_close_object(&json);

    ingot_json_open_array(&json, "tensors");
    for (size_t i = 0; i < contents->tensors->count; i++) {
        write_tensor(&json, &contents->tensors->items[i]);
    }
    ingot_json_close_array(&json);

    ingot_json_close_object(&json);
    return cli_json_finish(&json);
}
