/* Following a paged cache's indices, with checks. */
#ifndef INGOT_KERNELS_ATTENTION_PAGES_H
#define INGOT_KERNELS_ATTENTION_PAGES_H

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

/* Where a head's part of the page that holds `position` of a checked token's sequence begins, in
 * elements of the keys or of the values. */
static inline ingot_fault find_page(const ingot_paged_cache *cache, size_t token, size_t position,
                                    size_t head, size_t *start) {
    size_t entry =
        (size_t)cache->sequences[token] * cache->table_width + position / INGOT_PAGE_SLOTS;
    size_t page = (size_t)cache->page_table[entry];
    *start = (page * cache->kv_heads + head) * INGOT_PAGE_SLOTS * cache->head_size;
    return page < cache->pages ? INGOT_FAULT_NONE : INGOT_FAULT_PAGE;
}

#endif
