/* The steps that each op becomes. A lowering returns false, before it has added a step, if no
 * kernel takes the node; the host then runs the op's evaluator. */
#ifndef INGOT_PLAN_LOWER_LOWER_H
#define INGOT_PLAN_LOWER_LOWER_H

#include "plan/builder.h"

/* An op, its lowering, and the types and forms that have a kernel. */
/* clang-format off */
#define INGOT_LOWERINGS(ROW) \
    ROW(clip, activation, "f32") \
    ROW(leaky_relu, activation, "f32") \
    ROW(hard_sigmoid, activation, "f32") \
    ROW(hard_swish, activation, "f32") \
    ROW(sigmoid, activation, "f32") \
    ROW(tanh, activation, "f32") \
    ROW(silu, activation, "f32") \
    ROW(gelu, activation, "f32") \
    ROW(gelu_tanh, activation, "f32") \
    ROW(round_to_f16, activation, "f32") \
    ROW(add, binary, "f32") \
    ROW(sub, binary, "f32") \
    ROW(mul, binary, "f32") \
    ROW(div, binary, "f32") \
    ROW(quantize_linear, codes, "8 and 16 bits, one scale") \
    ROW(dequantize_linear, codes, "8 and 16 bits, one scale") \
    ROW(cast, cast, "i32, i64, bool to f32") \
    ROW(reshape, reshape, "all") \
    ROW(bit_cast, reshape, "all") \
    ROW(note_range, reshape, "f32") \
    ROW(assign, assign, "all") \
    ROW(transpose, transpose, "all") \
    ROW(slice, slice, "all") \
    ROW(expand, expand, "all") \
    ROW(concat, concat, "all") \
    ROW(pad, pad, "all") \
    ROW(take, take, "all") \
    ROW(reduce_sum, reduce, "f32, neighbouring axes") \
    ROW(reduce_mean, reduce, "f32, neighbouring axes") \
    ROW(reduce_min, reduce, "f32, neighbouring axes") \
    ROW(reduce_max, reduce, "f32, neighbouring axes") \
    ROW(softmax, norm, "f32") \
    ROW(layer_norm, norm, "f32") \
    ROW(matmul, product, "f32, i8, u8") \
    ROW(conv, product, "f32, i8, u8") \
    ROW(product, product, "f32, i8, u8") \
    ROW(max_pool, pool, "f32, i8, u8; 1 or 2 axes") \
    ROW(sum_pool, pool, "f32; 1 or 2 axes") \
    ROW(dense_attention, dense_attention, "f32") \
    ROW(fixed_point, fixed_point, "8 and 16 bits") \
    ROW(quantize, quantize, "f32") \
    ROW(rms_norm, rms_norm, "f32") \
    ROW(gather, gather, "f32, halves, blocks") \
    ROW(linear, projections, "f32, halves, blocks") \
    ROW(expert_linear, projections, "f32, halves, blocks") \
    ROW(projections, projections, "f32, halves, blocks") \
    ROW(gated_linear, gated_linear, "f32, halves, blocks") \
    ROW(route, route, "f32") \
    ROW(mix, mix, "f32") \
    ROW(mix_add, mix_add, "f32") \
    ROW(rotary_angles, rotary_angles, "f32") \
    ROW(rope, rope, "f32") \
    ROW(cache_write, cache_write, "f16, q8_0") \
    ROW(attention, attention, "f16, q8_0") \
    ROW(causal_conv, causal_conv, "f32") \
    ROW(delta_net, delta_net, "f32")
/* clang-format on */

#define INGOT_DECLARE_LOWERING(op, lowering, forms)                                                \
    bool ingot_lower_##lowering(ingot_builder *b, const ingot_node *node);
INGOT_LOWERINGS(INGOT_DECLARE_LOWERING) /* NOLINT(readability-redundant-declaration) */

/* The parts of steps that write-outs share. `node` is a cache_write or an attention. */
void ingot_pass_rotation(ingot_builder *b, ingot_rotation *rotation, const ingot_node *rope);
void ingot_pass_cache(ingot_builder *b, ingot_paged_cache *cache, const ingot_node *node);

/* `node` is a quantize_linear or a dequantize_linear with one scale. */
void ingot_pass_codes(ingot_builder *b, ingot_codes *codes, const ingot_node *node);

/* `node` is a conv or a matmul, by itself or with its stages. */
void ingot_pass_write_out(ingot_builder *b, ingot_write_out *out, const ingot_node *node);

typedef struct ingot_sorted_choices {
    size_t buffer;
    ingot_dim batch_count;
} ingot_sorted_choices;

/* Adds the step that sorts an expert_linear's slots, unless an earlier one has. */
ingot_sorted_choices ingot_sort_choices(ingot_builder *b, const ingot_node *matmul);

/* Where a tensor's elements lie, by the axes of some box. Strides count elements. */
typedef struct ingot_view {
    const ingot_tensor *tensor;
    ingot_dim strides[INGOT_MAX_RANK];
    ingot_dim start;
} ingot_view;

ingot_view ingot_dense_view(ingot_builder *b, const ingot_tensor *tensor);
ingot_view ingot_broadcast_view(ingot_builder *b, const ingot_tensor *tensor,
                                const ingot_shape *box);
ingot_view ingot_transposed_view(ingot_view view, const ingot_node *transpose);

/* Joins the axes of `box` that both views step through as one, and drops those of size 1. */
void ingot_merge_axes(ingot_builder *b, ingot_shape *box, ingot_view views[2]);
void ingot_pass_walk(ingot_builder *b, ingot_walk *walk, const ingot_shape *box,
                     const ingot_view views[2]);

#endif
