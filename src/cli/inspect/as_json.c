/* For programs: nothing is cut short. */
#include "cli/inspect/contents.h"
#include "cli/json_writer.h"

static void write_gguf_item(cli_json *json, const char *key, const ingot_gguf_entry *entry,
                            size_t index) {
    uint64_t wide;
    if (entry->kind == INGOT_GGUF_STRING) {
        cli_json_string(json, key, entry->strings[index]);
    } else if (entry->kind == INGOT_GGUF_BOOL) {
        cli_json_bool(json, key, ingot_gguf_integer_at(entry, index) != 0);
    } else if (entry->kind == INGOT_GGUF_F32 || entry->kind == INGOT_GGUF_F64) {
        cli_json_real(json, key, ingot_gguf_real_at(entry, index));
    } else if (inspect_read_u64(entry, index, &wide)) {
        cli_json_unsigned(json, key, wide);
    } else {
        cli_json_integer(json, key, ingot_gguf_integer_at(entry, index));
    }
}

static void write_gguf_entry(cli_json *json, const ingot_gguf_entry *entry) {
    if (!entry->is_array) {
        write_gguf_item(json, entry->key, entry, 0);
        return;
    }
    cli_json_open_array(json, entry->key);
    for (size_t i = 0; i < entry->count; i++) {
        write_gguf_item(json, NULL, entry, i);
    }
    cli_json_close_array(json);
}

static void write_tree(cli_json *json, const ingot_json *value) {
    const char *key = value->key.data;
    switch (value->kind) {
    case INGOT_JSON_NULL:
        cli_json_text(json, key, NULL);
        break;
    case INGOT_JSON_BOOL:
        cli_json_bool(json, key, value->boolean);
        break;
    case INGOT_JSON_INTEGER:
        cli_json_integer(json, key, value->integer);
        break;
    case INGOT_JSON_REAL:
        cli_json_real(json, key, value->real);
        break;
    case INGOT_JSON_STRING:
        cli_json_string(json, key, value->string);
        break;
    case INGOT_JSON_ARRAY:
        cli_json_open_array(json, key);
        for (size_t i = 0; i < value->count; i++) {
            write_tree(json, &value->items[i]);
        }
        cli_json_close_array(json);
        break;
    case INGOT_JSON_OBJECT:
        cli_json_open_object(json, key);
        for (size_t i = 0; i < value->count; i++) {
            write_tree(json, &value->items[i]);
        }
        cli_json_close_object(json);
    }
}

static void write_summary(cli_json *json, const inspect_contents *contents) {
    cli_json_text(json, "path", contents->path);
    cli_json_text(json, "format", contents->gguf ? "gguf" : "safetensors");
    if (contents->architecture.data) {
        cli_json_string(json, "architecture", contents->architecture);
    } else {
        cli_json_text(json, "architecture", NULL);
    }
    cli_json_unsigned(json, "parameters", contents->all.elements);
    cli_json_unsigned(json, "file_bytes", contents->file_bytes);
    cli_json_real(json, "bits_per_weight", inspect_bits_per_weight(&contents->all));
    if (contents->default_context > 0) {
        cli_json_open_object(json, "memory");
        cli_json_unsigned(json, "weight_bytes", contents->memory.weight_bytes);
        cli_json_unsigned(json, "state_bytes", contents->memory.state_bytes);
        cli_json_unsigned(json, "token_bytes", contents->memory.token_bytes);
        cli_json_unsigned(json, "default_context", contents->default_context);
        cli_json_close_object(json);
    }

    cli_json_open_object(json, "types");
    for (size_t i = 0; i < contents->type_count; i++) {
        const inspect_total *type = &contents->types[i];
        cli_json_open_object(json, type->type_name);
        cli_json_unsigned(json, "tensors", type->tensors);
        cli_json_unsigned(json, "parameters", type->elements);
        cli_json_unsigned(json, "bytes", type->bytes);
        cli_json_bool(json, "supported", type->supported);
        cli_json_close_object(json);
    }
    cli_json_close_object(json);
}

static void write_tensor(cli_json *json, const ingot_stored_tensor *tensor) {
    cli_json_open_object(json, NULL);
    cli_json_text(json, "name", tensor->name);
    cli_json_text(json, "type", tensor->type_name);
    cli_json_open_array(json, "shape");
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        cli_json_unsigned(json, NULL, tensor->shape[axis]);
    }
    cli_json_close_array(json);
    cli_json_unsigned(json, "bytes", tensor->bytes);
    cli_json_close_object(json);
}

ingot_status inspect_print_json(const inspect_contents *contents) {
    cli_json json;
    INGOT_TRY(cli_json_start(&json, true));
    cli_json_open_object(&json, NULL);
    write_summary(&json, contents);

    cli_json_open_object(&json, "metadata");
    for (size_t i = 0; contents->gguf && i < contents->gguf->entry_count; i++) {
        write_gguf_entry(&json, &contents->gguf->entries[i]);
    }
    for (size_t i = 0; contents->metadata && i < contents->metadata->count; i++) {
        write_tree(&json, &contents->metadata->items[i]);
    }
    cli_json_close_object(&json);

    cli_json_open_array(&json, "tensors");
    for (size_t i = 0; i < contents->tensors->count; i++) {
        write_tensor(&json, &contents->tensors->items[i]);
    }
    cli_json_close_array(&json);

    cli_json_close_object(&json);
    return cli_json_finish(&json);
}
