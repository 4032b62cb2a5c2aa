/* One head's part of a page of the KV cache.
 *
 * Values are [slots, head_size]. Keys are transposed, [head_size, slots], so both of attention's
 * products run along contiguous vectors. In F16 that is all. In Q8_0 those are int8 codes, and F16
 * scales [head_size / 32, slots] follow them. */
#ifndef INGOT_KERNELS_ATTENTION_PAGE_H
#define INGOT_KERNELS_ATTENTION_PAGE_H

#include "dtype/blocks.h"

enum {
    INGOT_PAGE_SLOTS = 64
};

/* All of the keys, or all of the values. */
typedef struct ingot_cache_half {
    uint8_t *data;   /* [pages, kv_heads] of the above */
    ingot_type type; /* F16 or Q8_0 */
} ingot_cache_half;

static inline size_t ingot_page_bytes(ingot_type type, size_t head_size) {
    return ingot_encoded_bytes(type, INGOT_PAGE_SLOTS * head_size);
}

static inline size_t ingot_page_index(bool is_key, size_t head_size, size_t slot, size_t element) {
    return is_key ? element * INGOT_PAGE_SLOTS + slot : slot * head_size + element;
}

/* In halves from the page's start. */
static inline size_t ingot_page_scale_index(size_t head_size, size_t slot, size_t element) {
    return (head_size / 2 + element / INGOT_Q8_0_BLOCK) * INGOT_PAGE_SLOTS + slot;
}

#endif
