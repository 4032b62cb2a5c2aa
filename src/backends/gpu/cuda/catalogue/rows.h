/* The CUDA kernels that the build compiles: those that the usual models need. */
#ifndef INGOT_BACKENDS_GPU_CUDA_CATALOGUE_ROWS_H
#define INGOT_BACKENDS_GPU_CUDA_CATALOGUE_ROWS_H

/* A name; the GPUs, as cmake/cuda_kernels.cmake lists them; the step; which of its dispatches; and
 * what decides that dispatch's constants. */
/* clang-format off */
#define INGOT_CUDA_CATALOGUE(ROW) \
    ROW(wide_nvfp4_int8, TENSOR, linear, 0, MATMUL(NVFP4, I8)) \
    ROW(narrow_nvfp4_int8, TENSOR, linear, 1, MATMUL(NVFP4, I8)) \
    ROW(wide_nvfp4_nvfp4, NVFP4, linear, 0, MATMUL(NVFP4, NVFP4)) \
    ROW(narrow_nvfp4_nvfp4, NVFP4, linear, 1, MATMUL(NVFP4, NVFP4)) \
    ROW(wide_q4_k, TENSOR, linear, 0, MATMUL(Q4_K, I8)) \
    ROW(narrow_q4_k, TENSOR, linear, 1, MATMUL(Q4_K, I8)) \
    ROW(wide_q6_k, TENSOR, linear, 0, MATMUL(Q6_K, I8)) \
    ROW(narrow_q6_k, TENSOR, linear, 1, MATMUL(Q6_K, I8)) \
    ROW(wide_q8_0, TENSOR, linear, 0, MATMUL(Q8_0, I8)) \
    ROW(narrow_q8_0, TENSOR, linear, 1, MATMUL(Q8_0, I8)) \
    ROW(wide_fp8_fp8, FP8, linear, 0, MATMUL(FP8_128, FP8_128)) \
    ROW(narrow_fp8_fp8, FP8, linear, 1, MATMUL(FP8_128, FP8_128)) \
    ROW(wide_fp8_hopper, HOPPER, linear, 0, HOPPER_MATMUL(FP8_128, FP8_128)) \
    ROW(narrow_fp8_hopper, HOPPER, linear, 1, HOPPER_MATMUL(FP8_128, FP8_128)) \
    ROW(wide_nvfp4_hopper, HOPPER, linear, 0, HOPPER_MATMUL(NVFP4, BF16)) \
    ROW(narrow_nvfp4_hopper, HOPPER, linear, 1, HOPPER_MATMUL(NVFP4, BF16)) \
    ROW(wide_bf16_hopper, HOPPER, linear, 0, HOPPER_MATMUL(BF16, BF16)) \
    ROW(narrow_bf16_hopper, HOPPER, linear, 1, HOPPER_MATMUL(BF16, BF16)) \
    ROW(wide_fp8_f16, WITHOUT_FP8, linear, 0, MATMUL(FP8_128, F16)) \
    ROW(narrow_fp8_f16, WITHOUT_FP8, linear, 1, MATMUL(FP8_128, F16)) \
    ROW(wide_bf16, BF16, linear, 0, MATMUL(BF16, BF16)) \
    ROW(narrow_bf16, BF16, linear, 1, MATMUL(BF16, BF16)) \
    ROW(flash_attention_64, TENSOR, attention, 0, HEADS(64)) \
    ROW(flash_attention_128, TENSOR, attention, 0, HEADS(128)) \
    ROW(flash_attention_256, TENSOR, attention, 0, HEADS(256)) \
    ROW(hopper_attention_64, HOPPER, attention, 0, HOPPER_HEADS(64)) \
    ROW(hopper_attention_128, HOPPER, attention, 0, HOPPER_HEADS(128)) \
    ROW(merge_attention, PLAIN, attention, 1, HEADS(128)) \
    ROW(delta_net_128, PLAIN, delta_net, 0, .args.delta_net.key_size = 128) \
    ROW(prefill, PLAIN, linear, 0, MATMUL(F32, F32)) \
    ROW(decode, PLAIN, linear, 1, MATMUL(F32, F32)) \
    ROW(rms_norm, PLAIN, rms_norm, 0, NOTHING) \
    ROW(gather, PLAIN, gather, 0, NOTHING) \
    ROW(angles, PLAIN, rotary_angles, 0, NOTHING) \
    ROW(heads, PLAIN, rope, 0, NOTHING) \
    ROW(causal_conv, PLAIN, causal_conv, 0, NOTHING) \
    ROW(route, PLAIN, route, 0, NOTHING) \
    ROW(sort_by_expert, PLAIN, sort_by_expert, 0, .args.sort_by_expert.batch_slots = INGOT_LINEAR_TILE_TOKENS) \
    ROW(mix, PLAIN, mix, 0, NOTHING) \
    ROW(unary, PLAIN, unary, 0, NOTHING) \
    ROW(binary, PLAIN, binary, 0, NOTHING) \
    ROW(rearrange, PLAIN, rearrange, 0, NOTHING) \
    ROW(take, PLAIN, take, 0, NOTHING) \
    ROW(reduce, PLAIN, reduce, 0, NOTHING) \
    ROW(softmax, PLAIN, softmax, 0, NOTHING) \
    ROW(layer_norm, PLAIN, layer_norm, 0, NOTHING) \
    ROW(gemm, PLAIN, gemm, 0, NOTHING) \
    ROW(window, PLAIN, window, 0, NOTHING) \
    ROW(pack_strips, PLAIN, pack_strips, 0, NOTHING)
/* clang-format on */

#endif
