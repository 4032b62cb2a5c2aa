/* NVFP4 weights as ModelOpt and compressed-tensors save them: the elements, the block scales and
 * the tensor scales lie in tensors of their own, which share the stem of their names. */
#ifndef INGOT_LLM_PACKED_WEIGHTS_H
#define INGOT_LLM_PACKED_WEIGHTS_H

#include "base/memory.h"
#include "formats/stored_tensor.h"

/* The same in GGUF's form: "STEM.weight", "STEM.scale" and perhaps "STEM.input_scale". */
typedef struct ingot_packed_weight {
    ingot_stored_tensor tensors[3];
    size_t count; /* zero if the tensor holds no NVFP4 elements */
} ingot_packed_weight;

/* Sets `taken` for each tensor of `stored` that it uses. Names and data belong to the arena. */
ingot_status ingot_packed_weight_read(const ingot_tensor_table *stored, size_t index,
                                      ingot_arena *arena, bool *taken, ingot_packed_weight *result);

#endif
