/* What the passes and the lowering agree on about fixed-point nodes. graph/ops/compound.c lists
 * their stages. */
#ifndef INGOT_GRAPH_OPS_FIXED_POINT_H
#define INGOT_GRAPH_OPS_FIXED_POINT_H

#include "graph/op.h"

/* A fixed_point node's one attribute: what its first stage is. */
typedef enum ingot_fixed_kind {
    INGOT_FIXED_SCALING, /* it has none */
    INGOT_FIXED_FUNCTION,
    INGOT_FIXED_BINARY,
    INGOT_FIXED_PRODUCT, /* with a constant weight of bytes */
    INGOT_FIXED_MATMUL,  /* of any two operands */
    INGOT_FIXED_POOL,
    INGOT_FIXED_DIVIDED_POOL, /* sums, over a constant that varies by pixel, as a padded mean has */
    INGOT_FIXED_REDUCTION,
    INGOT_FIXED_SOFTMAX,
    INGOT_FIXED_LAYER_NORM,
    INGOT_FIXED_NO_KIND
} ingot_fixed_kind;

/* real = (code - zero) * scale, with codes of 8 or 16 bits and a positive scale. */
typedef struct ingot_coding {
    ingot_type type;
    float scale;
    int32_t zero;
} ingot_coding;

static inline bool ingot_codings_equal(ingot_coding a, ingot_coding b) {
    return a.type == b.type && a.scale == b.scale && a.zero == b.zero;
}

static inline int32_t ingot_count_codes(ingot_type type) {
    return type == INGOT_TYPE_I8 || type == INGOT_TYPE_U8 ? 1 << 8 : 1 << 16;
}

static inline int32_t ingot_lowest_code(ingot_type type) {
    return type == INGOT_TYPE_I8 || type == INGOT_TYPE_I16 ? -ingot_count_codes(type) / 2 : 0;
}

static inline int32_t ingot_highest_code(ingot_type type) {
    return ingot_lowest_code(type) + ingot_count_codes(type) - 1;
}

/* The most steps that a code can lie from the zero point. */
static inline int32_t ingot_most_steps(ingot_coding coding) {
    int32_t below = coding.zero - ingot_lowest_code(coding.type);
    int32_t above = ingot_highest_code(coding.type) - coding.zero;
    return below > above ? below : above;
}

/* As quantize_linear rounds. NaN becomes the lowest code. */
static inline int32_t ingot_round_to_code(ingot_coding coding, float real) {
    const float low = (float)(ingot_lowest_code(coding.type) - coding.zero);
    const float high = (float)(ingot_highest_code(coding.type) - coding.zero);
    const float steps = real / coding.scale;
    return (int32_t)__builtin_lrintf(steps > high   ? high
                                     : steps >= low ? steps
                                                    : low) +
           coding.zero;
}

/* Of a quantize_linear or a dequantize_linear. False for NULL, for another op, and unless it has
 * one constant scale and zero point. */
bool ingot_coding_of(const ingot_node *node, ingot_coding *coding);

/* Whether `decode`, which may be NULL, makes the product's weight of constant bytes, with one scale
 * or one for each output channel. */
bool ingot_is_byte_weight(const ingot_node *product, const ingot_node *decode);

/* Whether it is a constant whose elements ingot_constant_real gives as ops read them. */
static inline bool ingot_is_plain_constant(const ingot_tensor *tensor) {
    return tensor->kind == INGOT_TENSOR_CONSTANT && !tensor->encoding.scales &&
           ingot_type_size(tensor->type) != 0;
}

/* The one input that is no such constant, which it may read twice; NULL if there is none or
 * another. */
ingot_tensor *ingot_only_variable(const ingot_node *node);

/* real = x * factor + offset */
typedef struct ingot_affine {
    double factor;
    double offset;
} ingot_affine;

/* Whether it adds, subtracts, multiplies or divides by a constant that is uniform, or that may vary
 * along the last axis. */
bool ingot_is_affine(const ingot_node *node, bool by_channel);

/* Follows `before` with such a node. */
ingot_affine ingot_apply_affine(ingot_affine before, const ingot_node *node, size_t channel);

#endif
