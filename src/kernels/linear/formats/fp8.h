/* FP8 has no integer codes, so it meets float activations alone.
 *
 * A packed block is its scales, [INGOT_PANEL_ROWS], and then its codes in pairs of inputs,
 * [inputs / 2, INGOT_PANEL_ROWS, 2]. */
#ifndef INGOT_KERNELS_LINEAR_FORMATS_FP8_H
#define INGOT_KERNELS_LINEAR_FORMATS_FP8_H

#include "kernels/linear/formats/format.h"

/* As `expand`. */
void VARIANT(expand_fp8)(const ingot_panel *panel, ingot_range range, float *values);

/* Adds one token's products over `range` to sums [INGOT_PANEL_ROWS], with the bits that the
 * expanded weights would give. `inputs` are those of the range. */
void VARIANT(stream_fp8)(const ingot_panel *panel, ingot_range range, const float *inputs,
                         float *sums, prefetcher ahead);

#endif
