/* The arguments of the kernels that work on whole rows. */
#ifndef INGOT_KERNELS_ROWS_ARGS_H
#define INGOT_KERNELS_ROWS_ARGS_H

#include "kernels/activations.h"

typedef struct ingot_quantize_args {
    const float *input;
    ingot_rows output;
    size_t rows;
} ingot_quantize_args;

typedef struct ingot_rms_norm_args {
    const float *input;
    const float *weight; /* [width] */
    ingot_rows output;
    size_t rows;
    float epsilon;
} ingot_rms_norm_args;

/* Of softmax and layer_norm. */
typedef struct ingot_norm_args {
    const float *input;
    const float *weight; /* [width] */
    const float *bias;
    float *output;
    size_t rows;
    size_t width;
    float epsilon;
} ingot_norm_args;

typedef enum ingot_reduction {
    INGOT_REDUCTION_SUM,
    INGOT_REDUCTION_MEAN,
    INGOT_REDUCTION_MIN,
    INGOT_REDUCTION_MAX,
} ingot_reduction;

enum {
    INGOT_REDUCE_TILE_COLUMNS = 256
};

/* x counts blocks of `outer`, and y of `inner`. */
typedef struct ingot_reduce_args {
    const float *input; /* [outer, length, inner] */
    float *output;      /* [outer, inner] */
    size_t outer;
    size_t length;
    size_t inner;
    ingot_reduction reduction;
} ingot_reduce_args;

typedef struct ingot_gather_args {
    const void *table;      /* [table_rows, width] */
    const int32_t *indices; /* [rows] */
    float *output;          /* [rows, width] */
    size_t rows;
    size_t width;
    size_t table_rows;
    ingot_type type;
    bool packed; /* in the panels of linear/panel.h, shared with a matmul */
} ingot_gather_args;

#endif
