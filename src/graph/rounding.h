/* How activations are quantized, in the plain terms that the evaluators use. */
#ifndef INGOT_GRAPH_ROUNDING_H
#define INGOT_GRAPH_ROUNDING_H

#include "graph/op.h"

/* The largest magnitude, or NaN if there is one. */
float ingot_peak(const float *values, size_t count);

/* Of a value in a group with this peak; the group's scale is peak / 127. */
float ingot_int8_code(float value, float peak);

/* If the tensor is quantized, leaves in `value` the floats that its codes stand for. */
void ingot_round_as_encoded(const ingot_tensor *tensor, const ingot_value *value);

#endif
