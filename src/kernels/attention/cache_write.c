#include "kernels/attention/pages.h"
#include "kernels/variant.h"

/* Saturates: one infinity in the cache would turn every later token into NaN. */
INGOT_INLINE void store_halves(const float *values, size_t count, uint16_t *output, size_t stride) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32 x = vf32_load_upto(values + i, count - i);
        x = vf32_min(vf32_splat(INGOT_F16_MAX), vf32_max(vf32_splat(-INGOT_F16_MAX), x));
        if (stride == 1 && count - i >= LANES) {
            vf32_store_f16(output + i, x);
            continue;
        }
        uint16_t halves[LANES];
        vf32_store_f16(halves, x);
        for (size_t lane = 0; lane < ingot_min(LANES, count - i); lane++) {
            output[(i + lane) * stride] = halves[lane];
        }
    }
}

ingot_fault VARIANT(cache_write)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_cache_write_args *args = &any->cache_write;
    const ingot_paged_cache *cache = &args->cache;
    size_t size = cache->head_size;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_PAGE_SLOTS, cache->tokens);

    /* Heads outermost, so that the page being transposed stays in the first-level cache. */
    for (size_t head = 0; head < cache->kv_heads; head++) {
        for (size_t token = tokens.first; token < tokens.end; token++) {
            size_t position = (size_t)cache->positions[token];
            size_t page;
            ingot_fault fault = check_token(cache, token);
            if (fault || (fault = find_page(cache, token, position, head, &page))) {
                return fault;
            }
            size_t slot = position % INGOT_PAGE_SLOTS;
            size_t source = (token * cache->kv_heads + head) * size;
            store_halves(args->keys + source, size, cache->keys + page + slot, INGOT_PAGE_SLOTS);
            store_halves(args->values + source, size, cache->values + page + slot * size, 1);
        }
    }
    return INGOT_FAULT_NONE;
}
