/* What the device takes of each op. Validation and docs/ops.md both come from this one table. */
#ifndef INGOT_BACKENDS_GPU_OP_LIMITS_H
#define INGOT_BACKENDS_GPU_OP_LIMITS_H

#include "graph/op.h"

/* Fails, and says why, if the node or one of its members is past its op's limits. */
ingot_status ingot_gpu_check_limits(const ingot_node *node);

/* Whether the op's results stay floats in every precision mode. */
bool ingot_gpu_keeps_floats(const ingot_op *op);

/* Appends the op's limits in words, or nothing if the device has no kernel for it. */
ingot_status ingot_gpu_write_limits(const ingot_op *op, ingot_buffer *text);

#endif
