/* Converting one matrix or vector, a batch of rows at a time, on all threads. */
#ifndef INGOT_QUANTIZE_CONVERT_H
#define INGOT_QUANTIZE_CONVERT_H

#include "base/pool.h"
#include "formats/stored_tensor.h"
#include "quantize/error_metric.h"
#include "quantize/reordering.h"

typedef struct ingot_conversion {
    const ingot_stored_tensor *source;
    float source_scale;
    ingot_reordering rows;
    ingot_reordering columns;
    ingot_type type;
    bool has_scale;
    float scale; /* the result's tensor scale, which ingot_conversion_measure sets */
    const ingot_error_metric *metric; /* if set, the type has a grid and errors are compensated */
} ingot_conversion;

/* A vector is one row, or rows of one element if they are to be reordered. */
size_t ingot_conversion_rows(const ingot_conversion *conversion);
size_t ingot_conversion_row_bytes(const ingot_conversion *conversion);

/* Reads the tensor once. Refuses weights that are not finite or that the type cannot hold. */
ingot_status ingot_conversion_measure(ingot_pool *pool, ingot_conversion *conversion);

ingot_status ingot_conversion_encode(ingot_pool *pool, const ingot_conversion *conversion,
                                     size_t first_row, size_t rows, void *encoded);

#endif
