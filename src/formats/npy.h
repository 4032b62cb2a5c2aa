/* Writing a float32 array as NumPy's .npy: the shape first, the values as they become known. */
#ifndef INGOT_FORMATS_NPY_H
#define INGOT_FORMATS_NPY_H

#include "base/string.h"

/* Such as "<f4"; NULL for a type that NumPy lacks. */
const char *ingot_npy_description(ingot_type type);

/* What precedes the elements, in an empty buffer. */
ingot_status ingot_npy_format_header(ingot_buffer *header, ingot_type type, size_t rank,
                                     const size_t *shape);

typedef struct ingot_npy_writer ingot_npy_writer;

/* Nothing appears at `path` before the commit. `rank` is at most 8. */
ingot_status ingot_npy_open(const char *path, size_t rank, const size_t *shape,
                            ingot_npy_writer **writer);

/* The next `count` values, in row-major order. */
ingot_status ingot_npy_write(ingot_npy_writer *writer, const float *values, size_t count);

/* Both free `writer`. Discarding accepts NULL; a commit fails, and discards, if values are
 * missing. */
ingot_status ingot_npy_commit(ingot_npy_writer *writer);
void ingot_npy_discard(ingot_npy_writer *writer);

#endif
