/* What lies where in a context's instruction buffer. Code is written once, and stays until the
 * buffer is full. */
#ifndef INGOT_BACKENDS_NPU_ARRAY_STORE_H
#define INGOT_BACKENDS_NPU_ARRAY_STORE_H

#include "backends/npu/array/compile.h"
#include "base/string_map.h"

/* Start from {room}. Each piece of code follows its key. */
typedef struct ingot_array_store {
    ingot_pages room;
    size_t used;
    ingot_string_map offsets;
} ingot_array_store;

enum {
    INGOT_ARRAY_NO_ROOM = 0 /* in place of an offset */
};

/* Gives the offset of the step's code, which it compiles unless it is there. Fails with
 * INGOT_LIMIT, and the size, if even an empty buffer has no room for it. */
ingot_status ingot_array_provide(ingot_array_store *self, const ingot_array_step *step,
                                 size_t columns, uint32_t *offset);

/* Takes code that was compiled before, if there is room. */
ingot_status ingot_array_adopt(ingot_array_store *self, uint64_t key, ingot_string code);

ingot_string ingot_array_code_at(const ingot_array_store *self, uint32_t offset);

/* No job may still use the code. This also frees all but the room. */
void ingot_array_clear(ingot_array_store *self);

#endif
