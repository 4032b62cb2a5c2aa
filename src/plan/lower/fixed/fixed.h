/* The step of a fixed_point node. All that is real about it, its scales and its constants, becomes
 * multipliers, shifts and tables here, where it is also proved that no total can overflow. */
#ifndef INGOT_PLAN_LOWER_FIXED_FIXED_H
#define INGOT_PLAN_LOWER_FIXED_FIXED_H

#include "graph/ops/fixed_point.h"
#include "plan/lower/lower.h"

typedef struct fixed_node {
    const ingot_node *node;
    const ingot_node *const *stages; /* between the decodings and the rounding */
    size_t stage_count;
    size_t tail; /* the first of the stages that apply constants and a clip to the result */
    ingot_coding output;
    const size_t *sums; /* optional: the buffer of int32 that takes the place of the output */
} fixed_node;

/* A function for each ingot_fixed_kind. */
void fixed_lower_scaling(ingot_builder *b, const fixed_node *self);
void fixed_lower_function(ingot_builder *b, const fixed_node *self);
void fixed_lower_binary(ingot_builder *b, const fixed_node *self);
void fixed_lower_product(ingot_builder *b, const fixed_node *self);
void fixed_lower_matmul(ingot_builder *b, const fixed_node *self);
void fixed_lower_pool(ingot_builder *b, const fixed_node *self);
void fixed_lower_divided_pool(ingot_builder *b, const fixed_node *self);
void fixed_lower_reduction(ingot_builder *b, const fixed_node *self);
void fixed_lower_softmax(ingot_builder *b, const fixed_node *self);
void fixed_lower_layer_norm(ingot_builder *b, const fixed_node *self);

/* A scaling whose constants vary along the last axis. */
void fixed_scale_channels(ingot_builder *b, const fixed_node *self);

/* ---- operands.c ---- */

/* An operand as a kernel reads it. */
typedef struct fixed_input {
    const ingot_tensor *tensor;
    ingot_fixed_codes codes;
    double unit; /* what one step stands for */
    double most_steps;
    const size_t *sums; /* optional: the buffer that holds the tensor's steps */
} fixed_input;

/* `value` is a float that one of the node's members decodes. */
fixed_input fixed_input_of(const fixed_node *self, const ingot_tensor *value);

/* A float constant as int32 steps of `unit`, which saturate at `most_steps`. */
fixed_input fixed_constant_input(ingot_builder *b, const ingot_tensor *constant, bool inverts,
                                 double unit, double most_steps);

void fixed_pass_operand(ingot_builder *b, ingot_fixed_operand *operand, const fixed_input *input);
void fixed_pass_output(ingot_builder *b, ingot_fixed_output *output, const fixed_node *self);

/* A new constant of zeroed words for the caller to fill; NULL after a failure. */
void *fixed_pass_words(ingot_builder *b, void *pointer, const fixed_node *self, size_t bytes);

/* elements.c. The step that divides by a constant, and applies the node's tail. */
void fixed_divide(ingot_builder *b, const fixed_node *self, fixed_input dividend,
                  const ingot_tensor *constant);

/* ---- scalings.c ---- */

/* A kernel's total stands for (total + offset) * unit + bias, and |total + offset| <= bound. */
typedef struct fixed_total {
    double unit;
    double bound;
    int64_t offset;
    double bias;
} fixed_total;

/* What the node's tail and rounding make of a real value, in the output's codes. */
ingot_affine fixed_to_codes(const fixed_node *self, size_t channel);

/* Fails the graph if the total could overflow on its way to a code. `second`, which may be NULL, is
 * added to it under the multiplier that goes to `second_multiplier`. */
ingot_scaling fixed_scale_sum(ingot_builder *b, ingot_affine to_codes, fixed_total total,
                              const fixed_total *second, ptrdiff_t *second_multiplier);

static inline ingot_scaling fixed_scale(ingot_builder *b, ingot_affine to_codes,
                                        fixed_total total) {
    return fixed_scale_sum(b, to_codes, total, NULL, NULL);
}

/* For a total of 64 bits, whose 1 stands for `unit`. */
ingot_scaling fixed_scale_wide(ingot_builder *b, ingot_affine to_codes, double unit,
                               ingot_narrowing *narrowing);

/* Room for `columns`, to be set one by one; NULL after a failure. */
ingot_strip_scalings *fixed_pass_scalings(ingot_builder *b, const ingot_strip_scalings **member,
                                          const fixed_node *self, size_t columns);
void fixed_set_column(ingot_strip_scalings *strips, size_t column, ingot_scaling scaling);

static inline ingot_two_words fixed_two_words(uint64_t number) {
    return (ingot_two_words){(int32_t)(uint32_t)number, (int32_t)(uint32_t)(number >> 32)};
}

/* The largest shift, up to `most`, after which `magnitude` is below 2^bits. */
int fixed_room_for(double magnitude, int bits, int most);

#endif
