/* The sizes of a model's gated delta nets. */
#ifndef INGOT_LLM_DELTA_SIZES_H
#define INGOT_LLM_DELTA_SIZES_H

#include "ingot/ops.h"

/* Zeros in a model without any. */
typedef struct ingot_delta_sizes {
    int64_t pattern; /* of the layers that have attention instead; see layer_pattern.h */
    int64_t taps;
    int64_t key_heads;
    int64_t key_size;
    int64_t heads;
    int64_t value_size;
    int64_t width; /* of all the values */
} ingot_delta_sizes;

/* Of the queries, keys and values together. */
static inline int64_t ingot_delta_channels(const ingot_delta_sizes *d) {
    return 2 * d->key_heads * d->key_size + d->width;
}

/* The shapes of the two states, for one sequence. */

static inline ingot_shape ingot_delta_past_shape(const ingot_delta_sizes *d) {
    return INGOT_SHAPE(1, d->taps - 1, ingot_delta_channels(d));
}

static inline ingot_shape ingot_delta_memory_shape(const ingot_delta_sizes *d) {
    int64_t strips = (d->value_size + INGOT_DELTA_STRIP - 1) / INGOT_DELTA_STRIP;
    return INGOT_SHAPE(1, d->heads, strips, d->key_size, INGOT_DELTA_STRIP);
}

#endif
