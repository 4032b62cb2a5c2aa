/* The file: a 64-bit length, that many bytes of JSON that describe the tensors, their data. */
#include "formats/safetensors.h"

#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/sniff.h"

#include <string.h>

/* One is supported as soon as dtype/dtype.c has a row of the same name. */
static const struct {
    const char *name;
    size_t bits;
} types[] = {
    {"F64", 64},    {"F32", 32},    {"F16", 16},        {"BF16", 16},       {"F8_E4M3", 8},
    {"F8_E5M2", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8}, {"F8_E5M2FNUZ", 8}, {"F6_E2M3", 6},
    {"F6_E3M2", 6}, {"F4", 4},      {"I64", 64},        {"I32", 32},        {"I16", 16},
    {"I8", 8},      {"U64", 64},    {"U32", 32},        {"U16", 16},        {"U8", 8},
    {"BOOL", 8},    {"C64", 64},
};

/* Reads an array of at most `capacity` integers, none negative. */
static bool read_sizes(const ingot_json *array, size_t capacity, size_t *sizes, size_t *count) {
    if (!ingot_json_is(array, INGOT_JSON_ARRAY) || array->count > capacity) {
        return false;
    }
    for (size_t i = 0; i < array->count; i++) {
        if (array->items[i].kind != INGOT_JSON_INTEGER || array->items[i].integer < 0) {
            return false;
        }
        sizes[i] = (size_t)array->items[i].integer;
    }
    *count = array->count;
    return true;
}

