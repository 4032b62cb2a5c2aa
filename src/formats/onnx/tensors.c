#include "formats/onnx/tensors.h"

#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/protobuf.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UINT4 = 21,
    INT4 = 22,
    FLOAT_DATA = 4,
    INT32_DATA = 5,
    INT64_DATA = 7,
    DOUBLE_DATA = 10,
    UINT64_DATA = 11
};

static const struct {
    const char *name;
    uint32_t field; /* that holds its elements if they are not raw; zero if Ingot lacks the type */
    ingot_type type;
} types[] = {
    {.name = "undefined"},
    {"float", FLOAT_DATA, INGOT_TYPE_F32},
    {"uint8", INT32_DATA, INGOT_TYPE_U8},
    {"int8", INT32_DATA, INGOT_TYPE_I8},
    {"uint16", INT32_DATA, INGOT_TYPE_U16},
    {"int16", INT32_DATA, INGOT_TYPE_I16},
    {"int32", INT32_DATA, INGOT_TYPE_I32},
    {"int64", INT64_DATA, INGOT_TYPE_I64},
    {.name = "string"},
    {"bool", INT32_DATA, INGOT_TYPE_BOOL},
    {"float16", INT32_DATA, INGOT_TYPE_F16},
    {"double", DOUBLE_DATA, INGOT_TYPE_F64},
    {"uint32", UINT64_DATA, INGOT_TYPE_U32},
    {"uint64", UINT64_DATA, INGOT_TYPE_U64},
    {.name = "complex64"},
    {.name = "complex128"},
    {"bfloat16", INT32_DATA, INGOT_TYPE_BF16},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {.name = "uint4"},
    {.name = "int4"},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {.name = "uint2"},
    {.name = "int2"},
};

bool onnx_type_of(int64_t number, ingot_type *type) {
    bool exists = (size_t)number < INGOT_COUNT(types) && types[number].field != 0;
    *type = exists ? types[number].type : INGOT_TYPE_F32;
    return exists;
}

int64_t onnx_number_of(ingot_type type) {
    int64_t number = INGOT_COUNT(types) - 1;
    while (number > 0 && !(types[number].field != 0 && types[number].type == type)) {
        number--;
    }
    return number;
}

const char *onnx_type_name(int64_t number) {
    return (size_t)number < INGOT_COUNT(types) ? types[number].name : "unknown";
}

bool onnx_is_narrow(int64_t number) {
    return number == UINT4 || number == INT4;
}

/* By its text alone. Links are followed, as the Hugging Face cache consists of them. */
static bool stays_in_folder(const char *location) {
    size_t depth = 0;
    for (const char *part = location; *part; part += strspn(part, "/\\")) {
        ingot_string name = {part, strcspn(part, "/\\")};
        if (name.size == 0 || (ingot_string_is(name, "..") && depth-- == 0)) {
            return false;
        }
        depth += !ingot_string_is(name, "..") && !ingot_string_is(name, ".");
        part += name.size;
    }
    return depth > 0 && location[1] != ':';
}

/* With its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static ingot_status map_external(onnx_storage *storage, const char *location, ingot_mapping *file) {
    ingot_graph *owner = storage->owner;
    uint32_t index = (uint32_t)owner->file_count;
    if (ingot_string_map_get(&storage->files, ingot_string_of(location), &index)) {
        *file = owner->files[index];
        return INGOT_OK;
    }
    if (!stays_in_folder(location)) {
        return ingot_fail(INGOT_BAD_FILE,
                          "its data is at '%s', which is not inside the model's folder", location);
    }
    const char *path = ingot_arena_format(
        &owner->arena, "%.*s%s", folder_length(storage->model_path), storage->model_path, location);
    INGOT_TRY(path ? ingot_graph_map_file(owner, path, file) : ingot_fail_memory());
    return ingot_string_map_put(&storage->files, ingot_string_of(location), index);
}

static bool parse_size(const char *text, size_t *size) {
    char *end = NULL;
    if (text) {
        *size = strtoull(text, &end, 10);
    }
    return !text || (text[0] >= '0' && text[0] <= '9' && *end == '\0');
}

static ingot_status find_external(onnx_storage *storage, const onnx_tensor *tensor,
                                  ingot_string *bytes) {
    ingot_mapping file;
    size_t offset = 0;
    INGOT_TRY(map_external(storage, tensor->location, &file));
    if (!parse_size(tensor->offset, &offset) || !parse_size(tensor->length, &bytes->size)) {
        return ingot_fail(INGOT_BAD_FILE, "the offset and the length of its data must be numbers");
    }
    if (offset > file.size || bytes->size > file.size - offset) {
        return ingot_fail(INGOT_BAD_FILE,
                          "%s is truncated: it has %zu bytes, and needs %zu at offset %zu",
                          tensor->location, file.size, bytes->size, offset);
    }
    bytes->data = file.data ? (const char *)file.data + offset : "";
    return INGOT_OK;
}

/* Counts in bytes->size what the typed field holds, and copies as much as `room` takes. */
static ingot_status collect_listed(ingot_string message, uint32_t number, size_t item_size,
                                   char *room, size_t capacity, size_t *size) {
    bool is_malformed = false;
    *size = 0;
    for (ingot_proto_field field; ingot_proto_next(&message, &field, &is_malformed);) {
        bool is_fixed = number == FLOAT_DATA || number == DOUBLE_DATA;
        for (uint64_t value = 0;
             field.number == number && field.payload.size > 0 && !is_malformed;) {
            ingot_string item =
                is_fixed ? field.payload : (ingot_string){(const char *)&value, item_size};
            if (is_fixed) {
                field.payload.size = 0;
            } else {
                ingot_proto_next_varint(&field.payload, &value, &is_malformed);
            }
            if (*size + item.size <= capacity) {
                memcpy(room + *size, item.data, item.size);
            }
            *size += item.size;
        }
    }
    return is_malformed ? ingot_fail(INGOT_BAD_FILE, "its elements are malformed") : INGOT_OK;
}

