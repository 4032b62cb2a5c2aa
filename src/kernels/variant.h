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

/* ---- The parts of kernels that write-outs share, so that fusing changes no bit ---- */

void VARIANT(store_floats)(float *output, const float *values, size_t count);

/* Writes `count` values to a token's row from `column` on, quantizing them if the rows are
 * quantized. In that case `column` starts a group, `count` ends one or the row, and NVFP4 rows have
 * a global scale. Producers call this while the values are still in the first-level cache. */
void VARIANT(store_row)(const ingot_rows *rows, size_t token, size_t column, const float *values,
                        size_t count);

/* The same for a whole row, which may be the NVFP4 row itself. It needs no global scale. */
void VARIANT(store_whole_row)(const ingot_rows *rows, size_t token, const float *values);

float VARIANT(inverse_rms)(const float *values, size_t count, float epsilon);

/* output = input * factor * weight; it may be the input. */
void VARIANT(normalize)(const float *input, float factor, const float *weight, float *output,
                        size_t count);

/* The steps of a softmax. The second writes exp(row - largest), and returns its sum. */
float VARIANT(largest_of)(const float *row, size_t count);
float VARIANT(exponentiate)(const float *row, float largest, float *output, size_t count);
void VARIANT(scale_row)(const float *row, float factor, float *output, size_t count);

void VARIANT(rotate_head)(const ingot_rotation *rotation, size_t token, float *head);

ingot_fault VARIANT(store_head)(const ingot_paged_cache *cache, bool is_key, size_t token,
                                size_t head, const float *values);

/* Rounds `count` values, whole runs, to int8 and returns their scale. */
float VARIANT(round_to_int8)(const float *values, size_t count, int8_t *codes);

#endif
