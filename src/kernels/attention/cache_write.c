#include "kernels/attention/lookup.h"
#include "kernels/variant.h"

/* One infinity in the cache would turn every later token into NaN. */
INGOT_INLINE vf32 saturate(vf32 x, float limit) {
    return vf32_min(vf32_splat(limit), vf32_max(vf32_splat(-limit), x));
}

INGOT_INLINE void store_halves(const float *values, size_t count, uint16_t *output, size_t stride) {
    for (size_t i = 0; i < count; i += LANES) {
        vf32 x = saturate(vf32_load_upto(values + i, count - i), INGOT_F16_MAX);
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

static void store_blocks(const float *values, size_t size, bool is_key, size_t slot, void *page) {
    for (size_t first = 0; first < size; first += INGOT_Q8_0_BLOCK) {
        float block[INGOT_Q8_0_BLOCK];
        for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i += LANES) {
            vf32_store(block + i, saturate(vf32_load(values + first + i), 127 * INGOT_F16_MAX));
        }
        int8_t codes[INGOT_Q8_0_BLOCK];
        float scale = VARIANT(round_to_int8)(block, INGOT_Q8_0_BLOCK, codes);
        store_halves(&scale, 1, (uint16_t *)page + ingot_page_scale_index(size, slot, first), 1);
        for (size_t i = 0; i < INGOT_Q8_0_BLOCK; i++) {
            ((int8_t *)page)[ingot_page_index(is_key, size, slot, first + i)] = codes[i];
        }
    }
}

ingot_fault VARIANT(store_head)(const ingot_paged_cache *cache, bool is_key, size_t token,
                                size_t head, const float *values) {
    size_t position = (size_t)cache->positions[token];
    size_t part = 0;
    ingot_fault fault = check_token(cache, token);
    fault = fault ? fault : find_part(cache, token, position, head, &part);
    if (fault) {
        return fault;
    }
    const ingot_cache_half *half = is_key ? &cache->keys : &cache->values;
    size_t size = cache->head_size;
    size_t slot = position % INGOT_PAGE_SLOTS;
    void *page = part_at(half, size, part);
    if (half->type == INGOT_TYPE_Q8_0) {
        store_blocks(values, size, is_key, slot, page);
    } else if (is_key) {
        store_halves(values, size, (uint16_t *)page + slot, INGOT_PAGE_SLOTS);
    } else {
        store_halves(values, size, (uint16_t *)page + slot * size, 1);
    }
    return INGOT_FAULT_NONE;
}

ingot_fault VARIANT(cache_write)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_cache_write_args *args = &any->cache_write;
    const ingot_paged_cache *cache = &args->cache;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_PAGE_SLOTS, cache->tokens);
    ingot_fault fault = INGOT_FAULT_NONE;

    /* Heads outermost, so that the page being transposed stays in the first-level cache. */
    for (size_t head = 0; head < cache->kv_heads; head++) {
        for (size_t token = tokens.first; token < tokens.end && !fault; token++) {
            size_t source = (token * cache->kv_heads + head) * cache->head_size;
            fault = VARIANT(store_head)(cache, true, token, head, args->keys + source);
            fault = fault ? fault
                          : VARIANT(store_head)(cache, false, token, head, args->values + source);
        }
    }
    return fault;
}
