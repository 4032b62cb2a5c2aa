/* The file: "GGUF", version, tensor count, entry count, the entries, the tensors' descriptions,
 * padding to the alignment, the tensors' data. */
#include "formats/gguf.h"

#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/sniff.h"
#include "runtime/binary/binary.h"

#include <string.h>

enum {
    SMALLEST_ENTRY_BYTES = 8 + 4 + 1,     /* key length, kind, value */
    SMALLEST_TENSOR_BYTES = 8 + 4 + 4 + 8 /* name length, rank, type, offset */
};

typedef struct parser {
    ingot_gguf *file;
    size_t position;
} parser;

/* Also comes before each allocation, so that a count cannot claim more than the file holds. */
static ingot_status require_items(const parser *in, size_t count, size_t item_bytes) {
    size_t end;
    if (!ingot_size_mul(count, item_bytes, &end) || !ingot_size_add(in->position, end, &end)) {
        return ingot_fail(INGOT_BAD_FILE, "a length of %zu is impossible", count);
    }
    size_t size = in->file->mapping.size;
    return end <= size ? INGOT_OK : ingot_fail_truncated(end, size);
}

static ingot_status read_bytes(parser *in, void *value, size_t size) {
    INGOT_TRY(require_items(in, 1, size));
    memcpy(value, in->file->mapping.data + in->position, size);
    in->position += size;
    return INGOT_OK;
}

static ingot_status read_u32(parser *in, uint32_t *value) {
    return read_bytes(in, value, sizeof *value);
}

static ingot_status read_size(parser *in, size_t *value) {
    return read_bytes(in, value, sizeof *value);
}

static ingot_status read_string(parser *in, ingot_string *string) {
    INGOT_TRY(read_size(in, &string->size));
    INGOT_TRY(require_items(in, string->size, 1));
    string->data = (const char *)in->file->mapping.data + in->position;
    in->position += string->size;
    return INGOT_OK;
}

static ingot_status read_name(parser *in, const char **name) {
    ingot_string text;
    INGOT_TRY(read_string(in, &text));
    if (text.size > INGOT_GGUF_MAX_NAME_BYTES) {
        return ingot_fail(INGOT_LIMIT, "a name of %zu bytes exceeds the limit of %d", text.size,
                          INGOT_GGUF_MAX_NAME_BYTES);
    }
    if (text.size == 0 || memchr(text.data, '\0', text.size)) {
        return ingot_fail(INGOT_BAD_FILE, "the name before byte %zu is empty or holds NUL",
                          in->position);
    }
    *name = ingot_arena_text(&in->file->arena, text.data, text.size);
    return *name ? INGOT_OK : ingot_fail_memory();
}

static ingot_status read_kind(parser *in, ingot_gguf_kind *kind) {
    uint32_t id;
    INGOT_TRY(read_u32(in, &id));
    if (id > INGOT_GGUF_F64) {
        return ingot_fail(INGOT_BAD_FILE, "unknown value type %u", id);
    }
    *kind = (ingot_gguf_kind)id;
    return INGOT_OK;
}

static ingot_status read_strings(parser *in, ingot_gguf_entry *entry) {
    INGOT_TRY(require_items(in, entry->count, sizeof(uint64_t)));
    ingot_string *strings = ingot_arena_alloc(&in->file->arena, entry->count, sizeof *strings);
    if (!strings) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < entry->count; i++) {
        INGOT_TRY(read_string(in, &strings[i]));
    }
    entry->strings = strings;
    return INGOT_OK;
}

static ingot_status read_value(parser *in, ingot_gguf_entry *entry) {
    INGOT_TRY(read_kind(in, &entry->kind));
    entry->count = 1;
    entry->is_array = entry->kind == INGOT_GGUF_ARRAY;
    if (entry->is_array) {
        INGOT_TRY(read_kind(in, &entry->kind));
        INGOT_TRY(read_size(in, &entry->count));
    }
    if (entry->kind == INGOT_GGUF_ARRAY) {
        return ingot_fail(INGOT_UNSUPPORTED, "arrays of arrays are not supported");
    }
    size_t start = in->position;
    if (entry->kind == INGOT_GGUF_STRING) {
        INGOT_TRY(read_strings(in, entry));
    } else {
        INGOT_TRY(require_items(in, entry->count, ingot_gguf_kind_bytes(entry->kind)));
        in->position += entry->count * ingot_gguf_kind_bytes(entry->kind);
    }
    entry->data = in->file->mapping.data + start;
    entry->bytes = in->position - start;
    return INGOT_OK;
}