static ingot_status widen_nibbles(ingot_arena *arena, size_t count, ingot_constant_desc *desc) {
    const uint8_t *pairs = desc->data;
    uint8_t *codes = ingot_arena_alloc(arena, count, 1);
    unsigned sign = desc->type == INGOT_TYPE_I8 ? 8 : 0;
    for (size_t i = 0; codes && i < count; i++) {
        codes[i] = (uint8_t)(((pairs[i / 2] >> i % 2 * 4 & 15) ^ sign) - sign);
    }
    desc->data = codes;
    desc->bytes = count;
    desc->storage = INGOT_BORROW_DATA;
    return codes ? INGOT_OK : ingot_fail_memory();
}

static ingot_status read_shape(const onnx_tensor *tensor, ingot_shape *shape, size_t *count) {
    if (tensor->dims.count > INGOT_MAX_RANK) {
        return ingot_fail(INGOT_LIMIT, "rank %zu exceeds %d", tensor->dims.count, INGOT_MAX_RANK);
    }
    *count = 1;
    for (shape->rank = 0; shape->rank < tensor->dims.count; shape->rank++) {
        size_t size = (size_t)tensor->dims.items[shape->rank];
        if (size >= INGOT_DIM_LIMIT || !ingot_size_mul(*count, size, count) ||
            *count >= INGOT_DIM_LIMIT) {
            return ingot_fail(INGOT_BAD_FILE, "a size is negative, or reaches the limit of 2^48");
        }
        shape->dims[shape->rank] = (ingot_dim)size;
    }
    return INGOT_OK;
}

static ingot_status read_data(onnx_storage *storage, const onnx_tensor *tensor,
                              ingot_constant_desc *desc) {
    bool is_narrow = onnx_is_narrow(tensor->type);
    size_t count;
    if (!onnx_type_of(tensor->type, &desc->type) && !is_narrow) {
        return ingot_fail(INGOT_UNSUPPORTED, "the type %s is not supported",
                          onnx_type_name(tensor->type));
    }
    desc->type = !is_narrow ? desc->type : tensor->type == INT4 ? INGOT_TYPE_I8 : INGOT_TYPE_U8;
    INGOT_TRY(read_shape(tensor, &desc->shape, &count));
    desc->bytes = is_narrow ? (count + 1) / 2 : count * ingot_type_size(desc->type);
    ingot_string found = tensor->raw;
    if (tensor->location) {
        found.size = desc->bytes;
        INGOT_TRY(find_external(storage, tensor, &found));
    } else if (!found.data) {
        size_t item_size = ingot_type_size(desc->type);
        size_t capacity = ingot_min(desc->bytes, tensor->message.size * item_size);
        char *room = ingot_arena_alloc(&storage->owner->arena, capacity, 1);
        INGOT_TRY(room ? collect_listed(tensor->message,
                                        is_narrow ? INT32_DATA : types[tensor->type].field,
                                        item_size, room, capacity, &found.size)
                       : ingot_fail_memory());
        found.data = room;
        desc->storage = INGOT_BORROW_DATA;
    }
    if (found.size != desc->bytes) {
        return ingot_fail(INGOT_BAD_FILE, "its shape needs %zu bytes, and it has %zu", desc->bytes,
                          found.size);
    }
    desc->data = found.data;
    return is_narrow ? widen_nibbles(&storage->owner->arena, count, desc) : INGOT_OK;
}

ingot_status onnx_read_tensor(onnx_storage *storage, const onnx_tensor *tensor,
                              ingot_constant_desc *desc) {
    *desc = (ingot_constant_desc){
        .struct_size = sizeof *desc, .name = tensor->name, .storage = INGOT_MAPPED_DATA};
    INGOT_TRY_WITHIN(read_data(storage, tensor, desc), "tensor '%s'", tensor->name);
    return INGOT_OK;
}

typedef struct file_search {
    const char *model_path;
    const char *path;
} file_search;

static bool tensor_reads(file_search search, const onnx_tensor *tensor) {
    char path[PATH_MAX];
    return tensor && tensor->location &&
           snprintf(path, sizeof path, "%.*s%s", folder_length(search.model_path),
                    search.model_path, tensor->location) < PATH_MAX &&
           ingot_path_same_file(path, search.path);
}

static bool graph_reads(file_search search, const onnx_graph *graph);

static bool node_reads(file_search search, const onnx_node *node) {
    bool found = false;
    for (size_t i = 0; i < node->attributes.count; i++) {
        const onnx_attribute *attribute = &node->attributes.items[i];
        found |= tensor_reads(search, attribute->tensor) ||
                 (attribute->graph && graph_reads(search, attribute->graph));
    }
    return found;
}

static bool graph_reads(file_search search, const onnx_graph *graph) {
    bool found = false;
    for (size_t i = 0; i < graph->initializer_count; i++) {
        found |= tensor_reads(search, &graph->initializers[i]);
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        found |= node_reads(search, &graph->nodes[i]);
    }
    return found;
}

ingot_status onnx_check_destination(const onnx_model *model, const char *model_path,
                                    const char *destination) {
    file_search search = {model_path, destination};
    bool found = graph_reads(search, model->graph);
    for (size_t i = 0; i < model->function_count; i++) {
        found |= node_reads(search, &model->functions[i].head) ||
                 graph_reads(search, &model->functions[i].body);
    }
    return found ? ingot_fail(INGOT_BAD_ARGUMENT,
                              "%s: the result would replace the external data of %s", destination,
                              model_path)
                 : INGOT_OK;
}
