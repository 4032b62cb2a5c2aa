/* Causal attention over the paged cache, with an online softmax: only one page's scores for a
 * tile's queries ever exist. Pages are fixed by absolute position, so a query's arithmetic is the
 * same however the prompt was cut into chunks. */
#include "kernels/attention/lookup.h"
#include "kernels/attention/queries.h"

enum {
    SLOTS = INGOT_PAGE_SLOTS
};

static query_set lay_out(const ingot_attention_args *args, ingot_range tokens, void *scratch) {
    size_t size = args->cache.head_size;
    query_set set = {.states = scratch, .head_size = size, .window = (int64_t)args->window};
    set.count = (tokens.end - tokens.first) * args->queries_per_kv;
    set.scores = (float *)(set.states + set.count);
    set.decoded = set.scores + set.count * SLOTS;
    set.queries = set.decoded + SLOTS * size;
    set.sums = set.queries + set.count * size;
    return set;
}

static void load_queries(const ingot_attention_args *args, const query_set *set, ingot_range tokens,
                         size_t kv_head) {
    const float log2_e = 0x1.715476p0F;
    size_t size = set->head_size;
    for (size_t row = 0; row < set->count; row++) {
        size_t token = tokens.first + row / args->queries_per_kv;
        size_t head = kv_head * args->queries_per_kv + row % args->queries_per_kv;
        const float *query = args->queries + token * args->output.width + head * size;
        scale_row(query, args->scale * log2_e, set->queries + row * size, size);
        for (size_t i = 0; i < size; i++) {
            set->sums[row * size + i] = 0;
        }
        set->states[row] =
            (softmax_state){.peak = -__FLT_MAX__, .position = args->cache.positions[token]};
        if (args->sinks) {
            set->states[row].peak = args->sinks[head] * log2_e;
            set->states[row].totals[0] = vf32_first_lanes(1, vf32_splat(1), vf32_splat(0));
        }
    }
}

static void write_out(const ingot_attention_args *args, const query_set *set, ingot_range tokens,
                      size_t kv_head) {
    for (size_t row = 0; row < set->count; row++) {
        float *sums = set->sums + row * set->head_size;
        scale_row(sums, 1.0F / add_partial_sums(set->states[row].totals), sums, set->head_size);
    }
    size_t width = args->queries_per_kv * set->head_size;
    for (size_t token = tokens.first; token < tokens.end; token++) {
        const float *values = set->sums + (token - tokens.first) * width;
        VARIANT(store_row)(&args->output, token, kv_head * width, values, width);
    }
}

static ingot_cache_half part_of(const ingot_cache_half *half, size_t head_size, size_t part) {
    return (ingot_cache_half){part_at(half, head_size, part), half->type};
}

/* Pages lie anywhere, so the processor cannot guess the next one. */
static prefetcher fetch_part(const query_set *set, const ingot_cache_half *half, size_t part) {
    return prefetch_over((uintptr_t)part_at(half, set->head_size, part),
                         ingot_page_bytes(half->type, set->head_size), 1 + set->count / 8);
}

static ingot_fault attend_pages(const ingot_attention_args *args, const query_set *set,
                                size_t token, size_t kv_head, ingot_range seen) {
    const ingot_paged_cache *cache = &args->cache;
    const size_t first = args->stretch.first;
    const size_t end = seen.end;
    for (size_t position = ingot_max(first, seen.first / SLOTS * SLOTS); position < end;
         position += SLOTS) {
        size_t part;
        ingot_fault fault = find_part(cache, token, position - first, kv_head, &part);
        if (fault) {
            return fault;
        }
        page_view page = {
            .keys = part_of(&cache->keys, cache->head_size, part),
            .values = part_of(&cache->values, cache->head_size, part),
            .position = (int32_t)position,
            .slots = ingot_min(SLOTS, end - position),
        };
        if (position + SLOTS < end &&
            !find_part(cache, token, position - first + SLOTS, kv_head, &part)) {
            page.next_keys = fetch_part(set, &cache->keys, part);
            page.next_values = fetch_part(set, &cache->values, part);
        }
        VARIANT(attend_page)(set, &page);
    }
    return INGOT_FAULT_NONE;
}

static ingot_fault attend_sequence(const ingot_attention_args *args, ingot_range tokens,
                                   ingot_tile tile) {
    ingot_range seen = {SIZE_MAX, 0};
    for (size_t token = tokens.first; token < tokens.end; token++) {
        ingot_fault fault = check_token(&args->cache, token);
        if (fault) {
            return fault;
        }
        size_t end = (size_t)args->cache.positions[token] + 1;
        size_t first = args->window == 0 ? 0 : end - ingot_min(end, args->window);
        seen = (ingot_range){ingot_min(seen.first, first), ingot_max(seen.end, end)};
    }
    query_set set = lay_out(args, tokens, tile.scratch);
    if (args->stretch.first == 0) {
        load_queries(args, &set, tokens, tile.y);
    }
    size_t end = args->stretch.end == 0 ? seen.end : ingot_min(args->stretch.end, seen.end);
    ingot_fault fault =
        attend_pages(args, &set, tokens.first, tile.y, (ingot_range){seen.first, end});
    if (!fault && end == seen.end) {
        write_out(args, &set, tokens, tile.y);
    }
    return fault;
}

ingot_fault VARIANT(attention)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_attention_args *args = &any->attention;
    const int32_t *sequences = args->cache.sequences;
    ingot_range tokens = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->cache.tokens);
    ingot_fault fault = INGOT_FAULT_NONE;
    while (tokens.first < tokens.end && !fault) {
        size_t end = tokens.first + 1;
        while (end < tokens.end && sequences[end] == sequences[tokens.first]) {
            end++;
        }
        fault = attend_sequence(args, (ingot_range){tokens.first, end}, tile);
        tokens.first = end;
    }
    return fault;
}
