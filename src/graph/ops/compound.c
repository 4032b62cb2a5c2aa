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

/* A conv or a matmul and its write-out. Any of these stages may be missing:
 *
 *     center and center, of the two operands, if they are 8-bit codes
 *     dequantize_linear, of the residual
 *     conv or matmul
 *     cast to F32, mul by factors and add of a bias, both by channel
 *     quantize_linear and dequantize_linear, which round the sum before a residual
 *     add of a residual
 *     an activation
 *     quantize_linear
 *
 * A reshape that keeps the channels may stand between any two. */
const ingot_op ingot_op_product = {.name = "product"};

/* softmax(queries * keys + mask) * values, in that order, with the scalar factors and the
 * transpositions around it. */
const ingot_op ingot_op_dense_attention = {.name = "dense_attention"};

/* Arithmetic between codes, for integers alone:
 *
 *     dequantize_linear, of each operand that is no float constant
 *     one of conv, matmul, max_pool, sum_pool, reduce_sum, reduce_mean, reduce_max, layer_norm,
 *         softmax, add and then softmax, add, sub, mul, div by a constant; or none
 *     after sum_pool, a division by a constant for each pixel
 *     additions and multiplications of constants
 *     clip
 *     quantize_linear
 *
 * Or else any elementwise function of one operand, between the first stage and the last. */
const ingot_op ingot_op_fixed_point = {"fixed_point",
                                       .attributes = {INGOT_ATTRIBUTE(INTEGER, "kind")}};
