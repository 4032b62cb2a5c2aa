/* The ops that passes make of several nodes. Each has its members in the order given here. A node
 * of an op that can quantize as it writes may be compound too: itself, then quantize. */
#include "graph/op.h"

/* The gate's matmul, its activation, the up projection's matmul and mul. */
const ingot_op ingot_op_gated_linear = {"gated_linear", .output_stretch = ingot_any_stretch};

/* Up to three linears of one input. Each may be followed by add, reshape into heads, rms_norm and
 * rope. A cache_write of two of the results may come last. */
const ingot_op ingot_op_projections = {.name = "projections"};

/* mix, then add. */
const ingot_op ingot_op_mix_add = {.name = "mix_add"};