static ingot_status read_entries(parser *in, size_t count) {
    ingot_gguf *file = in->file;
    INGOT_TRY(require_items(in, count, SMALLEST_ENTRY_BYTES));
    file->entries = ingot_arena_alloc(&file->arena, count, sizeof *file->entries);
    if (!file->entries) {
        return ingot_fail_memory();
    }
    for (; file->entry_count < count; file->entry_count++) {
        ingot_gguf_entry *entry = &file->entries[file->entry_count];
        INGOT_TRY(read_name(in, &entry->key));
        INGOT_TRY_WITHIN(read_value(in, entry), "metadata '%.200s'", entry->key);
        if (ingot_gguf_find(file, entry->key)) {
            return ingot_fail(INGOT_BAD_FILE, "metadata '%.200s' appears twice", entry->key);
        }
        INGOT_TRY(ingot_string_map_put(&file->entries_by_key, ingot_string_of(entry->key),
                                       (uint32_t)file->entry_count));
    }
    return INGOT_OK;
}

static ingot_status choose_alignment(ingot_gguf *file) {
    int64_t alignment = INGOT_GGUF_DEFAULT_ALIGNMENT;
    if (ingot_gguf_find(file, INGOT_GGUF_ALIGNMENT_KEY)) {
        INGOT_TRY(ingot_gguf_get_integer(file, INGOT_GGUF_ALIGNMENT_KEY, &alignment));
    }
    if (alignment <= 0 || alignment > UINT32_MAX || (alignment & (alignment - 1)) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s is %lld, expected a power of two below 2^32",
                          INGOT_GGUF_ALIGNMENT_KEY, (long long)alignment);
    }
    file->alignment = (size_t)alignment;
    return INGOT_OK;
}

/* `offset` counts from the start of the data. */
static ingot_status read_description(parser *in, ingot_stored_tensor *tensor, size_t *offset) {
    uint32_t rank;
    INGOT_TRY(read_u32(in, &rank));
    if (rank > INGOT_GGUF_MAX_RANK) {
        return ingot_fail(INGOT_BAD_FILE, "rank %u exceeds %d", rank, INGOT_GGUF_MAX_RANK);
    }
    tensor->rank = rank;
    for (size_t axis = rank; axis-- > 0;) {
        INGOT_TRY(read_size(in, &tensor->shape[axis]));
    }
    uint32_t type_id;
    INGOT_TRY(read_u32(in, &type_id));
    const ingot_gguf_type *type = ingot_gguf_type_by_id(type_id);
    if (!type) {
        return ingot_fail(INGOT_UNSUPPORTED, "unknown GGUF tensor type %u", type_id);
    }
    tensor->type_name = type->name;
    tensor->supported = ingot_type_from_name(type->name, &tensor->type);
    INGOT_TRY(ingot_stored_tensor_measure(tensor, type->block_elements, type->block_bytes));
    INGOT_TRY(read_size(in, offset));
    if (*offset % in->file->alignment != 0) {
        return ingot_fail(INGOT_BAD_FILE, "offset %zu is not a multiple of the alignment, %zu",
                          *offset, in->file->alignment);
    }
    return INGOT_OK;
}

/* Finds the furthest end first, so that a truncated file is told its whole size. */
static ingot_status locate_data(ingot_gguf *file, size_t data_start, const size_t *offsets) {
    size_t needed = 0;
    for (size_t i = 0; i < file->tensors.count; i++) {
        const ingot_stored_tensor *tensor = &file->tensors.items[i];
        size_t end;
        if (!ingot_size_add(data_start, offsets[i], &end) ||
            !ingot_size_add(end, tensor->bytes, &end)) {
            return ingot_fail(INGOT_BAD_FILE, "tensor '%.200s': its end overflows 64 bits",
                              tensor->name);
        }
        needed = ingot_max(needed, end);
    }
    if (needed > file->mapping.size) {
        return ingot_fail_truncated(needed, file->mapping.size);
    }
    for (size_t i = 0; i < file->tensors.count; i++) {
        file->tensors.items[i].data = file->mapping.data + data_start + offsets[i];
    }
    return ingot_tensor_table_check_total(&file->tensors, 0, file->mapping.size);
}

