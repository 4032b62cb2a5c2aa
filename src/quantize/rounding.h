/* Rounding weights to a grid, with the best of its candidate scales for each group. */
#ifndef INGOT_QUANTIZE_ROUNDING_H
#define INGOT_QUANTIZE_ROUNDING_H

#include "quantize/error_metric.h"
#include "quantize/grid.h"

enum {
    INGOT_TILE_ROWS = 16 /* that share each pass over the metric */
};

/* For the least squared error of the weights. `count` is whole blocks. */
void ingot_round_to_nearest(const ingot_grid *grid, const float *values, void *encoded,
                            size_t count);

/* For the least cost under the metric. `values` is [rows, width], with at most INGOT_TILE_ROWS
 * rows, and `scratch` has room for a whole tile. */
void ingot_round_compensated(const ingot_grid *grid, const ingot_error_metric *metric,
                             const float *values, size_t rows, float *scratch, void *encoded);

#endif
