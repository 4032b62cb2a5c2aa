#include "formats/gguf_writer.h"

#include "base/size.h"

#include <assert.h>

struct ingot_gguf_writer {
    ingot_output_file *output;
    ingot_arena names;
    ingot_buffer *entries; /* each as the file encodes it, key included */
    size_t entry_count;
    size_t entry_capacity;
    ingot_string_map entries_by_key;
    ingot_tensor_table tensors;
    size_t alignment;
    bool header_written;
    size_t position;       /* in the file */
    size_t current_tensor; /* the first that still lacks data */
    size_t current_bytes;  /* how much of it has been written */
};

static ingot_status append_u32(ingot_buffer *out, uint32_t value) {
    return ingot_buffer_append(out, &value, sizeof value);
}

static ingot_status append_u64(ingot_buffer *out, uint64_t value) {
    return ingot_buffer_append(out, &value, sizeof value);
}

static ingot_status append_string(ingot_buffer *out, ingot_string string) {
    INGOT_TRY(append_u64(out, string.size));
    return ingot_buffer_append(out, string.data, string.size);
}

static ingot_status append_entry(ingot_buffer *out, const ingot_gguf_entry *entry) {
    INGOT_TRY(append_string(out, ingot_string_of(entry->key)));
    if (entry->is_array) {
        INGOT_TRY(append_u32(out, INGOT_GGUF_ARRAY));
        INGOT_TRY(append_u32(out, entry->kind));
        INGOT_TRY(append_u64(out, entry->count));
    } else {
        INGOT_TRY(append_u32(out, entry->kind));
    }
    if (entry->kind != INGOT_GGUF_STRING) {
        return ingot_buffer_append(out, entry->data,
                                   entry->count * ingot_gguf_kind_bytes(entry->kind));
    }
    for (size_t i = 0; i < entry->count; i++) {
        INGOT_TRY(append_string(out, entry->strings[i]));
    }
    return INGOT_OK;
}

static ingot_status append_description(ingot_buffer *out, const ingot_stored_tensor *tensor,
                                       size_t offset) {
    INGOT_TRY(append_string(out, ingot_string_of(tensor->name)));
    INGOT_TRY(append_u32(out, (uint32_t)tensor->rank));
    for (size_t axis = tensor->rank; axis-- > 0;) {
        INGOT_TRY(append_u64(out, tensor->shape[axis]));
    }
    INGOT_TRY(append_u32(out, ingot_gguf_type_for(tensor->type)->id));
    return append_u64(out, offset);
}

static ingot_status append_header(ingot_buffer *out, const ingot_gguf_writer *writer) {
    INGOT_TRY(ingot_buffer_format(out, "GGUF"));
    INGOT_TRY(append_u32(out, 3));
    INGOT_TRY(append_u64(out, writer->tensors.count));
    INGOT_TRY(append_u64(out, writer->entry_count));
    for (size_t i = 0; i < writer->entry_count; i++) {
        INGOT_TRY(ingot_buffer_append(out, writer->entries[i].data, writer->entries[i].size));
    }
    size_t offset = 0;
    for (size_t i = 0; i < writer->tensors.count; i++) {
        INGOT_TRY(append_description(out, &writer->tensors.items[i], offset));
        offset += ingot_round_up(writer->tensors.items[i].bytes, writer->alignment);
    }
    return INGOT_OK;
}

ingot_status ingot_gguf_writer_open(const char *path, ingot_gguf_writer **writer) {
    *writer = NULL;
    ingot_output_file *output = NULL;
    INGOT_TRY(path ? ingot_output_open(path, &output) : INGOT_OK);
    *writer = ingot_alloc(1, sizeof **writer);
    if (!*writer) {
        ingot_output_discard(output);
        return ingot_fail_memory();
    }
    **writer = (ingot_gguf_writer){.output = output, .alignment = INGOT_GGUF_DEFAULT_ALIGNMENT};
    return INGOT_OK;
}

static ingot_status adopt_alignment(ingot_gguf_writer *writer, const ingot_gguf_entry *entry) {
    bool is_u32 = entry->kind == INGOT_GGUF_U32 && !entry->is_array;
    int64_t alignment = is_u32 ? ingot_gguf_integer_at(entry, 0) : 0;
    if (alignment == 0 || (alignment & (alignment - 1)) != 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%s must be a u32 and a power of two", entry->key);
    }
    writer->alignment = (size_t)alignment;
    return INGOT_OK;
}

