/* What rounding a row of weights costs the layer's output, in a form that lets each column make up
 * for those before it. With the columns in `order` and their errors e, the cost is the sum over k
 * of
 *
 *     costs[k] * (e[k] + the sum over j < k of feedback[k][j] * e[j])^2 */
#ifndef INGOT_QUANTIZE_ERROR_METRIC_H
#define INGOT_QUANTIZE_ERROR_METRIC_H

#include "base/pool.h"

/* Start from {0}. */
typedef struct ingot_error_metric {
    size_t width;
    size_t *order; /* the columns, most important first; a group's stay together */
    float *costs;
    float *feedback; /* [width, width], below the diagonal */
} ingot_error_metric;

/* `moments` [width, width] is the sum of x times its transpose over `samples` inputs x, and is
 * finite. `group` divides the width and is a multiple of 16. Free the metric after a failure too.
 */
ingot_status ingot_error_metric_make(ingot_pool *pool, const float *moments, size_t width,
                                     size_t samples, size_t group, ingot_error_metric *metric);
void ingot_error_metric_free(ingot_error_metric *metric);

#endif
