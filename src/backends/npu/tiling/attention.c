/* The paged cache. The driver follows the page table, so a kernel sees only a few pages in order.
 */
#include "backends/npu/tiling/tiler.h"

static value position_of(tiler *t, const ingot_paged_cache *cache, value token) {
    return ingot_npu_consult(t, INGOT_NPU_INT32_AT, &cache->positions, token, 0);
}

static value column_of(tiler *t, const ingot_paged_cache *cache, value position) {
    return checked(t->w, over(t->w, position, INGOT_PAGE_SLOTS),
                   ingot_npu_given(t, &cache->table_width), INGOT_FAULT_POSITION);
}

static value row_of(tiler *t, const ingot_paged_cache *cache, value token) {
    return checked(t->w, ingot_npu_consult(t, INGOT_NPU_INT32_AT, &cache->sequences, token, 0),
                   ingot_npu_given(t, &cache->table_rows), INGOT_FAULT_SEQUENCE);
}

/* Counts the parts before this head's in the page at that place of the table. */
static value part_of(tiler *t, const ingot_paged_cache *cache, value row, value column,
                     value head) {
    ingot_npu_writer *w = t->w;
    value entry = plus(w, times(w, row, ingot_npu_given(t, &cache->table_width)), column);
    value page = checked(w, ingot_npu_consult(t, INGOT_NPU_INT32_AT, &cache->page_table, entry, 0),
                         ingot_npu_given(t, &cache->pages), INGOT_FAULT_PAGE);
    return plus(w, times(w, page, ingot_npu_given(t, &cache->kv_heads)), head);
}

static void use_own_table(tiler *t, ingot_paged_cache *cache, span tokens, value pages,
                          value heads) {
    ingot_npu_supply(t, INGOT_NPU_SET_EQUAL, &cache->sequences, "sequences", tokens.most);
    ingot_npu_supply(t, INGOT_NPU_SET_RISING, &cache->page_table, "page table", pages);
    ingot_npu_set(t, &cache->tokens, tokens.count);
    ingot_npu_set(t, &cache->pages, pages);
    ingot_npu_set(t, &cache->kv_heads, heads);
    ingot_npu_set(t, &cache->table_rows, 1);
}

void ingot_npu_stand_in_cache(tiler *t, ingot_paged_cache *cache, span tokens, span heads) {
    value pages = parts_of(t->w, tokens.most, INGOT_PAGE_SLOTS);
    use_own_table(t, cache, tokens, pages, heads.count);
    ingot_npu_supply(t, INGOT_NPU_SET_RISING, &cache->positions, "positions", tokens.most);
    ingot_npu_set(t, &cache->table_width, pages);
}

/* One token's bytes in a part: `rows` runs, each among those of all the slots. */
typedef struct page_region {
    value start;
    value rows;
    value run;
} page_region;

static void scatter_region(tiler *t, move heads, value slot, page_region region) {
    ingot_npu_writer *w = t->w;
    value own_slot = modulo(w, repeat_index(w), INGOT_PAGE_SLOTS);
    value stride = region.run * INGOT_PAGE_SLOTS;
    heads.offset = plus(w, heads.offset, plus(w, times(w, slot, region.run), region.start));
    heads.cmx = plus(w, heads.cmx, plus(w, times(w, own_slot, region.run), region.start));
    heads.run = region.run;
    heads.axes[heads.rank++] = (ingot_npu_axis){region.rows, stride, stride};
    ingot_npu_add_move(t, heads);
}

void ingot_npu_scatter_cache(tiler *t, ingot_paged_cache *cache, bool is_key, span tokens,
                             span heads) {
    ingot_npu_writer *w = t->w;
    const ingot_cache_half *half = is_key ? &cache->keys : &cache->values;
    value size = (value)cache->head_size;
    value part_bytes = (value)ingot_page_bytes(half->type, cache->head_size);
    value parts = times(w, parts_of(w, tokens.most, INGOT_PAGE_SLOTS), heads.most);
    value token = plus(w, tokens.first, repeat_index(w));
    value position = position_of(t, cache, token);
    value row = row_of(t, cache, token);
    value part = part_of(t, cache, row, column_of(t, cache, position), heads.first);
    value own_part = times(w, over(w, repeat_index(w), INGOT_PAGE_SLOTS), heads.count);
    move all_heads = {
        INGOT_NPU_STORE,
        ingot_npu_add_slot(t, &half->data, is_key ? "key pages" : "value pages",
                           times(w, parts, part_bytes)),
        &half->data,
        .repeats = tokens.count,
        .offset = times(w, part, part_bytes),
        .cmx = times(w, own_part, part_bytes),
        .rank = 1,
        .axes = {{heads.count, part_bytes, part_bytes}},
    };
    value slot = modulo(w, position, INGOT_PAGE_SLOTS);
    value unit = half->type == INGOT_TYPE_Q8_0 ? sizeof(int8_t) : sizeof(uint16_t);
    scatter_region(t, all_heads, slot,
                   is_key ? (page_region){0, size, unit} : (page_region){0, 1, size * unit});
    if (half->type == INGOT_TYPE_Q8_0) {
        scatter_region(
            t, all_heads, slot,
            (page_region){size * INGOT_PAGE_SLOTS, size / INGOT_Q8_0_BLOCK, sizeof(uint16_t)});
    }
}

