/* The families of the kernel library: a kernel with all the formats and write-outs that it reaches.
 * cmake/kernel_library.cmake reads this list too. What only moves data is left to the DMA. */
#ifndef INGOT_BACKENDS_NPU_CODE_FAMILIES_H
#define INGOT_BACKENDS_NPU_CODE_FAMILIES_H

/* The kernel, and its member of ingot_kernel_args. */
/* clang-format off */
#define INGOT_NPU_FAMILIES(ROW) \
    ROW(unary, unary) \
    ROW(binary, binary) \
    ROW(quantize_linear, codes) \
    ROW(dequantize_linear, codes) \
    ROW(to_floats, codes) \
    ROW(softmax, norm) \
    ROW(layer_norm, norm) \
    ROW(reduce, reduce) \
    ROW(pack_strips, pack_strips) \
    ROW(gemm, gemm) \
    ROW(winograd, winograd) \
    ROW(window, window) \
    ROW(dense_attention, dense_attention) \
    ROW(quantize, quantize) \
    ROW(rms_norm, rms_norm) \
    ROW(gather, gather) \
    ROW(rotary_angles, rotary_angles) \
    ROW(rope, rope) \
    ROW(cache_write, cache_write) \
    ROW(attention, attention) \
    ROW(linear_f32, linear) \
    ROW(linear_a8, linear) \
    ROW(route, route) \
    ROW(sort_by_expert, sort_by_expert) \
    ROW(mix, mix) \
    ROW(causal_conv, causal_conv) \
    ROW(delta_net, delta_net) \
    ROW(fixed_product, fixed_product) \
    ROW(fixed_window, fixed_product) \
    ROW(fixed_matmul, fixed_matmul) \
    ROW(fixed_binary, fixed_binary) \
    ROW(fixed_table, fixed_table) \
    ROW(fixed_softmax, fixed_softmax) \
    ROW(fixed_layer_norm, fixed_layer_norm)
/* clang-format on */

#endif