static ingot_status read_tensors(parser *in, size_t count) {
    ingot_gguf *file = in->file;
    INGOT_TRY(require_items(in, count, SMALLEST_TENSOR_BYTES));
    size_t *offsets = ingot_arena_alloc(&file->arena, count, sizeof *offsets);
    if (!offsets) {
        return ingot_fail_memory();
    }
    for (size_t i = 0; i < count; i++) {
        ingot_stored_tensor tensor = {0};
        INGOT_TRY(read_name(in, &tensor.name));
        INGOT_TRY_WITHIN(read_description(in, &tensor, &offsets[i]), "tensor '%.200s'",
                         tensor.name);
        INGOT_TRY(ingot_tensor_table_add(&file->tensors, &tensor));
    }
    return locate_data(file, ingot_round_up(in->position, file->alignment), offsets);
}

static ingot_status check_version(uint32_t version) {
    if (version != 0 && (version & 0xFFFF) == 0) {
        return ingot_fail(INGOT_UNSUPPORTED,
                          "a big-endian GGUF file; only little-endian files are supported");
    }
    if (version != 2 && version != 3) {
        return ingot_fail(INGOT_UNSUPPORTED, "GGUF version %u is not supported, only 2 and 3",
                          version);
    }
    return INGOT_OK;
}

static ingot_status parse(ingot_gguf *file) {
    if (ingot_sniff(file->mapping) != INGOT_FILE_GGUF) {
        return ingot_fail_wrong_kind(file->mapping, "a GGUF file");
    }
    parser in = {file, strlen("GGUF")};
    INGOT_TRY(read_u32(&in, &file->version));
    INGOT_TRY(check_version(file->version));
    size_t tensor_count;
    size_t entry_count;
    INGOT_TRY(read_size(&in, &tensor_count));
    INGOT_TRY(read_size(&in, &entry_count));
    if (tensor_count > INGOT_GGUF_MAX_TENSORS || entry_count > INGOT_GGUF_MAX_ENTRIES) {
        return ingot_fail(INGOT_LIMIT, "%zu tensors and %zu keys exceed the limits of %d and %d",
                          tensor_count, entry_count, INGOT_GGUF_MAX_TENSORS,
                          INGOT_GGUF_MAX_ENTRIES);
    }
    INGOT_TRY(read_entries(&in, entry_count));
    INGOT_TRY(choose_alignment(file));
    return read_tensors(&in, tensor_count);
}

static ingot_status find_contents(ingot_gguf *file) {
    ingot_string attachment;
    file->mapping = file->whole;
    if (ingot_sniff(file->whole) != INGOT_FILE_CONTEXT) {
        return INGOT_OK;
    }
    INGOT_TRY(ingot_binary_attachment(file->whole, &attachment));
    file->mapping = (ingot_mapping){(const uint8_t *)attachment.data, attachment.size};
    return attachment.size > 0
               ? INGOT_OK
               : ingot_fail(INGOT_BAD_FILE, "this context binary holds no language model");
}

static ingot_status load(ingot_gguf *file, const char *path) {
    file->path = ingot_arena_format(&file->arena, "%s", path);
    if (!file->path) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_file_map(path, &file->whole));
    INGOT_TRY_WITHIN(find_contents(file), "%s", path);
    INGOT_TRY_WITHIN(parse(file), "%s", path);
    return INGOT_OK;
}

ingot_status ingot_gguf_open(const char *path, ingot_gguf **file) {
    *file = ingot_alloc(1, sizeof **file);
    ingot_status status = *file ? load(*file, path) : ingot_fail_memory();
    if (status != INGOT_OK) {
        ingot_gguf_close(*file);
        *file = NULL;
    }
    return status;
}

void ingot_gguf_close(ingot_gguf *file) {
    if (!file) {
        return;
    }
    ingot_tensor_table_free(&file->tensors);
    ingot_string_map_free(&file->entries_by_key);
    ingot_arena_free(&file->arena);
    ingot_file_unmap(&file->whole);
    ingot_free(file);
}

const ingot_stored_tensor *ingot_gguf_tensor(const ingot_gguf *file, const char *name) {
    const ingot_stored_tensor *found = NULL;
    for (; file && !found; file = file->next_part) {
        found = ingot_tensor_table_find(&file->tensors, name);
    }
    return found;
}