void ingot_npu_tile_cache_write(tiler *t) {
    ingot_cache_write_args *args = &t->args.cache_write;
    ingot_paged_cache *cache = &args->cache;
    value head_count = (value)cache->kv_heads;
    value head_bytes = (value)(cache->head_size * sizeof(float));
    value most_heads = over(t->w, STREAMED_BYTES, 2 * INGOT_PAGE_SLOTS * head_bytes);
    span heads = ingot_npu_loop_tasks(t, whole(head_count),
                                      ingot_npu_even_size(t->w, head_count, most_heads, 1));
    span tokens = ingot_npu_spread(t, ingot_npu_given(t, &cache->tokens), INGOT_PAGE_SLOTS);
    box part = BOX(head_bytes, {tokens, head_count}, {heads, 1});
    ingot_npu_load(t, &args->keys, "keys", part);
    ingot_npu_load(t, &args->values, "values", part);
    ingot_npu_stand_in_cache(t, cache, tokens, heads);
    ingot_npu_scatter_cache(t, cache, true, tokens, heads);
    ingot_npu_scatter_cache(t, cache, false, tokens, heads);
}

static void load_pages(tiler *t, const ingot_cache_half *half, const char *name, span pages,
                       value part) {
    ingot_npu_writer *w = t->w;
    value bytes = (value)ingot_page_bytes(half->type, t->args.attention.cache.head_size);
    size_t slot = ingot_npu_add_slot(t, &half->data, name, times(w, pages.most, bytes));
    ingot_npu_add_move(t, (move){INGOT_NPU_LOAD, slot, &half->data, pages.count,
                                 .offset = times(w, part, bytes),
                                 .cmx = times(w, repeat_index(w), bytes), .run = bytes});
}

/* A task is some tokens and one KV head, and its tiles are stretches of the cache. The softmax's
 * state stays in the scratchpad between them, so a context may be of any length. */
void ingot_npu_tile_attention(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_attention_args *args = &t->args.attention;
    ingot_paged_cache *cache = &args->cache;
    value width = (value)(args->queries_per_kv * cache->head_size);
    value page_bytes = (value)(ingot_page_bytes(cache->keys.type, cache->head_size) +
                               ingot_page_bytes(cache->values.type, cache->head_size));
    value most_pages = over(w, t->most_float_macs, 2 * INGOT_TILE_ROWS * INGOT_PAGE_SLOTS * width);
    most_pages = greater(w, lesser(w, most_pages, over(w, STREAMED_BYTES, page_bytes)), 1);

    span head = ingot_npu_loop_tasks(t, whole((value)cache->kv_heads), 1);
    span tokens = ingot_npu_loop_runs(t, false, &cache->sequences,
                                      ingot_npu_given(t, &cache->tokens), INGOT_TILE_ROWS);
    value last =
        ingot_npu_consult(t, INGOT_NPU_LARGEST_AT, &cache->positions, tokens.first, tokens.count);
    value seen = plus(w, column_of(t, cache, last), 1);
    span pages = ingot_npu_loop_tiles(t, (span){0, seen, INGOT_DIM_LIMIT}, most_pages);

    ingot_npu_add_slot(
        t, NULL, "softmax state",
        (value)ingot_attention_scratch_bytes(args->queries_per_kv, cache->head_size));
    span columns = {times(w, head.first, width), width, width};
    ingot_npu_load(
        t, &args->queries, "queries",
        BOX(sizeof(float), {tokens, ingot_npu_given(t, &args->output.width)}, {columns, 1}));
    ingot_npu_load(t, &cache->positions, "positions", BOX(sizeof(int32_t), {tokens, 1}));
    ingot_npu_load(t, &args->sinks, "sinks",
                   BOX((value)(args->queries_per_kv * sizeof(float)), {head, 1}));
    value row = row_of(t, cache, tokens.first);
    value part = part_of(t, cache, row, plus(w, pages.first, repeat_index(w)), head.first);
    load_pages(t, &cache->keys, "key pages", pages, part);
    load_pages(t, &cache->values, "value pages", pages, part);
    use_own_table(t, cache, tokens, pages.most, 1);
    ingot_npu_move_rows(t, INGOT_NPU_STORE, &args->output, "output",
                        (row_set){tokens, true, plus(w, tokens.first, repeat_index(w))}, columns);
    ingot_npu_set(t, &args->stretch.first, times(w, pages.first, INGOT_PAGE_SLOTS));
    ingot_npu_set(t, &args->stretch.end,
                  times(w, plus(w, pages.first, pages.count), INGOT_PAGE_SLOTS));
}
