/* The vocabulary of the translations. Every function accepts a NULL tensor and an axis that does
 * not exist, since after a failure a translation simply runs on to its end. */
#ifndef INGOT_FORMATS_ONNX_TERMS_H
#define INGOT_FORMATS_ONNX_TERMS_H

#include "formats/onnx/importer.h"

/* Records the node's failure, and returns NULL. */
ingot_tensor *onnx_refuse(onnx_call *c, const char *format, ...) INGOT_PRINTF(2);

/* Refuses now, or has each execution refuse, unless the sizes are equal. */
void onnx_demand(onnx_call *c, ingot_dim a, ingot_dim b, const char *demand);

/* Zeroed, and freed when the import ends; NULL after a failure. */
void *onnx_allocate(onnx_call *c, size_t count, size_t size);

/* ---- The node's inputs and attributes ---- */

static inline ingot_tensor *input(const onnx_call *c, size_t index) {
    return c->inputs[index].tensor;
}

static inline bool wants_output(const onnx_call *c, size_t index) {
    return index < c->output_count && c->node->outputs.items[index][0];
}

const onnx_attribute *onnx_attribute_of(const onnx_call *c, const char *name);
int64_t onnx_integer(const onnx_call *c, const char *name, int64_t otherwise);
double onnx_real(const onnx_call *c, const char *name, double otherwise);

/* The index of a text attribute's value in a list that ends with NULL; zero if it is absent. */
int onnx_choice(onnx_call *c, const char *name, const char *const *choices);

/* The type that an attribute names. For a half it sets c->half, and gives F32. */
ingot_type onnx_type_attribute(onnx_call *c, const char *name, ingot_type otherwise);

/* A negative axis counts from the end. One that does not exist is refused, and gives zero. */
size_t onnx_axis(onnx_call *c, int64_t axis, size_t rank);

enum {
    ONNX_SHORT_LIST = 2 * INGOT_MAX_RANK
};

/* Numbers or formulas. The items beyond `count` are zero. */
typedef struct onnx_list {
    bool exists;
    size_t count;
    ingot_dim items[ONNX_SHORT_LIST];
} onnx_list;

/* The elements of an integer tensor: as they are known now, or as an execution will measure them.
 */
onnx_list onnx_list_of(onnx_call *c, ingot_tensor *tensor);
ingot_dim onnx_size_of(onnx_call *c, ingot_tensor *scalar);

/* Many settings were attributes in older opsets. `name` may be NULL, and `index` ONNX_NO_INPUT. */
#define ONNX_NO_INPUT SIZE_MAX
onnx_list onnx_setting(onnx_call *c, const char *name, size_t index);

/* For each axis, the item of `values` whose entry in `axes` names it, or else `shape`'s own. Axes
 * that do not exist mean the leading ones. */
ingot_shape onnx_by_axis(onnx_call *c, onnx_list axes, const ingot_dim *values, size_t count,
                         ingot_shape shape);

/* 1 for each axis that the list names, and 0 for the others. */
ingot_shape onnx_marks(onnx_call *c, onnx_list axes, size_t rank);
ingot_shape onnx_without_marked(onnx_call *c, ingot_shape shape, ingot_shape marks, size_t count);

/* ---- Tensors ---- */

static inline size_t rank_of(const ingot_tensor *x) {
    return x ? x->shape.rank : 0;
}

/* A negative axis counts from the end. */
static inline ingot_dim dim_of(const ingot_tensor *x, int64_t axis) {
    size_t index = (size_t)axis + (axis < 0 ? rank_of(x) : 0);
    return index < rank_of(x) ? x->shape.dims[index] : 1;
}

static inline ingot_type type_of(const ingot_tensor *x) {
    return x ? ingot_operand_type(x) : INGOT_TYPE_F32;
}

static inline ingot_shape onnx_filled_shape(size_t rank, ingot_dim size) {
    ingot_shape shape = {.rank = rank};
    for (size_t axis = 0; axis < INGOT_MAX_RANK; axis++) {
        shape.dims[axis] = size;
    }
    return shape;
}

void onnx_push(onnx_call *c, ingot_shape *shape, ingot_dim size);
ingot_shape onnx_shape_from(onnx_call *c, onnx_list list);

ingot_tensor *onnx_like(const ingot_tensor *x, double number);      /* a scalar of its type */
ingot_tensor *onnx_size_scalar(ingot_graph *graph, ingot_dim size); /* I64 */

/* These add no node where they would change nothing. */
ingot_tensor *onnx_cast(ingot_tensor *x, ingot_type type);
ingot_tensor *onnx_round_to(ingot_tensor *x, ingot_type half);
ingot_tensor *onnx_reshape(ingot_tensor *x, ingot_shape shape);
ingot_tensor *onnx_move_axis(ingot_tensor *x, size_t from, size_t to);
ingot_tensor *onnx_scale(ingot_tensor *x, double factor);
ingot_tensor *onnx_add_if(ingot_tensor *x, ingot_tensor *addend_or_null);

ingot_tensor *onnx_insert_axis(onnx_call *c, ingot_tensor *x, size_t axis);
ingot_tensor *onnx_remove_axis(ingot_tensor *x, size_t axis);
ingot_tensor *onnx_narrow(ingot_tensor *x, size_t axis, ingot_dim start, ingot_dim count);
ingot_tensor *onnx_pick(ingot_tensor *x, size_t axis, ingot_dim index); /* the axis goes */
ingot_tensor *onnx_flip(ingot_tensor *x, size_t axis);

/* Merges the axes [first, end) into one. */
ingot_tensor *onnx_merge_axes(onnx_call *c, ingot_tensor *x, size_t first, size_t end);

/* The elements of x, laid along one axis of a tensor of this rank. */
ingot_tensor *onnx_along(ingot_tensor *x, size_t axis, size_t rank);

/* Its shape with 1 for the axes [first, end), for reducing them. */
ingot_shape onnx_collapsed(const ingot_tensor *x, size_t first, size_t end);

/* Margins may be negative, which crops. */
ingot_tensor *onnx_pad(ingot_tensor *x, ingot_tensor *filler, ingot_shape before,
                       ingot_shape after);

/* ---- Translations that other families build on ---- */

ingot_tensor *onnx_softmax_along(ingot_tensor *x, size_t axis);
ingot_tensor *onnx_take_elements(onnx_call *c, ingot_tensor *x, ingot_tensor *indices, size_t axis);

/* As NumPy's matmul. Operands with zero points, which may be NULL, are centered first. */
ingot_tensor *onnx_matmul(onnx_call *c, ingot_tensor *a, ingot_tensor *b, ingot_tensor *a_zero,
                          ingot_tensor *b_zero);
ingot_tensor *onnx_gemm(onnx_call *c, ingot_tensor *a, ingot_tensor *b, ingot_tensor *bias);

/* With the node's attributes, on x [batch, channels, spatial...]. */
ingot_tensor *onnx_conv(onnx_call *c, ingot_tensor *x, ingot_tensor *weight, ingot_tensor *x_zero,
                        ingot_tensor *bias);
ingot_tensor *onnx_average_pool(onnx_call *c, ingot_tensor *x);

#endif
