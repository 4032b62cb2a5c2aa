/* The arguments of convolutions, pooling, general matmuls and attention without a cache. Images are
 * channels-last, so each is a matrix with a row for each pixel.
 *
 * The second operand is packed in strips of 16 columns, whose depth runs over the window's taps and
 * then over the channels. A strip is the same for every instruction set:
 *
 *     floats             float [depth, 16]
 *     codes              an ingot_strip_header, then int8_t [depth / 4, 16, 4]
 *     Winograd, floats   float [points, channels, 16]
 *     Winograd, codes    an ingot_strip_header, then int16_t [points, channels / 2, 16, 2] */
#ifndef INGOT_KERNELS_PRODUCT_ARGS_H
#define INGOT_KERNELS_PRODUCT_ARGS_H

#include "kernels/elements/args.h"
#include "kernels/tile.h"

enum {
    INGOT_STRIP_COLUMNS = 16,
    INGOT_STRIP_ROW_BYTES = 4 * INGOT_STRIP_COLUMNS,
    INGOT_BLOCK_ROWS = 6 /* that stay in registers */
};

/* What it takes to remove both operands' zero points from a sum of products of codes. */
typedef struct ingot_strip_header {
    int32_t sums[INGOT_STRIP_COLUMNS]; /* of code - zero */
    int32_t zeros[INGOT_STRIP_COLUMNS];
} ingot_strip_header;

static inline size_t ingot_strip_bytes(bool of_codes, size_t depth) {
    return of_codes ? sizeof(ingot_strip_header) + ingot_ceil_div(depth, 4) * INGOT_STRIP_ROW_BYTES
                    : depth * INGOT_STRIP_ROW_BYTES;
}

/* Part `index` of `parts` nearly equal ones, which start at multiples of `grain`. */
static inline ingot_range ingot_even_part(size_t index, size_t parts, size_t grain, size_t total) {
    size_t grains = ingot_ceil_div(total, grain);
    return (ingot_range){ingot_min(index * grains / parts * grain, total),
                         ingot_min((index + 1) * grains / parts * grain, total)};
}

typedef struct ingot_strip_form {
    uint32_t of_codes; /* otherwise codes become floats: their steps from the zero point */
    uint32_t patch;    /* for Winograd's transform, the side of a patch of outputs: 2 or 4 */
} ingot_strip_form;

/* How many elements a channel takes in a strip's depth. Of codes, these are bytes. */
static inline size_t ingot_packed_taps(ingot_strip_form form, size_t taps) {
    size_t side = form.patch + 2;
    return form.patch == 0 ? taps : side * side * (form.of_codes ? 2 : 1);
}

/* x is a strip and y a matrix. Strides count elements. */
typedef struct ingot_pack_strips_args {
    const void *source; /* needs no alignment */
    const void *zeros;  /* of codes, by matrix and column */
    uint8_t *strips;
    size_t columns;
    size_t taps;
    size_t channels;
    size_t matrix_stride;
    size_t column_stride;
    size_t channel_stride; /* the taps are neighbours */
    size_t zero_stride;    /* 0 or 1 */
    ingot_type type;       /* F32, F16, BF16, I8 or U8 */
    ingot_strip_form form;
} ingot_pack_strips_args;

/* A float for each column. NULL stands for 1 as a factor, and for 0 as a bias. */
typedef struct ingot_by_column {
    const float *values;
    size_t stride; /* 0 or 1 */
} ingot_by_column;

/* What happens to the sums on their way out, in the order of the fields. Codes are of 8 bits. */
typedef struct ingot_write_out {
    ingot_by_column factors;
    ingot_by_column biases;
    ingot_codes rounding;       /* if it has a scale: to codes and back */
    const void *residual;       /* or NULL */
    ingot_codes residual_codes; /* without a scale, it is floats */
    ingot_activation activation;
    ingot_codes output_codes; /* or F32, or I32 for integer sums as they are */
    void *output;
    size_t width; /* of the residual and the output */
} ingot_write_out;

/* The first operand, and the window that moves over its three spatial axes. */
typedef struct ingot_image {
    const void *data;
    ingot_type type;  /* F32, I8 or U8 */
    const void *zero; /* of codes; may be NULL */
    size_t channels;
    size_t input[3];
    size_t output[3];
    size_t before[3];
    size_t kernel[3];
    size_t strides[3];
    size_t dilations[3];
} ingot_image;

static inline size_t ingot_image_taps(const ingot_image *image) {
    return image->kernel[0] * image->kernel[1] * image->kernel[2];
}

