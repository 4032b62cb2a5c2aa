/* The second moments of a matmul's inputs, summed on a backend. */
#ifndef INGOT_QUANTIZE_MOMENTS_H
#define INGOT_QUANTIZE_MOMENTS_H

#include "ingot/graph.h"
#include "quantize/reordering.h"

/* Start from {0}, and free it after a failure too. */
typedef struct ingot_moments {
    size_t width;
    size_t samples;
    float *sums; /* [width, width]: of each sample times its transpose */
    float *batch;
    size_t batch_rows;
    float *next_sums;
    ingot_graph *graph;
} ingot_moments;

ingot_status ingot_moments_start(ingot_context *context, size_t width, ingot_moments *moments);

/* The sums are of the sample in its new order. */
ingot_status ingot_moments_add(ingot_moments *moments, const float *sample,
                               const ingot_reordering *order);

/* Brings `sums` up to date. */
ingot_status ingot_moments_flush(ingot_moments *moments);
void ingot_moments_free(ingot_moments *moments);

#endif
