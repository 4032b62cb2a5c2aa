#include "llm/transposed_rows.h"

#include "base/size.h"
#include "dtype/dtype.h"

#include <string.h>

enum {
    BAND = 32 /* rows at a time, so that both sides move through whole cache lines */
};

static inline void copy_columns(const ingot_stored_tensor *matrix, size_t first, size_t count,
                                size_t element_bytes, uint8_t *rows) {
    const size_t inputs = matrix->shape[0];
    for (size_t input = 0; input < inputs; input++) {
        const uint8_t *from =
            (const uint8_t *)matrix->data + (input * matrix->shape[1] + first) * element_bytes;
        for (size_t row = 0; row < count; row++) {
            memcpy(rows + (row * inputs + input) * element_bytes, from + row * element_bytes,
                   element_bytes);
        }
    }
}

static ingot_status write_rows(const void *source, size_t first, size_t count, uint8_t *rows) {
    const ingot_stored_tensor *stored = source;
    const size_t inputs = stored->shape[stored->rank - 2];
    const size_t outputs = stored->shape[stored->rank - 1];
    const size_t element_bytes = ingot_type_size(stored->type);
    for (size_t row = first, band; row < first + count; row += band) {
        ingot_stored_tensor matrix = ingot_stored_rows(stored, row / outputs * inputs, inputs);
        band = ingot_min(ingot_min(BAND, outputs - row % outputs), first + count - row);
        uint8_t *to = rows + (row - first) * inputs * element_bytes;
        if (element_bytes == sizeof(float)) { /* a constant size makes each copy one move */
            copy_columns(&matrix, row % outputs, band, sizeof(float), to);
        } else {
            copy_columns(&matrix, row % outputs, band, sizeof(uint16_t), to);
        }
        if ((row + band) % outputs == 0) { /* every row reads all of its matrix's pages */
            ingot_stored_release(&matrix);
        }
    }
    return INGOT_OK;
}

ingot_status ingot_transpose_stored(ingot_arena *arena, ingot_stored_tensor *tensor) {
    const ingot_stored_tensor *source = ingot_arena_copy(arena, tensor, 1, sizeof *tensor);
    if (!source) {
        return ingot_fail_memory();
    }
    tensor->shape[tensor->rank - 2] = source->shape[tensor->rank - 1];
    tensor->shape[tensor->rank - 1] = source->shape[tensor->rank - 2];
    tensor->data = NULL;
    tensor->lazy = (ingot_lazy_rows){write_rows, .source = source};
    return INGOT_OK;
}
