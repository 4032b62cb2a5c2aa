/* Constants for a rig's graph. */
#ifndef INGOT_TESTS_GRAPH_CONSTANTS_H
#define INGOT_TESTS_GRAPH_CONSTANTS_H

#include "support/graph_rig.h"

typedef struct weight_format {
    ingot_type type;
    ingot_granularity granularity;
} weight_format;

#define F32_WEIGHTS ((weight_format){INGOT_TYPE_F32, INGOT_UNSCALED})
#define Q8_0_WEIGHTS ((weight_format){INGOT_TYPE_Q8_0, INGOT_UNSCALED})
#define NVFP4_WEIGHTS ((weight_format){INGOT_TYPE_NVFP4, INGOT_PER_TENSOR})

/* Each real type, unscaled and with each kind of scale, by index; false after the last. */
bool weight_format_at(size_t index, weight_format *format);

/* The least row length from `wanted` up that is whole blocks. */
ingot_dim whole_blocks(ingot_type type, ingot_dim wanted);

/* F32 `values`, copied. */
ingot_tensor *rig_constant(rig *r, const char *name, ingot_shape shape, const float *values);

/* Random weights, each constant with scales of its own. They are about 1 / sqrt(row length) in
 * size, so a matmul's outputs are as large as its inputs. Their memory is not aligned. */
ingot_tensor *rig_weight(rig *r, const char *name, weight_format format, ingot_shape shape);

/* A rig_weight in NVFP4_WEIGHTS that asks for this global scale of its input. */
ingot_tensor *rig_calibrated_weight(rig *r, ingot_shape shape, float input_scale);

/* An NVFP4 matrix with one row in every `row_period` whose scales span about 15 binades. */
ingot_tensor *rig_spread_weight(rig *r, ingot_shape shape, size_t row_period);

/* x [..., inputs] times a rig_weight. */
ingot_tensor *rig_linear(rig *r, ingot_tensor *x, weight_format format, ingot_dim outputs);

/* The RMSNorm of x, with a random weight. */
ingot_tensor *rig_norm(rig *r, ingot_tensor *x);

/* Multiplies by an exact identity matrix in Q8_0, which shows the activations as a matmul with
 * block-quantized weights receives them. */
ingot_tensor *rig_through_identity(rig *r, ingot_tensor *x);

/* The same in NVFP4, which INGOT_ACTIVATIONS_A4 meets with NVFP4 activations. */
ingot_tensor *rig_through_nvfp4_identity(rig *r, ingot_tensor *x, float input_scale);

#endif
