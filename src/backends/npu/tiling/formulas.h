/* Adding formulas to a tiling table. Equal ones are stored once, and numbers are folded. The calls
 * need no checks: the writer keeps its first failure. */
#ifndef INGOT_BACKENDS_NPU_TILING_FORMULAS_H
#define INGOT_BACKENDS_NPU_TILING_FORMULAS_H

#include "backends/npu/table/table.h"

typedef ingot_npu_value value;

/* Start from {table}. */
typedef struct ingot_npu_writer {
    ingot_npu_table *table;
    ingot_status status;
    ingot_string_map known;
    ingot_arena arena;
    INGOT_NPU_TABLE_ARRAY(levels, uint8_t) /* by formula: a bit for each level that it depends on */
    value *sizes;                          /* by the graph's formula */
} ingot_npu_writer;

#define INGOT_NPU_APPEND(writer, array, ...)                                                       \
    do {                                                                                           \
        if ((writer)->status == INGOT_OK &&                                                        \
            ((writer)->status = INGOT_GROW((array).items, (array).capacity, (array).count + 1)) == \
                INGOT_OK) {                                                                        \
            (array).items[(array).count++] = __VA_ARGS__;                                          \
        }                                                                                          \
    } while (0)

void ingot_npu_writer_free(ingot_npu_writer *w);

uint64_t ingot_npu_add_name(ingot_npu_writer *w, const char *name);

/* Adds the graph's symbols and formulas. ingot_npu_size then translates its sizes. */
void ingot_npu_import_sizes(ingot_npu_writer *w, const ingot_dims *dims);

static inline value ingot_npu_size(const ingot_npu_writer *w, ingot_dim size) {
    return ingot_dim_is_number(size) ? size : w->sizes[ingot_dim_index(size)];
}

value ingot_npu_apply(ingot_npu_writer *w, ingot_npu_operator operation, value a, value b, value c);

static inline bool varies_by_tile(const ingot_npu_writer *w, value x) {
    return !ingot_dim_is_number(x) && w->levels.items[ingot_dim_index(x)] >> INGOT_NPU_PER_TILE & 1;
}

static inline value plus(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_ADD, a, b, 0);
}

static inline value minus(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_SUBTRACT, a, b, 0);
}

static inline value times(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_MULTIPLY, a, b, 0);
}

static inline value over(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_DIVIDE, a, b, 0);
}

static inline value lesser(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_MINIMUM, a, b, 0);
}

static inline value greater(ingot_npu_writer *w, value a, value b) {
    return ingot_npu_apply(w, INGOT_NPU_MAXIMUM, a, b, 0);
}

static inline value if_less(ingot_npu_writer *w, value a, value b, value then, value otherwise) {
    return ingot_npu_apply(w, INGOT_NPU_IF_NEGATIVE, minus(w, a, b), then, otherwise);
}

static inline value modulo(ingot_npu_writer *w, value a, value b) {
    return minus(w, a, times(w, over(w, a, b), b));
}

/* How many parts of `size` cover `total`. */
static inline value parts_of(ingot_npu_writer *w, value total, value size) {
    return ingot_npu_apply(w, INGOT_NPU_DIVIDE_UP, total, size, 0);
}

static inline value rounded_up(ingot_npu_writer *w, value a, value multiple) {
    return times(w, parts_of(w, a, multiple), multiple);
}

static inline value checked(ingot_npu_writer *w, value index, value bound, ingot_fault fault) {
    return ingot_npu_apply(w, INGOT_NPU_CHECK, index, bound, fault);
}

static inline value repeat_index(ingot_npu_writer *w) {
    return ingot_npu_apply(w, INGOT_NPU_INDEX, INGOT_NPU_PER_REPEAT, 0, 0);
}

#endif
