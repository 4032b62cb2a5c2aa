/* NVFP4 weights as ModelOpt and compressed-tensors save them: the elements, the block scales and
 * the tensor scales lie in tensors of their own, which share the stem of their names. */
#ifndef INGOT_LLM_PACKED_WEIGHTS_H
#define INGOT_LLM_PACKED_WEIGHTS_H

#include "llm/checkpoint.h"

/* Adds the tensors of `stored` to `joined`, each packed weight in GGUF's form: "STEM.weight",
 * "STEM.scale" and perhaps "STEM.input_scale". Nothing points into either table afterwards. */
ingot_status ingot_packed_weights_join(ingot_checkpoint *checkpoint,
                                       const ingot_tensor_table *stored,
                                       ingot_tensor_table *joined);

#endif
