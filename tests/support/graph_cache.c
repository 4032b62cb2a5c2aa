#include "support/graph_cache.h"

#include <math.h>
#include <string.h>

static ingot_tensor *poisoned_state(rig *r, const char *name, bool is_q8_0, ingot_shape shape) {
    ingot_tensor *state = rig_state(r, name, is_q8_0 ? INGOT_TYPE_Q8_0 : INGOT_TYPE_F16, shape);
    void *pages = rig_bind(r, name, shape, NULL);
    memset(pages, 0xFF, rig_binding(r, name)->bytes);
    return state;
}

static ingot_tensor *shuffled_page_table(rig *r) {
    ingot_shape shape = INGOT_SHAPE(CACHE_SEQUENCES, CACHE_PAGES_PER_SEQUENCE);
    ingot_tensor *table = rig_given(r, "page_table", INGOT_TYPE_I32, shape);
    int32_t *pages = rig_bind(r, "page_table", shape, NULL);
    for (int32_t page = 1; page < CACHE_PAGES; page++) {
        size_t place = ingot_random_below(&r->random, page + 1);
        pages[page] = pages[place];
        pages[place] = page;
    }
    return table;
}

ingot_kv_pages rig_cache(rig *r, head_layout layout) {
    ingot_kv_pages cache;
    cache.keys =
        poisoned_state(r, "keys", r->options.cache.q8_0_keys,
                       INGOT_SHAPE(CACHE_PAGES, layout.kv_heads, layout.size, INGOT_PAGE_TOKENS));
    cache.values =
        poisoned_state(r, "values", r->options.cache.q8_0_values,
                       INGOT_SHAPE(CACHE_PAGES, layout.kv_heads, INGOT_PAGE_TOKENS, layout.size));
    cache.positions = rig_given(r, "positions", INGOT_TYPE_I32, INGOT_SHAPE(rig_tokens(r)));
    cache.sequences = rig_given(r, "sequences", INGOT_TYPE_I32, INGOT_SHAPE(rig_tokens(r)));
    cache.page_table = shuffled_page_table(r);
    return cache;
}

ingot_tensor *rig_windowed_attention(rig *r, head_layout layout, int64_t window, bool has_sinks) {
    ingot_kv_pages cache = rig_cache(r, layout);
    ingot_tensor *q = rig_input(r, "q", INGOT_SHAPE(rig_tokens(r), layout.heads, layout.size));
    ingot_tensor *k = rig_input(r, "k", INGOT_SHAPE(rig_tokens(r), layout.kv_heads, layout.size));
    ingot_tensor *v = rig_input(r, "v", INGOT_SHAPE(rig_tokens(r), layout.kv_heads, layout.size));

    /* Scores then have a deviation of 2, so the softmax is far from an even average. */
    double scale = 6 / sqrt((double)layout.size);
    ingot_tensor *sinks = has_sinks ? rig_input(r, "sinks", INGOT_SHAPE(layout.heads)) : NULL;
    return ingot_attention_with_sinks(ingot_cache_write(cache, k, v), q, sinks, scale, window);
}

ingot_tensor *rig_attention(rig *r, head_layout layout) {
    return rig_windowed_attention(r, layout, 0, false);
}

void rig_place_tokens(rig *r, size_t first, size_t count) {
    /* The sequences take turns, with runs that line up with no tile and no page. */
    static const size_t run_lengths[CACHE_SEQUENCES] = {19, 1, 7};
    const size_t round_length = run_lengths[0] + run_lengths[1] + run_lengths[2];
    int32_t *positions = rig_bind(r, "positions", INGOT_SHAPE((ingot_dim)count), NULL);
    int32_t *sequences = rig_bind(r, "sequences", INGOT_SHAPE((ingot_dim)count), NULL);
    for (size_t i = 0; i < count; i++) {
        size_t round = (first + i) / round_length;
        size_t offset = (first + i) % round_length;
        size_t sequence = 0;
        for (; sequence + 1 < CACHE_SEQUENCES && offset >= run_lengths[sequence]; sequence++) {
            offset -= run_lengths[sequence];
        }
        sequences[i] = (int32_t)sequence;
        positions[i] = (int32_t)(round * run_lengths[sequence] + offset);
    }
}

void rig_run_tokens(rig *r, size_t first, size_t count) {
    rig_feed(r, count);
    if (ingot_graph_find_tensor(r->graph, "sequences")) {
        rig_place_tokens(r, first, count);
    }
    assert_ok(rig_execute(r));
}
