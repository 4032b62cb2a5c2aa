/* The kernels: their list. Each folder's args.h has their arguments and their tiles.
 *
 * A kernel computes one tile of a two-dimensional grid. It uses no libc, allocates nothing and
 * keeps no state. Every source here but dispatch.c is compiled once for each instruction set, over
 * the vectors of simd/simd.h. With vectors of one lane it is the plain C twin, and every
 * instruction set gives the twin's result to the bit.
 *
 * An output element's arithmetic never depends on its tile or on the other rows of the batch. */
#ifndef INGOT_KERNELS_KERNELS_H
#define INGOT_KERNELS_KERNELS_H

#include "base/cpu.h"
#include "kernels/attention/args.h"
#include "kernels/elements/args.h"
#include "kernels/experts/args.h"
#include "kernels/fixed/args.h"
#include "kernels/linear/args.h"
#include "kernels/product/args.h"
#include "kernels/recurrence/args.h"
#include "kernels/rows/args.h"

/* One row a kernel, for dispatch, tests and benchmarks. */
/* clang-format off */
#define INGOT_KERNELS(ROW) \
    ROW(rearrange) \
    ROW(take) \
    ROW(unary) \
    ROW(binary) \
    ROW(quantize_linear) \
    ROW(dequantize_linear) \
    ROW(to_floats) \
    ROW(softmax) \
    ROW(layer_norm) \
    ROW(reduce) \
    ROW(pack_strips) \
    ROW(gemm) \
    ROW(winograd) \
    ROW(window) \
    ROW(dense_attention) \
    ROW(quantize) \
    ROW(rms_norm) \
    ROW(gather) \
    ROW(rotary_angles) \
    ROW(rope) \
    ROW(cache_write) \
    ROW(attention) \
    ROW(pack) \
    ROW(linear_f32) \
    ROW(linear_a8) \
    ROW(route) \
    ROW(sort_by_expert) \
    ROW(mix) \
    ROW(causal_conv) \
    ROW(delta_net) \
    ROW(fixed_product) \
    ROW(fixed_window) \
    ROW(fixed_matmul) \
    ROW(fixed_binary) \
    ROW(fixed_table) \
    ROW(fixed_softmax) \
    ROW(fixed_layer_norm)
/* clang-format on */

#define INGOT_KERNEL_ID(name) INGOT_KERNEL_##name,
typedef enum ingot_kernel_id {
    INGOT_KERNELS(INGOT_KERNEL_ID) INGOT_KERNEL_COUNT
} ingot_kernel_id;

typedef union ingot_kernel_args {
    ingot_rearrange_args rearrange;
    ingot_take_args take;
    ingot_unary_args unary;
    ingot_binary_args binary;
    ingot_codes_args codes;
    ingot_norm_args norm;
    ingot_reduce_args reduce;
    ingot_pack_strips_args pack_strips;
    ingot_gemm_args gemm;
    ingot_winograd_args winograd;
    ingot_window_args window;
    ingot_dense_attention_args dense_attention;
    ingot_quantize_args quantize;
    ingot_rms_norm_args rms_norm;
    ingot_gather_args gather;
    ingot_rotary_angles_args rotary_angles;
    ingot_rope_args rope;
    ingot_cache_write_args cache_write;
    ingot_attention_args attention;
    ingot_pack_args pack;
    ingot_linear_args linear;
    ingot_route_args route;
    ingot_sort_by_expert_args sort_by_expert;
    ingot_mix_args mix;
    ingot_causal_conv_args causal_conv;
    ingot_delta_net_args delta_net;
    ingot_fixed_product_args fixed_product;
    ingot_fixed_matmul_args fixed_matmul;
    ingot_fixed_binary_args fixed_binary;
    ingot_fixed_table_args fixed_table;
    ingot_fixed_softmax_args fixed_softmax;
    ingot_fixed_layer_norm_args fixed_layer_norm;
} ingot_kernel_args;

typedef ingot_fault (*ingot_kernel)(const ingot_kernel_args *args, ingot_tile tile);

/* [INGOT_KERNEL_COUNT]. The caller has checked that this processor runs `isa`. */
const ingot_kernel *ingot_kernels_for(ingot_isa isa);

const char *ingot_kernel_name(ingot_kernel_id kernel);

#endif
