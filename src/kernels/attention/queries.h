/* The queries that go through the cache together, and one page's effect on them. */
#ifndef INGOT_KERNELS_ATTENTION_QUERIES_H
#define INGOT_KERNELS_ATTENTION_QUERIES_H

#include "kernels/prefetch.h"
#include "kernels/variant.h"

typedef struct softmax_state {
    vf32 totals[SUM_VECTORS]; /* of 2^(score - peak) */
    float peak;
    int32_t position;
} softmax_state;

_Static_assert(sizeof(softmax_state) <= 32 * sizeof(float), "see ingot_attention_scratch_bytes");

/* The queries of one KV head for neighbouring tokens of one sequence, token-major. */
typedef struct query_set {
    softmax_state *states; /* [count] */
    float *scores;         /* [count, INGOT_PAGE_SLOTS] */
    float *decoded;        /* room for one head's keys or values of a page, as floats */
    float *queries;        /* [count, head_size], scaled so that scores are exponents of 2 */
    float *sums;           /* [count, head_size]: values weighted by 2^(score - peak) */
    size_t count;
    size_t head_size;
    int64_t window;
} query_set;

typedef struct page_view {
    ingot_cache_half keys; /* of this page and head alone */
    ingot_cache_half values;
    int32_t position; /* of its first slot */
    size_t slots;     /* that some query sees; the rest were never written, and may hold anything */
    prefetcher next_keys;
    prefetcher next_values;
} page_view;

void VARIANT(attend_page)(const query_set *set, page_view *page);

static inline void scale_row(const float *input, float factor, float *output, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32_store_upto(output + i, vf32_load_upto(input + i, count - i) * factor, count - i);
    }
}

#endif
