/* NVFP4 and MXFP4 blocks, made from the two tensors that safetensors keep them in. */
#ifndef INGOT_LLM_FP4_ROWS_H
#define INGOT_LLM_FP4_ROWS_H

#include "base/memory.h"
#include "formats/stored_tensor.h"

/* `codes` is U8 [rows, inputs / 2], with element 2j low and 2j + 1 high in byte j. `scales` is
 * [rows, inputs / 16] of F8_E4M3 for NVFP4, and [rows, inputs / 32] of exponents for MXFP4. Both
 * lie in a file. `weight` becomes a lazy matrix of `type` under the codes' name. */
ingot_status ingot_fp4_rows(ingot_arena *arena, ingot_type type, const ingot_stored_tensor *codes,
                            const ingot_stored_tensor *scales, ingot_stored_tensor *weight);

#endif
