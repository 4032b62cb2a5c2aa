/* From a checkpoint's tensors to a graph's constants. Names are GGUF's, in full. */
#ifndef INGOT_LLM_WEIGHT_CONSTANTS_H
#define INGOT_LLM_WEIGHT_CONSTANTS_H

#include "llm/builder.h"

/* Finds a tensor of real numbers that has this shape, and marks it as used. */
ingot_status ingot_llm_take(ingot_llm_builder *builder, const char *name, ingot_shape shape,
                            const ingot_stored_tensor **taken);

/* Takes the tensor with its scales. `shape` is the whole tensor's; `part` is of the first axis. */
ingot_status ingot_llm_add_constant(ingot_llm_builder *builder, const char *name, ingot_shape shape,
                                    ingot_llm_part part, ingot_tensor **tensor);

#endif
