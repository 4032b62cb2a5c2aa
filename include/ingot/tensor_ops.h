/* The general ops, from which ONNX's are composed. As in ingot/ops.h, each function adds one node
 * and returns NULL if an input is NULL or the node is refused. An axis counts from zero.
 *
 * Arithmetic takes F32, F64 and, where it has a meaning, integers, which wrap around. F16 and BF16
 * are only moved and cast. docs/ops.md shows which ops have tuned kernels. */
#ifndef INGOT_TENSOR_OPS_H
#define INGOT_TENSOR_OPS_H

#include "ingot/ops.h"

/* ---- Elementwise. Operands are of one type, and broadcast as in NumPy. ---- */

INGOT_API ingot_tensor *ingot_abs(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_neg(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_sign(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_ceil(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_floor(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_round(ingot_tensor *x);        /* ties to even */
INGOT_API ingot_tensor *ingot_round_to_f16(ingot_tensor *x); /* the type stays */
INGOT_API ingot_tensor *ingot_round_to_bf16(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_sqrt(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_exp(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_ln(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_sin(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_cos(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_tan(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_asin(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_acos(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_atan(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_sinh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_cosh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_tanh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_asinh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_acosh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_atanh(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_erf(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_sigmoid(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_softplus(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_gelu(ingot_tensor *x);       /* x * (1 + erf(x / sqrt(2))) / 2 */
INGOT_API ingot_tensor *ingot_hard_swish(ingot_tensor *x); /* x * hard_sigmoid(x, 1/6, 1/2) */
INGOT_API ingot_tensor *ingot_is_nan(ingot_tensor *x);     /* BOOL */

/* min(max(x, low), high). ReLU is ingot_clip(x, 0, INFINITY). */
INGOT_API ingot_tensor *ingot_clip(ingot_tensor *x, double low, double high);
INGOT_API ingot_tensor *ingot_leaky_relu(ingot_tensor *x, double slope);

/* clip(x * slope + offset, 0, 1) */
INGOT_API ingot_tensor *ingot_hard_sigmoid(ingot_tensor *x, double slope, double offset);

/* A float becomes an integer by dropping its fraction. */
INGOT_API ingot_tensor *ingot_cast(ingot_tensor *x, ingot_type type);

/* An integer quotient drops its fraction, and is zero if b is zero. mod has b's sign, fmod a's. */
INGOT_API ingot_tensor *ingot_sub(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_div(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_pow(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_mod(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_fmod(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_minimum(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_maximum(ingot_tensor *a, ingot_tensor *b);

/* On BOOL, the first three are the logical operators. */
INGOT_API ingot_tensor *ingot_bit_and(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_bit_or(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_bit_xor(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_shift_left(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_shift_right(ingot_tensor *a, ingot_tensor *b);

/* These give BOOL. */
INGOT_API ingot_tensor *ingot_equal(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_less(ingot_tensor *a, ingot_tensor *b);
INGOT_API ingot_tensor *ingot_less_equal(ingot_tensor *a, ingot_tensor *b);

INGOT_API ingot_tensor *ingot_where(ingot_tensor *condition, ingot_tensor *a, ingot_tensor *b);

/* ---- Along axes ---- */

/* `shape` is that of x, with 1 for each axis that is reduced. */
INGOT_API ingot_tensor *ingot_reduce_sum(ingot_tensor *x, ingot_shape shape);
INGOT_API ingot_tensor *ingot_reduce_mean(ingot_tensor *x, ingot_shape shape);
INGOT_API ingot_tensor *ingot_reduce_product(ingot_tensor *x, ingot_shape shape);
INGOT_API ingot_tensor *ingot_reduce_min(ingot_tensor *x, ingot_shape shape);
INGOT_API ingot_tensor *ingot_reduce_max(ingot_tensor *x, ingot_shape shape);

/* The I64 index of the largest or smallest element, the first or `last` of equals. The axis stays,
 * with size 1. */
INGOT_API ingot_tensor *ingot_arg_extreme(ingot_tensor *x, int64_t axis, bool largest, bool last);

/* Running sums or products; `exclusive` leaves out each element itself. */
INGOT_API ingot_tensor *ingot_accumulate(ingot_tensor *x, int64_t axis, bool multiply,
                                         bool exclusive, bool reverse);

/* The `count` largest or smallest, in order, and the lower index first among equals. */
INGOT_API ingot_tensor *ingot_top_k(ingot_tensor *x, int64_t axis, ingot_dim count, bool largest,
                                    ingot_tensor **indices);

/* Both work along the last axis, on F32. `weight` and `bias` are [width]. */
INGOT_API ingot_tensor *ingot_softmax(ingot_tensor *x);
INGOT_API ingot_tensor *ingot_layer_norm(ingot_tensor *x, ingot_tensor *weight, ingot_tensor *bias,
                                         double epsilon);

/* ---- Moving elements, of any type. A list has one entry for each axis. ---- */

INGOT_API ingot_tensor *ingot_bit_cast(ingot_tensor *x, ingot_type type); /* of the same size */

/* Axis i of the result is axis order[i] of x. */
INGOT_API ingot_tensor *ingot_transpose(ingot_tensor *x, const int64_t *order);

/* Index i along an axis is index start + i * step of x. */
INGOT_API ingot_tensor *ingot_slice(ingot_tensor *x, const ingot_dim *starts,
                                    const ingot_dim *steps, ingot_shape shape);

/* Broadcasts x against `shape`. */
INGOT_API ingot_tensor *ingot_expand(ingot_tensor *x, ingot_shape shape);
INGOT_API ingot_tensor *ingot_concat(ingot_tensor *const *parts, size_t count, int64_t axis);

/* `filler` has one element. */
INGOT_API ingot_tensor *ingot_pad(ingot_tensor *x, ingot_tensor *filler, const ingot_dim *before,
                                  const ingot_dim *after);

/* ---- Indices are I32 or I64. A negative one counts from the end; one outside is an error. ---- */

/* Replaces the axis by the axes of `indices`. */
INGOT_API ingot_tensor *ingot_take(ingot_tensor *x, ingot_tensor *indices, int64_t axis);

typedef enum ingot_scatter_mode {
    INGOT_SCATTER_REPLACE = 0,
    INGOT_SCATTER_ADD = 1,
    INGOT_SCATTER_MUL = 2,
    INGOT_SCATTER_MIN = 3,
    INGOT_SCATTER_MAX = 4,
} ingot_scatter_mode;

/* A copy of x [rows, width], with updates [count, width] applied in order at indices [count]. */
INGOT_API ingot_tensor *ingot_scatter(ingot_tensor *x, ingot_tensor *indices, ingot_tensor *updates,
                                      ingot_scatter_mode mode);

/* The same indices into an axis of this size, as I64 and counted from its start. */
INGOT_API ingot_tensor *ingot_check_indices(ingot_tensor *indices, ingot_dim size);

/* The I64 coordinates of the elements other than zero, as [rank, found]. */
INGOT_API ingot_tensor *ingot_nonzero(ingot_tensor *x);

/* ---- Between sizes and data ---- */

/* A tensor of these numbers or formulas. `shape` has plain numbers. */
INGOT_API ingot_tensor *ingot_sizes(ingot_graph *graph, ingot_type type, ingot_shape shape,
                                    const ingot_dim *values);

/* Gives a size for each element of an integer tensor whose shape is plain numbers. Memory for a
 * shape that uses them is found in the middle of an execution, and grows as needed. From here on,
 * sizes that ops cannot prove equal are compared at each execution. */
INGOT_API ingot_status ingot_measure(ingot_tensor *x, ingot_dim *values);

/* 0, 1, 2 and so on, as I64 [count]. */
INGOT_API ingot_tensor *ingot_iota(ingot_graph *graph, ingot_dim count);

/* ---- Control flow. Subgraphs take and give tensors in the order of their declaration. ---- */

/* `inputs` are the BOOL condition, the inputs of `then`, and the inputs of `otherwise`. The
 * branches' outputs agree in number, type and rank. */
INGOT_API ingot_status ingot_if(ingot_graph *then, ingot_graph *otherwise,
                                ingot_tensor *const *inputs, size_t input_count,
                                ingot_tensor **outputs, size_t output_count);

/* Runs `body` while a condition holds, up to a limit.
 *
 *     inputs          I64 limit,     BOOL condition, `carried` values, values that stay
 *     body's inputs   I64 iteration, BOOL condition, `carried` values, values that stay
 *     body's outputs                 BOOL condition, `carried` values, results
 *     outputs                                        `carried` values, results, stacked */
INGOT_API ingot_status ingot_loop(ingot_graph *body, size_t carried, ingot_tensor *const *inputs,
                                  size_t input_count, ingot_tensor **outputs, size_t output_count);

/* ---- Products ---- */

/* a [..., rows, depth] times b [depth, columns] or [..., depth, columns]. If `transposed`, the last
 * two axes of b are swapped. */
INGOT_API ingot_tensor *ingot_matmul(ingot_tensor *a, ingot_tensor *b, bool transposed);

enum {
    INGOT_MAX_SPATIAL = 3
};

/* A sliding window over x [batch, 1 to 3 spatial axes, channels], with an entry for each spatial
 * axis. A stride or a dilation of zero means 1. */
typedef struct ingot_window {
    int64_t kernel[INGOT_MAX_SPATIAL]; /* a convolution takes this from its weight */
    int64_t strides[INGOT_MAX_SPATIAL];
    int64_t dilations[INGOT_MAX_SPATIAL];
    ingot_dim before[INGOT_MAX_SPATIAL]; /* padding */
    ingot_dim after[INGOT_MAX_SPATIAL];
} ingot_window;

/* `weight` is [outputs, channels / groups, kernel...], as PyTorch and ONNX store it. */
INGOT_API ingot_tensor *ingot_conv(ingot_tensor *x, ingot_tensor *weight, ingot_window window,
                                   int64_t groups);

/* Padding takes no part. The indices count the positions of one image, row by row. */
INGOT_API ingot_tensor *ingot_max_pool(ingot_tensor *x, ingot_window window);
INGOT_API ingot_tensor *ingot_sum_pool(ingot_tensor *x, ingot_window window);
INGOT_API ingot_tensor *ingot_max_pool_indices(ingot_tensor *x, ingot_window window);

/* ---- Quantization. `scale` is F32; it and `zero` broadcast to x. ---- */

/* round(x / scale) + zero, saturated to the type of `zero`: an integer of 8 or 16 bits. */
INGOT_API ingot_tensor *ingot_quantize_linear(ingot_tensor *x, ingot_tensor *scale,
                                              ingot_tensor *zero);

/* (x - zero) * scale, as F32 */
INGOT_API ingot_tensor *ingot_dequantize_linear(ingot_tensor *x, ingot_tensor *scale,
                                                ingot_tensor *zero);

/* x - zero, as I32. A product of two centered 8-bit tensors runs on the integer kernels. */
INGOT_API ingot_tensor *ingot_center(ingot_tensor *x, ingot_tensor *zero);

/* Tells a fixed-point backend what values x took on samples, so that it can hold x in 16 bits where
 * the graph does not round it. The result is x again, and need not be used. */
INGOT_API ingot_tensor *ingot_note_range(ingot_tensor *x, double low, double high);

/* ---- Images, in F32. These follow ONNX's Resize, GridSample, RoiAlign and NonMaxSuppression. */

typedef enum ingot_interpolation {
    INGOT_NEAREST = 0, /* of two, the lower; for ingot_grid_sample, the even */
    INGOT_LINEAR = 1,
    INGOT_CUBIC = 2,
    INGOT_NEAREST_UPPER = 3,
    INGOT_NEAREST_BELOW = 4,
    INGOT_NEAREST_ABOVE = 5,
} ingot_interpolation;

typedef enum ingot_alignment {
    INGOT_HALF_PIXEL = 0,
    INGOT_HALF_PIXEL_SYMMETRIC = 1,
    INGOT_HALF_PIXEL_PYTORCH = 2,
    INGOT_ALIGN_CORNERS = 3,
    INGOT_ASYMMETRIC = 4,
    INGOT_CROP_AND_RESIZE = 5,
    INGOT_HALF_PIXEL_TENSORFLOW = 6,
} ingot_alignment;

typedef struct ingot_resizing {
    ingot_interpolation interpolation;
    ingot_alignment alignment;
    bool antialias;
    bool exclude_outside;
    double cubic_coefficient;
    double outside_value; /* of INGOT_CROP_AND_RESIZE */
} ingot_resizing;

/* Resamples one axis to `size`. `frame` is [3]: the scale, or zero for the ratio of the sizes, and
 * the start and the end of a crop, from 0 to 1. */
INGOT_API ingot_tensor *ingot_resize(ingot_tensor *x, ingot_tensor *frame, int64_t axis,
                                     ingot_dim size, ingot_resizing resizing);

typedef enum ingot_border {
    INGOT_BORDER_ZEROS = 0,
    INGOT_BORDER_REPEAT = 1,
    INGOT_BORDER_REFLECT = 2,
} ingot_border;

/* x [batch, channels, spatial...] at grid [batch, points..., spatial axes] */
INGOT_API ingot_tensor *ingot_grid_sample(ingot_tensor *x, ingot_tensor *grid,
                                          ingot_interpolation interpolation, ingot_border border,
                                          bool align_corners);

typedef struct ingot_roi_pooling {
    int64_t height;
    int64_t width;
    int64_t samples; /* along each side of a bin; zero adapts it to the box */
    double scale;
    bool half_pixel;
    bool maximum;
} ingot_roi_pooling;

/* Pools x [batch, channels, height, width] in boxes [count, 4] of images [count]. */
INGOT_API ingot_tensor *ingot_roi_align(ingot_tensor *x, ingot_tensor *boxes, ingot_tensor *images,
                                        ingot_roi_pooling pooling);

/* Non-maximum suppression of boxes [batch, count, 4] by scores [batch, classes, count].
 * `thresholds` is [2]: of the overlap and of the score. `limit` is one I64, for each class. Gives
 * I64 [kept, 3]: the image, the class and the box. */
INGOT_API ingot_tensor *ingot_suppress_boxes(ingot_tensor *boxes, ingot_tensor *scores,
                                             ingot_tensor *limit, ingot_tensor *thresholds,
                                             bool centered);

#endif