/* How many inputs this many neighbouring outputs read along a spatial axis. */
static inline size_t ingot_image_reach(const ingot_image *image, size_t axis, size_t outputs) {
    return (outputs - 1) * image->strides[axis] +
           (image->kernel[axis] - 1) * image->dilations[axis] + 1;
}

enum {
    INGOT_GEMM_TILE_ROWS = 34 * INGOT_BLOCK_ROWS,
    INGOT_GEMM_TILE_COLUMNS = 256,
    INGOT_GEMM_SCRATCH_BYTES = 832 << 10
};

/* What a product takes off an unsigned code of 16 bits, and its lowering makes up for. */
enum {
    INGOT_HALF_CENTRE = 0x8000
};

/* x counts even parts of the columns, and y those of the rows, matrix after matrix. */
typedef struct ingot_gemm_args {
    ingot_image image;
    const uint8_t *strips;
    size_t rows; /* these three of one matrix */
    size_t columns;
    size_t channels;
    size_t row_parts;
    size_t column_parts;
    bool is_pointwise;     /* an output pixel reads only the input's pixel of the same number */
    bool is_grouped;       /* the matrices lie side by side, and not one below the other */
    bool has_weight_zeros; /* some strip's zero points may be other than zero */
    ingot_write_out out;
} ingot_gemm_args;

enum {
    INGOT_WINOGRAD_TILE_PATCHES = 5 * INGOT_BLOCK_ROWS,
    /* With patches of 4, a sum of codes keeps 26 bits. Nine times this many products fit. */
    INGOT_WINOGRAD_4_MOST_CODES = 224
};

/* A 3 by 3 convolution over the last two axes. Floats have a multiple of 16 channels. Codes have a
 * multiple of 32 and weights without zero points, and their sums are exact. The image
 * is cut into patches of `patch` by `patch` outputs. x counts even parts of the columns, and y
 * those of the patches. */
typedef struct ingot_winograd_args {
    ingot_image image;
    const uint8_t *strips;
    size_t patch; /* 2 or 4 */
    size_t patch_count;
    size_t patch_parts;
    size_t column_parts;
    ingot_write_out out;
} ingot_winograd_args;

static inline size_t ingot_winograd_scratch_bytes(size_t patch, size_t channels) {
    const size_t widest_block = 64;
    return (patch + 2) * (patch + 2) * (INGOT_WINOGRAD_TILE_PATCHES + 1) *
           (channels + widest_block) * sizeof(float);
}

typedef enum ingot_window_mode {
    INGOT_WINDOW_WEIGHTED, /* a depthwise convolution */
    INGOT_WINDOW_SUM,
    INGOT_WINDOW_MAX,
} ingot_window_mode;

enum {
    INGOT_WINDOW_TILE_SIDE = 16
};

/* Each channel by itself, over the last two axes. x counts even parts of the channels, and y those
 * of the width, then of the height, then the images. */
typedef struct ingot_window_args {
    ingot_image image;
    const float *strips;
    ingot_window_mode mode;
    size_t channel_parts;
    ingot_write_out out;
} ingot_window_args;

/* How many inputs a whole tile reads along a spatial axis. */
static inline size_t ingot_window_reach(const ingot_image *image, size_t axis) {
    return ingot_image_reach(image, axis, INGOT_WINDOW_TILE_SIDE);
}

/* A tensor [batch, heads, rows, columns], by its strides. */
typedef struct ingot_heads {
    float *data;
    size_t strides[4];
} ingot_heads;

enum {
    INGOT_DENSE_TILE_QUERIES = 36 * INGOT_BLOCK_ROWS,
    INGOT_DENSE_MAX_HEAD = 256,
    INGOT_DENSE_SCRATCH_BYTES = 832 << 10
};

/* x counts even parts of the queries, and y the heads of the whole batch. The innermost stride is
 * 1, except that the keys' is free and the mask's may be 0. */
typedef struct ingot_dense_attention_args {
    ingot_heads queries; /* [.., query_count, key_size] */
    ingot_heads keys;    /* [.., key_size, key_count] */
    ingot_heads values;  /* [.., key_count, value_size] */
    ingot_heads mask;    /* [.., query_count, key_count]; may have no data */
    ingot_heads output;
    size_t heads;
    size_t query_count;
    size_t key_count;
    size_t key_size;
    size_t value_size;
    float scale;
    bool zero_if_masked; /* for a query that sees no key, which otherwise gives NaN */
} ingot_dense_attention_args;

#endif
