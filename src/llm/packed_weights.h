/* Quantized weights as ModelOpt, compressed-tensors and transformers save them: the elements and
 * their scales lie in tensors of their own, which share the stem of their names. */
#ifndef INGOT_LLM_PACKED_WEIGHTS_H
#define INGOT_LLM_PACKED_WEIGHTS_H

#include "llm/checkpoint.h"

/* Adds the tensors of `stored` to `joined`, each packed weight in GGUF's form: a lazy "STEM.weight"
 * and, for NVFP4, "STEM.scale" and perhaps "STEM.input_scale". A packing that it does not know
 * stays as it is, to be refused by its type or name. Nothing points into either table afterwards.
 */
ingot_status ingot_packed_weights_join(ingot_checkpoint *checkpoint,
                                       const ingot_tensor_table *stored,
                                       ingot_tensor_table *joined);

#endif
