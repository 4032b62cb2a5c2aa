/* A model that is split into NAME-00001-of-0000N.gguf and so on. The first has the metadata. */
#ifndef INGOT_FORMATS_GGUF_PARTS_H
#define INGOT_FORMATS_GGUF_PARTS_H

#include "formats/gguf.h"

/* Those after the first. Start from {0}. */
typedef struct ingot_gguf_parts {
    ingot_gguf **files;
    size_t count;
    size_t capacity;
} ingot_gguf_parts;

/* Adds all of the model's tensors to `tensors`, whether or not it is split. Errors name the file.
 * The caller closes the parts after a failure too. */
ingot_status ingot_gguf_open_parts(ingot_gguf *first, ingot_gguf_parts *parts,
                                   ingot_tensor_table *tensors);
void ingot_gguf_close_parts(ingot_gguf_parts *parts);

#endif
