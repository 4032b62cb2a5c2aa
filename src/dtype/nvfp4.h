/* Encoding NVFP4. */
#ifndef INGOT_DTYPE_NVFP4_H
#define INGOT_DTYPE_NVFP4_H

#include "dtype/blocks.h"

/* Gives each run of 16 the scale code, near the plainly rounded one, with the least squared error.
 */
void ingot_nvfp4_encode(const float *values, void *encoded, size_t count);

/* Plain rounding, as NVIDIA's ModelOpt defines the format: what the search is tested against. */
void ingot_nvfp4_encode_plain(const float *values, void *encoded, size_t count);

#endif
