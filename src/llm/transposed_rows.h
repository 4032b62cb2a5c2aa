/* The rows of matrices that a file stores as [inputs, outputs]. */
#ifndef INGOT_LLM_TRANSPOSED_ROWS_H
#define INGOT_LLM_TRANSPOSED_ROWS_H

#include "base/memory.h"
#include "formats/stored_tensor.h"

/* Makes a tensor of floats lazy, with its last two axes swapped. It has at least two, and is not
 * empty. */
ingot_status ingot_transpose_stored(ingot_arena *arena, ingot_stored_tensor *tensor);

#endif
