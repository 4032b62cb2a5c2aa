/* gpt-oss's folders hold a layer's experts in a form of their own. The outputs of gate_up_proj
 * alternate between the gate and the up projection. A projection is MXFP4, in NAME_blocks [experts,
 * outputs, inputs / 32, 16] and NAME_scales, or else floats [experts, inputs, outputs]. */
#ifndef INGOT_LLM_ALTERNATING_EXPERTS_H
#define INGOT_LLM_ALTERNATING_EXPERTS_H

#include "base/memory.h"
#include "formats/stored_tensor.h"

/* Adds the tensors of `stored` to `plain`, with the experts in the fused form of other models, and
 * gate_up_proj_bias split into two whose names end in [::2] and [1::2]. */
ingot_status ingot_untangle_experts(ingot_arena *arena, const ingot_tensor_table *stored,
                                    ingot_tensor_table *plain);

#endif
