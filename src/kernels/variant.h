/* What the kernels' sources share. The build sets INGOT_VARIANT to an instruction set's name. */
#ifndef INGOT_KERNELS_VARIANT_H
#define INGOT_KERNELS_VARIANT_H

#include "kernels/kernels.h"
#include "kernels/simd/simd.h"

#define INGOT_PASTE(name, variant) ingot_##name##_##variant
#define INGOT_EXPAND_AND_PASTE(name, variant) INGOT_PASTE(name, variant)

/* VARIANT(rope) is ingot_rope_avx2, or whichever is being compiled. */
#define VARIANT(name) INGOT_EXPAND_AND_PASTE(name, INGOT_VARIANT)

#define INGOT_DECLARE_KERNEL(name)                                                                 \
    ingot_fault VARIANT(name)(const ingot_kernel_args *any, ingot_tile tile);
INGOT_KERNELS(INGOT_DECLARE_KERNEL)

/* Writes `count` values to a token's row from `column` on, quantizing them if the rows are
 * quantized. In that case `column` starts a group, and `count` ends one or the row. Producers call
 * this while the values are still in the first-level cache. */
void VARIANT(store_row)(const ingot_rows *rows, size_t token, size_t column, const float *values,
                        size_t count);

#endif
