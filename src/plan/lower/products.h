/* What the float and the fixed-point products share. */
#ifndef INGOT_PLAN_LOWER_PRODUCTS_H
#define INGOT_PLAN_LOWER_PRODUCTS_H

#include "graph/ops/product.h"
#include "graph/ops/window.h"
#include "plan/lower/lower.h"

typedef struct ingot_product {
    const ingot_node *node;
    const ingot_node *core;    /* its conv, matmul or pooling */
    const ingot_tensor *input; /* floats, or codes with these zero points: */
    const ingot_tensor *weight;
    const ingot_tensor *input_zero;
    const ingot_tensor *weight_zero;
    ingot_full_window window;
    ingot_dim pixel_width; /* of the input */
    ingot_dim matrices;    /* and of each: */
    ingot_dim rows;
    ingot_dim columns;
    ingot_dim channels;
    bool is_transposed; /* the weight is [columns, depth] */
} ingot_product;

/* Sets all from the window on. */
void ingot_describe_product(ingot_builder *b, ingot_product *self);

/* Returns the buffer of the strips. Constant weights are packed once, at load. */
size_t ingot_pack_strips(ingot_builder *b, const ingot_product *self, ingot_strip_form form);

void ingot_pass_image(ingot_builder *b, ingot_image *image, const ingot_product *self);

bool ingot_has_weight_zeros(const ingot_product *self);
bool ingot_is_pointwise(const ingot_window *window, size_t end_axis);

#endif
