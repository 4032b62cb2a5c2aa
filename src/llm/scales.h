/* The F32 tensors that may accompany "NAME.weight". Each has one value for each of its matrices. */
#ifndef INGOT_LLM_SCALES_H
#define INGOT_LLM_SCALES_H

#include "formats/stored_tensor.h"

typedef struct ingot_weight_scales {
    const ingot_stored_tensor *weight; /* "NAME.scale" multiplies the weights */
    const ingot_stored_tensor *input;  /* "NAME.input_scale" is for 4-bit activations */
} ingot_weight_scales;

/* Either may be missing, and is then NULL. Refuses one of the wrong type or size. */
ingot_status ingot_weight_scales_find(const ingot_tensor_table *tensors,
                                      const ingot_stored_tensor *weight,
                                      ingot_weight_scales *scales);

/* What multiplies one of the matrices; 1 if there is no such tensor. */
float ingot_weight_scale(const ingot_weight_scales *scales, size_t matrix);

/* The largest, since the experts share their quantized input; zero if there is no such tensor. */
float ingot_input_scale(const ingot_weight_scales *scales);

/* Whether ingot_float_at can read it: it is F32, F16 or BF16, and not lazy. */
bool ingot_holds_floats(const ingot_stored_tensor *tensor);
float ingot_float_at(const ingot_stored_tensor *tensor, size_t index);

/* It borrows the values, and has no name yet. */
ingot_stored_tensor ingot_scales_as_tensor(const float *values, size_t count);

#endif