/* The key's place among the entries; a new key gets an empty one at the end. */
static ingot_status place_key(ingot_gguf_writer *writer, ingot_string key, uint32_t *index) {
    if (ingot_string_map_get(&writer->entries_by_key, key, index)) {
        return INGOT_OK;
    }
    key.data = ingot_arena_text(&writer->names, key.data, key.size);
    if (!key.data) {
        return ingot_fail_memory();
    }
    *index = (uint32_t)writer->entry_count;
    INGOT_TRY(INGOT_GROW(writer->entries, writer->entry_capacity, writer->entry_count + 1));
    INGOT_TRY(ingot_string_map_put(&writer->entries_by_key, key, *index));
    writer->entries[writer->entry_count++] = (ingot_buffer){0};
    return INGOT_OK;
}

ingot_status ingot_gguf_set_entry(ingot_gguf_writer *writer, const ingot_gguf_entry *entry) {
    assert(!writer->header_written && (entry->is_array || entry->count == 1));
    ingot_string key = ingot_string_of(entry->key);
    if (ingot_string_is(key, INGOT_GGUF_ALIGNMENT_KEY)) {
        INGOT_TRY(adopt_alignment(writer, entry));
    }
    uint32_t index;
    INGOT_TRY(place_key(writer, key, &index));
    writer->entries[index].size = 0;
    return append_entry(&writer->entries[index], entry);
}

static ingot_status set_scalar(ingot_gguf_writer *writer, const char *key, ingot_gguf_kind kind,
                               const void *value) {
    ingot_gguf_entry entry = {
        .key = key, .kind = kind, .count = 1, .data = value, .strings = value};
    return ingot_gguf_set_entry(writer, &entry);
}

static ingot_status set_array(ingot_gguf_writer *writer, const char *key, ingot_gguf_kind kind,
                              const void *items, size_t count) {
    ingot_gguf_entry entry = {.key = key,
                              .kind = kind,
                              .is_array = true,
                              .count = count,
                              .data = items,
                              .strings = items};
    return ingot_gguf_set_entry(writer, &entry);
}

ingot_status ingot_gguf_set_u32(ingot_gguf_writer *writer, const char *key, uint32_t value) {
    return set_scalar(writer, key, INGOT_GGUF_U32, &value);
}

ingot_status ingot_gguf_set_u64(ingot_gguf_writer *writer, const char *key, uint64_t value) {
    return set_scalar(writer, key, INGOT_GGUF_U64, &value);
}

ingot_status ingot_gguf_set_f32(ingot_gguf_writer *writer, const char *key, float value) {
    return set_scalar(writer, key, INGOT_GGUF_F32, &value);
}

ingot_status ingot_gguf_set_bool(ingot_gguf_writer *writer, const char *key, bool value) {
    return set_scalar(writer, key, INGOT_GGUF_BOOL, &value);
}

ingot_status ingot_gguf_set_string(ingot_gguf_writer *writer, const char *key, ingot_string value) {
    return set_scalar(writer, key, INGOT_GGUF_STRING, &value);
}

ingot_status ingot_gguf_set_strings(ingot_gguf_writer *writer, const char *key,
                                    const ingot_string *items, size_t count) {
    return set_array(writer, key, INGOT_GGUF_STRING, items, count);
}

ingot_status ingot_gguf_set_i32s(ingot_gguf_writer *writer, const char *key, const int32_t *items,
                                 size_t count) {
    return set_array(writer, key, INGOT_GGUF_I32, items, count);
}

ingot_status ingot_gguf_set_f32s(ingot_gguf_writer *writer, const char *key, const float *items,
                                 size_t count) {
    return set_array(writer, key, INGOT_GGUF_F32, items, count);
}

