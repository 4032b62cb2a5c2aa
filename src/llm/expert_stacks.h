/* A Hugging Face folder keeps a layer's experts apart, where GGUF and the graph have one tensor
 * [experts, outputs, inputs] for each projection. */
#ifndef INGOT_LLM_EXPERT_STACKS_H
#define INGOT_LLM_EXPERT_STACKS_H

#include "llm/checkpoint.h"

/* Adds those tensors, which are lazy, and the experts' scales to the checkpoint. Marks in `taken`
 * those of `stored` that they are made of. */
ingot_status ingot_expert_stacks_add(ingot_checkpoint *checkpoint, const ingot_tensor_table *stored,
                                     bool *taken);

#endif
