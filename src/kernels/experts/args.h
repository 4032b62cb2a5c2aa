/* The arguments of the kernels around a mixture of experts. A slot is one token's use of one
 * expert; slots are [tokens, used]. */
#ifndef INGOT_KERNELS_EXPERTS_ARGS_H
#define INGOT_KERNELS_EXPERTS_ARGS_H

#include "base/size.h"

#include <stdint.h>

/* Chooses the `used` largest logits, the lower index first among equals, and their softmax. */
typedef struct ingot_route_args {
    const float *logits; /* [tokens, experts] */
    float *weights;      /* by slot */
    int32_t *choices;    /* by slot */
    size_t tokens;
    size_t experts;
    size_t used;
} ingot_route_args;

/* Some slots of one expert: a stretch of the sorted slots. It may be empty. */
typedef struct ingot_expert_batch {
    size_t expert;
    size_t first;
    size_t end;
} ingot_expert_batch;

typedef struct ingot_sorted_slots {
    ingot_expert_batch *batches; /* [batch_count], followed by the slots in order, as size_t */
    size_t batch_count;          /* min(slots, experts) + slots / `batch_slots` is enough */
} ingot_sorted_slots;

static inline size_t *ingot_slots_in_order(const ingot_sorted_slots *sorted) {
    return (size_t *)(sorted->batches + sorted->batch_count);
}

/* One tile, whose scratch holds a size_t for each expert. */
typedef struct ingot_sort_by_expert_args {
    const int32_t *choices; /* by slot */
    ingot_sorted_slots sorted;
    size_t slots;
    size_t experts;
    size_t batch_slots; /* the most in a batch */
} ingot_sort_by_expert_args;

/* Each token's weighted sum of its slots' rows, plus its residual if there is one. */
typedef struct ingot_mix_args {
    const float *input;    /* [tokens, used, width] */
    const float *weights;  /* by slot */
    const float *residual; /* [tokens, width], or NULL */
    float *output;
    size_t tokens;
    size_t used;
    size_t width;
} ingot_mix_args;

#endif
