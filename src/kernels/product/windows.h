/* A convolution's windows as rows, a stretch at a time. No image of all of them ever exists. */
#ifndef INGOT_KERNELS_PRODUCT_WINDOWS_H
#define INGOT_KERNELS_PRODUCT_WINDOWS_H

#include "kernels/variant.h"

/* Where a row's window starts. The coordinates wrap around in the padding. */
typedef struct window_start {
    size_t pixel;
    size_t at[3];
    bool is_inside; /* the window has no padding, and a vector may overshoot it */
} window_start;

/* Neighbouring rows of one matrix. */
typedef struct window_rows {
    const ingot_image *image;
    const uint8_t *input; /* at the matrix's first channel */
    size_t channels;      /* of the matrix */
    size_t element_bytes;
    uint32_t padding; /* its element, repeated to fill a word */
    bool is_pointwise;
    size_t first_row; /* of the output */
    size_t rows;
    window_start *starts; /* [rows] */
} window_rows;

/* Sets the starts. Rows that are pointwise need none. */
void VARIANT(find_windows)(const window_rows *tile);

/* Copies a stretch of every row's inputs. Each row of `target` has room for a vector more. */
void VARIANT(gather_windows)(const window_rows *tile, ingot_range stretch, uint32_t *target,
                             size_t target_stride);

#endif
