/* A Hugging Face folder keeps a layer's experts apart, where GGUF and the graph have one tensor
 * [experts, outputs, inputs] for each projection. */
#ifndef INGOT_LLM_EXPERT_STACKS_H
#define INGOT_LLM_EXPERT_STACKS_H

#include "llm/checkpoint.h"

/* Adds those tensors to the checkpoint, with their `matrices` in the folder's files and nothing yet
 * at their `data`. Marks in `taken` those of `stored` that they are made of. */
ingot_status ingot_expert_stacks_add(ingot_checkpoint *checkpoint, const ingot_tensor_table *stored,
                                     bool *taken);

/* Moves the matrices to `data`, giving back the files' pages as it goes. The backend gives back the
 * copy in the same way as it packs it, so no weight is in memory twice, and `data` can be read only
 * by one graph. */
void ingot_expert_stacks_fill(const ingot_checkpoint *checkpoint);

#endif
