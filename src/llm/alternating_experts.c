#include "llm/alternating_experts.h"

#include "base/size.h"
#include "llm/fp4_rows.h"
#include "llm/scales.h"
#include "llm/transposed_rows.h"

#include <string.h>

enum {
    BAND = 32, /* pairs of rows that are read at a time */
    BLOCK_BYTES = 16
};

/* Each expert's even rows, then its odd ones. `source` is [experts, 2 * outputs, inputs]. */
static ingot_status write_sorted(const void *source, size_t first, size_t count, uint8_t *rows) {
    const ingot_stored_tensor *both = source;
    const size_t outputs = both->shape[1] / 2;
    const size_t row_bytes = ingot_stored_rows(both, 0, 1).bytes;
    uint8_t *pairs = ingot_alloc(2 * ingot_min(BAND, count), row_bytes);
    ingot_status status = pairs ? INGOT_OK : ingot_fail_memory();
    for (size_t row = first, band; row < first + count && status == INGOT_OK; row += band) {
        const size_t half = row / outputs;
        band = ingot_min(ingot_min(BAND, outputs - row % outputs), first + count - row);
        ingot_stored_tensor part =
            ingot_stored_rows(both, 2 * (half / 2 * outputs + row % outputs), 2 * band);
        status = ingot_stored_read(&part, pairs);
        for (size_t i = 0; i < band; i++) {
            memcpy(rows + (row - first + i) * row_bytes, pairs + (2 * i + half % 2) * row_bytes,
                   row_bytes);
        }
    }
    ingot_free(pairs);
    return status;
}

static bool ends_with(const ingot_stored_tensor *tensor, const char *ending) {
    return ingot_string_ends_with(ingot_string_of(tensor->name), ending);
}

static const char *with_ending(ingot_arena *arena, const char *name, const char *old,
                               const char *ending) {
    return ingot_arena_format(arena, "%.*s%s", (int)(strlen(name) - strlen(old)), name, ending);
}

/* `tensor` is [experts, outputs, inputs]. */
static ingot_status add_projection(ingot_arena *arena, ingot_stored_tensor tensor,
                                   ingot_tensor_table *plain) {
    if (ends_with(&tensor, ".gate_up_proj")) {
        const void *both = ingot_arena_copy(arena, &tensor, 1, sizeof tensor);
        tensor.lazy = (ingot_lazy_rows){write_sorted, .source = both};
        INGOT_TRY(both ? INGOT_OK : ingot_fail_memory());
    }
    return ingot_tensor_table_add(plain, &tensor);
}

static ingot_status add_floats(ingot_arena *arena, ingot_stored_tensor tensor,
                               ingot_tensor_table *plain) {
    if (!ingot_holds_floats(&tensor) || tensor.rank != 3 || tensor.elements == 0) {
        return ingot_fail(INGOT_BAD_FILE, "expected floats [experts, inputs, outputs]");
    }
    INGOT_TRY(ingot_transpose_stored(arena, &tensor));
    return add_projection(arena, tensor, plain);
}

static ingot_status add_blocks(ingot_arena *arena, const ingot_tensor_table *stored,
                               const ingot_stored_tensor *blocks, ingot_tensor_table *plain) {
    const char *name = with_ending(arena, blocks->name, "_blocks", "");
    const char *scales_name = with_ending(arena, blocks->name, "_blocks", "_scales");
    if (!name || !scales_name) {
        return ingot_fail_memory();
    }
    if (strcmp(blocks->type_name, "U8") != 0 || blocks->rank != 4 || blocks->elements == 0 ||
        blocks->shape[3] != BLOCK_BYTES) {
        return ingot_fail(INGOT_BAD_FILE, "expected U8 [experts, outputs, inputs / 32, 16]");
    }
    const ingot_stored_tensor *scales = ingot_tensor_table_find(stored, scales_name);
    if (!scales || !ingot_stored_holds_exponents(scales) || scales->rank != 3 ||
        memcmp(scales->shape, blocks->shape, 3 * sizeof *blocks->shape) != 0) {
        return ingot_fail(INGOT_BAD_FILE, "expected '%s' of U8 [%zu, %zu, %zu] beside it",
                          scales_name, blocks->shape[0], blocks->shape[1], blocks->shape[2]);
    }
    const size_t rows = blocks->shape[0] * blocks->shape[1];
    const ingot_stored_tensor exponents = ingot_stored_rows(scales, 0, rows);
    ingot_stored_tensor codes = *blocks;
    codes.rank = 2;
    codes.shape[0] = rows;
    codes.shape[1] = blocks->shape[2] * BLOCK_BYTES;

    ingot_stored_tensor tensor;
    INGOT_TRY(ingot_fp4_rows(arena, INGOT_TYPE_MXFP4, &codes, &exponents, &tensor));
    tensor.name = name;
    tensor.rank = 3;
    tensor.shape[2] = tensor.shape[1];
    memcpy(tensor.shape, blocks->shape, 2 * sizeof *blocks->shape);
    return add_projection(arena, tensor, plain);
}

static ingot_status split_biases(ingot_arena *arena, const ingot_stored_tensor *both,
                                 ingot_tensor_table *plain) {
    if (!ingot_holds_floats(both) || both->rank != 2 || both->shape[1] % 2 != 0) {
        return ingot_fail(INGOT_BAD_FILE, "expected floats [experts, 2 * outputs]");
    }
    static const char *const endings[] = {"[::2]", "[1::2]"};
    for (size_t half = 0; half < INGOT_COUNT(endings); half++) {
        float *values = ingot_arena_alloc(arena, both->elements / 2, sizeof *values);
        ingot_stored_tensor tensor = ingot_scales_as_tensor(values, both->elements / 2);
        tensor.name = with_ending(arena, both->name, "", endings[half]);
        if (!values || !tensor.name) {
            return ingot_fail_memory();
        }
        for (size_t i = 0; i < tensor.elements; i++) {
            values[i] = ingot_float_at(both, 2 * i + half);
        }
        tensor.rank = 2;
        tensor.shape[0] = both->shape[0];
        tensor.shape[1] = both->shape[1] / 2;
        INGOT_TRY(ingot_tensor_table_add(plain, &tensor));
    }
    return INGOT_OK;
}

static ingot_status untangle(ingot_arena *arena, const ingot_tensor_table *stored,
                             const ingot_stored_tensor *tensor, ingot_tensor_table *plain) {
    if (ends_with(tensor, ".gate_up_proj") || ends_with(tensor, ".down_proj")) {
        return add_floats(arena, *tensor, plain);
    }
    if (ends_with(tensor, "_proj_blocks")) {
        return add_blocks(arena, stored, tensor, plain);
    }
    if (ends_with(tensor, ".gate_up_proj_bias")) {
        return split_biases(arena, tensor, plain);
    }
    return ends_with(tensor, "_proj_scales") ? INGOT_OK : ingot_tensor_table_add(plain, tensor);
}

ingot_status ingot_untangle_experts(ingot_arena *arena, const ingot_tensor_table *stored,
                                    ingot_tensor_table *plain) {
    for (size_t i = 0; i < stored->count; i++) {
        INGOT_TRY_WITHIN(untangle(arena, stored, &stored->items[i], plain), "tensor '%s'",
                         stored->items[i].name);
    }
    return INGOT_OK;
}
