/* Following a paged cache's indices, with checks. */
#ifndef INGOT_KERNELS_ATTENTION_LOOKUP_H
#define INGOT_KERNELS_ATTENTION_LOOKUP_H

#include "kernels/kernels.h"

static inline ingot_fault check_token(const ingot_paged_cache *cache, size_t token) {
    if ((size_t)cache->sequences[token] >= cache->table_rows) {
        return INGOT_FAULT_SEQUENCE;
    }
    if ((size_t)cache->positions[token] / INGOT_PAGE_SLOTS >= cache->table_width) {
        return INGOT_FAULT_POSITION;
    }
    return INGOT_FAULT_NONE;
}

/* Finds the page that holds `position` of a checked token's sequence, and in it a head's part, as
 * an index for part_at. */
static inline ingot_fault find_part(const ingot_paged_cache *cache, size_t token, size_t position,
                                    size_t head, size_t *part) {
    size_t entry =
        (size_t)cache->sequences[token] * cache->table_width + position / INGOT_PAGE_SLOTS;
    size_t page = (size_t)cache->page_table[entry];
    *part = page * cache->kv_heads + head;
    return page < cache->pages ? INGOT_FAULT_NONE : INGOT_FAULT_PAGE;
}

static inline void *part_at(const ingot_cache_half *half, size_t head_size, size_t part) {
    return half->data + part * ingot_page_bytes(half->type, head_size);
}

#endif
