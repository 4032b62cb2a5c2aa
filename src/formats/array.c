#include "formats/array.h"

#include "base/size.h"
#include "dtype/dtype.h"
#include "formats/npy.h"
#include "formats/onnx/tensors.h"
#include "formats/sniff.h"

#include <stdlib.h>
#include <string.h>

/* What follows a key of the header, which is a Python dictionary; "" if it is missing. */
static const char *entry_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static ingot_status read_type(const char *description, ingot_type *type) {
    size_t length = strcspn(description, "'\"");
    for (*type = 0; *type < (ingot_type)INGOT_TYPE_COUNT; ++*type) {
        const char *own = ingot_npy_description(*type);
        if (own && ingot_string_is((ingot_string){description, length}, own)) {
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_UNSUPPORTED, "expected little-endian numbers, found the type '%.*s'",
                      (int)ingot_min(length, 20), description);
}

static ingot_status read_shape(const char *text, ingot_value *array) {
    array->count = 1;
    bool fits = *text == '(';
    while (fits && *(text += strspn(text, "(, L")) != ')') {
        char *end;
        size_t size = strtoull(text, &end, 10);
        fits = end != text && array->rank < INGOT_MAX_RANK && size < INGOT_DIM_LIMIT &&
               ingot_size_mul(array->count, size, &array->count) && array->count < INGOT_DIM_LIMIT;
        if (fits) {
            array->shape[array->rank++] = size;
        }
        text = end;
    }
    return fits ? INGOT_OK
                : ingot_fail(INGOT_BAD_FILE, "its shape is malformed, or has more than %d axes",
                             INGOT_MAX_RANK);
}

/* np.save writes a transposed array column by column. */
static void copy_elements(const uint8_t *stored, bool by_columns, const ingot_value *array) {
    ingot_value source = {.data = (void *)stored};
    ingot_cursor cursor = ingot_cursor_over(array, NULL, 0);
    for (size_t axis = 0, stride = 1; axis < array->rank; stride *= array->shape[axis++]) {
        cursor.strides[0][axis] = stride;
    }
    for (size_t i = 0; by_columns && i < array->count; i++, ingot_cursor_advance(&cursor)) {
        ingot_copy_elements(array, i, &source, cursor.at[0], 1);
    }
    ingot_copy_elements(array, 0, &source, 0, by_columns ? 0 : array->count);
}

ingot_status ingot_npy_read(ingot_arena *arena, ingot_mapping file, ingot_value *array) {
    const size_t length_at = 8;
    if (ingot_sniff(file) != INGOT_FILE_NPY || file.size < length_at + sizeof(uint32_t)) {
        return ingot_fail_wrong_kind(file, "a NumPy array");
    }
    uint32_t length = 0;
    size_t start = length_at + (file.data[6] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    memcpy(&length, file.data + length_at, start - length_at);
    if (length > file.size - start) {
        return ingot_fail_truncated(start + length, file.size);
    }
    const char *header = ingot_arena_text(arena, (const char *)file.data + start, length);
    *array = (ingot_value){0};
    INGOT_TRY(header ? read_type(entry_of(header, "descr"), &array->type) : ingot_fail_memory());
    INGOT_TRY(read_shape(entry_of(header, "shape"), array));
    start += length;
    if (ingot_value_bytes(array) > file.size - start) {
        return ingot_fail_truncated(start + ingot_value_bytes(array), file.size);
    }
    if (!(array->data = ingot_arena_alloc(arena, ingot_value_bytes(array), 1))) {
        return ingot_fail_memory();
    }
    copy_elements(file.data + start, entry_of(header, "fortran_order")[0] == 'T', array);
    return INGOT_OK;
}

static ingot_status read_message(onnx_storage *storage, ingot_arena *arena, ingot_mapping file,
                                 ingot_value *array) {
    onnx_tensor tensor;
    ingot_constant_desc desc;
    INGOT_TRY(onnx_parse_tensor(&storage->owner->arena, file, &tensor));
    INGOT_TRY(onnx_read_tensor(storage, &tensor, &desc));
    *array = ingot_value_of(&(ingot_tensor){.type = desc.type, .shape = desc.shape},
                            ingot_arena_copy(arena, desc.data, desc.bytes, 1), NULL);
    return array->data ? INGOT_OK : ingot_fail_memory();
}

ingot_status ingot_pb_read(ingot_arena *arena, const char *path, ingot_mapping file,
                           ingot_value *array) {
    ingot_graph owner = {0};
    onnx_storage storage = {path, .owner = &owner};
    ingot_status status = read_message(&storage, arena, file, array);
    ingot_string_map_free(&storage.files);
    ingot_graph_release(&owner);
    return status;
}
