/* The arguments of the kernels that work on elements or whole rows. */
#ifndef INGOT_KERNELS_ROWS_ARGS_H
#define INGOT_KERNELS_ROWS_ARGS_H

#include "kernels/activations.h"

/* The elementwise kernels see flat arrays; x counts blocks of this many elements. */
enum {
    INGOT_TILE_ELEMENTS = 32768
};

typedef struct ingot_copy_args {
    const uint8_t *input;
    uint8_t *output;
    size_t count;
} ingot_copy_args;

typedef struct ingot_unary_args {
    const float *input;
    float *output;
    size_t count;
} ingot_unary_args;

typedef struct ingot_binary_args {
    const float *left;
    const float *right; /* [period], repeated */
    float *output;
    size_t count;
    size_t period;
} ingot_binary_args;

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