ingot_status ingot_gguf_declare_tensor(ingot_gguf_writer *writer, const char *name, ingot_type type,
                                       size_t rank, const size_t *shape) {
    assert(!writer->header_written);
    const ingot_gguf_type *stored_type = ingot_gguf_type_for(type);
    if (!stored_type) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "tensor '%s': GGUF lacks its type", name);
    }
    if (rank > INGOT_GGUF_MAX_RANK) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "tensor '%s': rank %zu exceeds GGUF's limit of %d",
                          name, rank, INGOT_GGUF_MAX_RANK);
    }
    ingot_stored_tensor tensor = {.name = ingot_arena_format(&writer->names, "%s", name),
                                  .type_name = stored_type->name,
                                  .type = type,
                                  .rank = rank};
    if (!tensor.name) {
        return ingot_fail_memory();
    }
    for (size_t axis = 0; axis < rank; axis++) {
        tensor.shape[axis] = shape[axis];
    }
    INGOT_TRY_WITHIN(
        ingot_stored_tensor_measure(&tensor, stored_type->block_elements, stored_type->block_bytes),
        "tensor '%s'", name);
    return ingot_tensor_table_add(&writer->tensors, &tensor);
}

ingot_status ingot_gguf_writer_header(ingot_gguf_writer *writer, ingot_buffer *header) {
    return append_header(header, writer);
}

static ingot_status emit(ingot_gguf_writer *writer, const void *bytes, size_t size) {
    writer->position += size;
    return ingot_output_write(writer->output, bytes, size);
}

static ingot_status emit_padding(ingot_gguf_writer *writer) {
    static const uint8_t zeros[256];
    size_t end = ingot_round_up(writer->position, writer->alignment);
    while (writer->position < end) {
        INGOT_TRY(emit(writer, zeros, ingot_min(end - writer->position, sizeof zeros)));
    }
    return INGOT_OK;
}

static ingot_status emit_header(ingot_gguf_writer *writer) {
    writer->header_written = true;
    ingot_buffer header = {0};
    ingot_status status = append_header(&header, writer);
    if (status == INGOT_OK) {
        status = emit(writer, header.data, header.size);
    }
    ingot_buffer_free(&header);
    INGOT_TRY(status);
    return emit_padding(writer);
}

ingot_status ingot_gguf_write_data(ingot_gguf_writer *writer, const void *bytes, size_t size) {
    if (!writer->header_written) {
        INGOT_TRY(emit_header(writer));
    }
    const uint8_t *next = bytes;
    for (; writer->current_tensor < writer->tensors.count; writer->current_tensor++) {
        size_t lacking =
            writer->tensors.items[writer->current_tensor].bytes - writer->current_bytes;
        size_t piece = ingot_min(size, lacking);
        INGOT_TRY(emit(writer, next, piece));
        if (piece < lacking) {
            writer->current_bytes += piece;
            return INGOT_OK;
        }
        INGOT_TRY(emit_padding(writer));
        writer->current_bytes = 0;
        next += piece;
        size -= piece;
    }
    if (size > 0) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "%zu bytes were written past the last tensor", size);
    }
    return INGOT_OK;
}

static ingot_status finish(ingot_gguf_writer *writer) {
    INGOT_TRY(ingot_gguf_write_data(writer, "", 0)); /* there may have been no data to write */
    if (writer->current_tensor < writer->tensors.count) {
        const ingot_stored_tensor *tensor = &writer->tensors.items[writer->current_tensor];
        return ingot_fail(INGOT_BAD_ARGUMENT, "tensor '%s' got %zu of its %zu bytes", tensor->name,
                          writer->current_bytes, tensor->bytes);
    }
    ingot_output_file *output = writer->output;
    writer->output = NULL;
    return ingot_output_commit(output);
}

ingot_status ingot_gguf_writer_commit(ingot_gguf_writer *writer) {
    ingot_status status = finish(writer);
    ingot_gguf_writer_discard(writer);
    return status;
}

void ingot_gguf_writer_discard(ingot_gguf_writer *writer) {
    if (!writer) {
        return;
    }
    ingot_output_discard(writer->output);
    for (size_t i = 0; i < writer->entry_count; i++) {
        ingot_buffer_free(&writer->entries[i]);
    }
    ingot_free(writer->entries);
    ingot_string_map_free(&writer->entries_by_key);
    ingot_tensor_table_free(&writer->tensors);
    ingot_arena_free(&writer->names);
    ingot_free(writer);
}
