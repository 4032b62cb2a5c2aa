/* A tensor inside a mapped file, whatever the file's format. */
#ifndef INGOT_FORMATS_STORED_TENSOR_H
#define INGOT_FORMATS_STORED_TENSOR_H

#include "base/lazy_rows.h"
#include "base/string_map.h"

enum {
    INGOT_STORED_MAX_RANK = 8
};

/* Everything it points to lives as long as the open file. */
typedef struct ingot_stored_tensor {
    const char *name;
    const char *type_name; /* as its format spells it: "Q4_K", "F8_E4M3" */
    bool supported;        /* whether Ingot has the type; if not, `type` means nothing */
    ingot_type type;
    size_t rank;
    size_t shape[INGOT_STORED_MAX_RANK]; /* outermost first */
    size_t elements;
    const void *data; /* not necessarily aligned; NULL if the tensor is lazy */
    size_t bytes;
    bool is_copy; /* `data` is no file's, so its pages may not be given back */
    ingot_lazy_rows lazy;
} ingot_stored_tensor;

/* Fails, naming the tensor and its type, unless the type is supported. */
ingot_status ingot_stored_tensor_require_supported(const ingot_stored_tensor *tensor);

/* A tensor of rank 3 is a stack of matrices, such as a layer's experts. Any other counts as one. */
size_t ingot_stored_matrix_count(const ingot_stored_tensor *tensor);
ingot_stored_tensor ingot_stored_matrix(const ingot_stored_tensor *tensor, size_t index);

/* Some rows of a tensor that has any, counted over all axes but the last, as a matrix. */
ingot_stored_tensor ingot_stored_rows(const ingot_stored_tensor *tensor, size_t first,
                                      size_t count);

/* Copies or makes its `bytes`, and gives back the file's pages. */
ingot_status ingot_stored_read(const ingot_stored_tensor *tensor, void *data);

/* Gives back its pages, if it lies in a file. They stay readable. */
void ingot_stored_release(const ingot_stored_tensor *tensor);

/* Whether it can hold E8M0, the scales of the MX formats, which most writers call U8. */
bool ingot_stored_holds_exponents(const ingot_stored_tensor *tensor);

/* Sets `elements` and `bytes` from the shape, for a type with blocks of the given size. */
ingot_status ingot_stored_tensor_measure(ingot_stored_tensor *tensor, size_t block_elements,
                                         size_t block_bytes);

/* A file's tensors, in its own order. Start from {0}. */
typedef struct ingot_tensor_table {
    ingot_stored_tensor *items;
    size_t count;
    size_t capacity;
    ingot_string_map by_name;
} ingot_tensor_table;

/* Borrows the tensor's name, and refuses one that the table already has. */
ingot_status ingot_tensor_table_add(ingot_tensor_table *table, const ingot_stored_tensor *tensor);

/* Refuses the tensors from `first` on if together they exceed their file. Only overlapping ones
 * can, and loading them would take memory out of all proportion to the file. */
ingot_status ingot_tensor_table_check_total(const ingot_tensor_table *table, size_t first,
                                            size_t file_bytes);

/* NULL if there is none. */
const ingot_stored_tensor *ingot_tensor_table_find(const ingot_tensor_table *table,
                                                   const char *name);

void ingot_tensor_table_free(ingot_tensor_table *table);

#endif