static ingot_status read_type(const char *name, ingot_stored_tensor *tensor, size_t *bits) {
    if (!name) {
        return ingot_fail(INGOT_BAD_FILE, "\"dtype\" must be a string");
    }
    for (size_t i = 0; i < INGOT_COUNT(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            tensor->type_name = types[i].name;
            tensor->supported = ingot_type_from_name(name, &tensor->type);
            *bits = types[i].bits;
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "unknown dtype '%.40s'", name);
}

/* `offset` counts from the start of the data; it and the tensor's end are below 2^63. */
static ingot_status read_description(const ingot_json *member, ingot_stored_tensor *tensor,
                                     size_t *offset) {
    if (strlen(member->key.data) != member->key.size) {
        return ingot_fail(INGOT_BAD_FILE, "its name holds NUL");
    }
    size_t bits;
    INGOT_TRY(read_type(ingot_json_text(ingot_json_get(member, "dtype")), tensor, &bits));
    if (!read_sizes(ingot_json_get(member, "shape"), INGOT_STORED_MAX_RANK, tensor->shape,
                    &tensor->rank)) {
        return ingot_fail(INGOT_BAD_FILE, "\"shape\" must be an array of at most %d sizes",
                          INGOT_STORED_MAX_RANK);
    }
    size_t range[2];
    size_t count;
    if (!read_sizes(ingot_json_get(member, "data_offsets"), 2, range, &count) || count != 2 ||
        range[0] > range[1]) {
        return ingot_fail(INGOT_BAD_FILE, "\"data_offsets\" must be a start and an end");
    }
    /* Measured in bits at first, since some types are narrower than a byte. */
    INGOT_TRY(ingot_stored_tensor_measure(tensor, 1, bits));
    tensor->bytes = tensor->bytes / 8 + (tensor->bytes % 8 != 0);
    if (tensor->bytes != range[1] - range[0]) {
        return ingot_fail(INGOT_BAD_FILE, "its shape and type need %zu bytes, its offsets span %zu",
                          tensor->bytes, range[1] - range[0]);
    }
    *offset = range[0];
    return INGOT_OK;
}

static ingot_status read_tensors(ingot_safetensors *weights, ingot_safetensors_shard *shard,
                                 const ingot_json *header, size_t data_start) {
    size_t first = weights->tensors.count;
    size_t needed = data_start;
    for (size_t i = 0; i < header->count; i++) {
        const ingot_json *member = &header->items[i];
        if (ingot_string_is(member->key, "__metadata__")) {
            shard->metadata = member->kind == INGOT_JSON_OBJECT ? member : NULL;
            continue;
        }
        ingot_stored_tensor tensor = {.name = member->key.data};
        size_t offset;
        INGOT_TRY_WITHIN(read_description(member, &tensor, &offset), "tensor '%.200s'",
                         tensor.name);
        needed = ingot_max(needed, data_start + offset + tensor.bytes);
        if (needed <= shard->mapping.size) { /* otherwise go on, to learn the whole size */
            tensor.data = shard->mapping.data + data_start + offset;
            INGOT_TRY(ingot_tensor_table_add(&weights->tensors, &tensor));
        }
    }
    if (needed > shard->mapping.size) {
        return ingot_fail_truncated(needed, shard->mapping.size);
    }
    return ingot_tensor_table_check_total(&weights->tensors, first, shard->mapping.size);
}

static ingot_status parse(ingot_safetensors *weights, ingot_safetensors_shard *shard) {
    if (ingot_sniff(shard->mapping) != INGOT_FILE_SAFETENSORS) {
        return ingot_fail_wrong_kind(shard->mapping, "a safetensors file");
    }
    uint64_t header_bytes; /* below 2^32, or the file would not have been recognized */
    memcpy(&header_bytes, shard->mapping.data, sizeof header_bytes);
    size_t data_start = sizeof header_bytes + header_bytes;
    if (data_start > shard->mapping.size) {
        return ingot_fail_truncated(data_start, shard->mapping.size);
    }
    ingot_string text = {(const char *)shard->mapping.data + sizeof header_bytes, header_bytes};
    const ingot_json *header; /* an object, since it opens with a brace */
    INGOT_TRY_WITHIN(ingot_json_parse(&weights->arena, text, &header), "header");
    return read_tensors(weights, shard, header, data_start);
}

static ingot_status add_shard(ingot_safetensors *weights, const char *path) {
    INGOT_TRY(INGOT_GROW(weights->shards, weights->shard_capacity, weights->shard_count + 1));
    ingot_safetensors_shard *shard = &weights->shards[weights->shard_count++];
    *shard = (ingot_safetensors_shard){.path = ingot_arena_format(&weights->arena, "%s", path)};
    if (!shard->path) {
        return ingot_fail_memory();
    }
    INGOT_TRY(ingot_file_map(path, &shard->mapping));
    INGOT_TRY_WITHIN(parse(weights, shard), "%s", path);
    return INGOT_OK;
}

/* Judges the name alone: in the Hugging Face cache every file is a link out of its folder. */
static bool is_file_name(const ingot_json *value) {
    const char *name = ingot_json_text(value);
    return name && name[0] != '\0' && strcspn(name, "/") == value->string.size &&
           strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

ingot_status ingot_safetensors_read_index(ingot_arena *arena, const char *path,
                                          const ingot_json **weight_map) {
    const ingot_json *index;
    INGOT_TRY(ingot_json_read_file(arena, path, &index));
    const ingot_json *map = ingot_json_get(index, "weight_map");
    if (!ingot_json_is(map, INGOT_JSON_OBJECT) || map->count == 0) {
        return ingot_fail(INGOT_BAD_FILE, "%s: expected a \"weight_map\" that lists tensors", path);
    }
    for (size_t i = 0; i < map->count; i++) {
        if (!is_file_name(&map->items[i])) {
            return ingot_fail(INGOT_BAD_FILE,
                              "%s: the shard of '%.200s' must be a file in the same folder", path,
                              map->items[i].key.data);
        }
    }
    *weight_map = map;
    return INGOT_OK;
}

static ingot_status add_listed_shards(ingot_safetensors *weights, const char *folder,
                                      const ingot_json *map, ingot_string_map *opened) {
    for (size_t i = 0; i < map->count; i++) {
        const char *tensor = map->items[i].key.data;
        ingot_string shard = map->items[i].string;
        if (!ingot_string_map_get(opened, shard, NULL)) {
            const char *path = ingot_arena_format(&weights->arena, "%s/%s", folder, shard.data);
            INGOT_TRY(path ? add_shard(weights, path) : ingot_fail_memory());
            INGOT_TRY(ingot_string_map_put(opened, shard, 0));
        }
        if (!ingot_safetensors_tensor(weights, tensor)) {
            return ingot_fail(INGOT_BAD_FILE, "%s/%s: lacks tensor '%.200s', which %s puts there",
                              folder, shard.data, tensor, INGOT_SAFETENSORS_INDEX);
        }
    }
    return INGOT_OK;
}

static ingot_status add_folder(ingot_safetensors *weights, const char *folder) {
    const char *single =
        ingot_arena_format(&weights->arena, "%s/%s", folder, INGOT_SAFETENSORS_WEIGHTS);
    const char *index =
        ingot_arena_format(&weights->arena, "%s/%s", folder, INGOT_SAFETENSORS_INDEX);
    if (!single || !index) {
        return ingot_fail_memory();
    }
    if (ingot_path_exists(single)) {
        return add_shard(weights, single);
    }
    if (!ingot_path_exists(index)) {
        return ingot_fail(INGOT_BAD_FILE, "%s: the folder holds neither %s nor %s", folder,
                          INGOT_SAFETENSORS_WEIGHTS, INGOT_SAFETENSORS_INDEX);
    }
    const ingot_json *map;
    INGOT_TRY(ingot_safetensors_read_index(&weights->arena, index, &map));
    ingot_string_map opened = {0};
    ingot_status status = add_listed_shards(weights, folder, map, &opened);
    ingot_string_map_free(&opened);
    return status;
}

ingot_status ingot_safetensors_open(const char *path, ingot_safetensors **weights) {
    *weights = ingot_alloc(1, sizeof **weights);
    if (!*weights) {
        return ingot_fail_memory();
    }
    ingot_status status =
        ingot_path_is_folder(path) ? add_folder(*weights, path) : add_shard(*weights, path);
    if (status != INGOT_OK) {
        ingot_safetensors_close(*weights);
        *weights = NULL;
    }
    return status;
}

void ingot_safetensors_close(ingot_safetensors *weights) {
    if (!weights) {
        return;
    }
    for (size_t i = 0; i < weights->shard_count; i++) {
        ingot_file_unmap(&weights->shards[i].mapping);
    }
    ingot_free(weights->shards);
    ingot_tensor_table_free(&weights->tensors);
    ingot_arena_free(&weights->arena);
    ingot_free(weights);
}

const ingot_stored_tensor *ingot_safetensors_tensor(const ingot_safetensors *weights,
                                                    const char *name) {
    return ingot_tensor_table_find(&weights->tensors, name);
}
