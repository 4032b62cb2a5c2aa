#include "formats/stored_tensor.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/size.h"

#include <string.h>

ingot_status ingot_stored_tensor_require_supported(const ingot_stored_tensor *tensor) {
    if (!tensor->supported) {
        return ingot_fail(INGOT_UNSUPPORTED, "tensor '%.200s' has type %s, which is not supported",
                          tensor->name, tensor->type_name);
    }
    return INGOT_OK;
}

size_t ingot_stored_matrix_count(const ingot_stored_tensor *tensor) {
    return tensor->rank == 3 ? tensor->shape[0] : 1;
}

ingot_stored_tensor ingot_stored_matrix(const ingot_stored_tensor *tensor, size_t index) {
    return tensor->rank == 3 ? ingot_stored_rows(tensor, index * tensor->shape[1], tensor->shape[1])
                             : *tensor;
}

static size_t count_rows(const ingot_stored_tensor *tensor) {
    return tensor->elements / tensor->shape[tensor->rank - 1];
}

ingot_stored_tensor ingot_stored_rows(const ingot_stored_tensor *tensor, size_t first,
                                      size_t count) {
    size_t row_bytes = tensor->bytes / count_rows(tensor);
    ingot_stored_tensor rows = *tensor;
    rows.rank = 2;
    rows.shape[0] = count;
    rows.shape[1] = tensor->shape[tensor->rank - 1];
    rows.elements = count * rows.shape[1];
    rows.bytes = count * row_bytes;
    if (ingot_is_lazy(&tensor->lazy)) {
        rows.lazy.first += first;
    } else {
        rows.data = (const uint8_t *)tensor->data + first * row_bytes;
    }
    return rows;
}

ingot_status ingot_stored_read(const ingot_stored_tensor *tensor, void *data) {
    if (ingot_is_lazy(&tensor->lazy)) {
        return ingot_lazy_rows_write(&tensor->lazy, 0, count_rows(tensor), data);
    }
    memcpy(data, tensor->data, tensor->bytes);
    ingot_stored_release(tensor);
    return INGOT_OK;
}

void ingot_stored_release(const ingot_stored_tensor *tensor) {
    if (tensor->data && !tensor->is_copy) {
        ingot_file_release_pages(tensor->data, tensor->bytes);
    }
}

bool ingot_stored_holds_exponents(const ingot_stored_tensor *tensor) {
    return strcmp(tensor->type_name, "U8") == 0 || strcmp(tensor->type_name, "F8_E8M0") == 0;
}

ingot_status ingot_stored_tensor_measure(ingot_stored_tensor *tensor, size_t block_elements,
                                         size_t block_bytes) {
    size_t row = tensor->rank > 0 ? tensor->shape[tensor->rank - 1] : 1;
    if (row % block_elements != 0) {
        return ingot_fail(INGOT_BAD_FILE, "a row of %zu elements is not whole %s blocks of %zu",
                          row, tensor->type_name, block_elements);
    }
    bool fits = true;
    tensor->elements = 1;
    for (size_t axis = 0; fits && axis < tensor->rank; axis++) {
        fits = ingot_size_mul(tensor->elements, tensor->shape[axis], &tensor->elements);
    }
    if (!fits || !ingot_size_mul(tensor->elements / block_elements, block_bytes, &tensor->bytes)) {
        return ingot_fail(INGOT_BAD_FILE, "its size overflows 64 bits");
    }
    return INGOT_OK;
}

ingot_status ingot_tensor_table_add(ingot_tensor_table *table, const ingot_stored_tensor *tensor) {
    if (ingot_tensor_table_find(table, tensor->name)) {
        return ingot_fail(INGOT_BAD_FILE, "tensor '%.200s' appears twice", tensor->name);
    }
    INGOT_TRY(INGOT_GROW(table->items, table->capacity, table->count + 1));
    INGOT_TRY(ingot_string_map_put(&table->by_name, ingot_string_of(tensor->name),
                                   (uint32_t)table->count));
    table->items[table->count++] = *tensor;
    return INGOT_OK;
}

ingot_status ingot_tensor_table_check_total(const ingot_tensor_table *table, size_t first,
                                            size_t file_bytes) {
    size_t total = 0;
    for (size_t i = first; i < table->count; i++) {
        if (!ingot_size_add(total, table->items[i].bytes, &total) || total > file_bytes) {
            return ingot_fail(INGOT_BAD_FILE,
                              "the tensors overlap: together they exceed the file's %zu bytes",
                              file_bytes);
        }
    }
    return INGOT_OK;
}

const ingot_stored_tensor *ingot_tensor_table_find(const ingot_tensor_table *table,
                                                   const char *name) {
    uint32_t index;
    if (!ingot_string_map_get(&table->by_name, ingot_string_of(name), &index)) {
        return NULL;
    }
    return &table->items[index];
}

void ingot_tensor_table_free(ingot_tensor_table *table) {
    ingot_free(table->items);
    ingot_string_map_free(&table->by_name);
    *table = (ingot_tensor_table){0};
}
