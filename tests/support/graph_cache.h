/* A paged KV cache in a rig, and a fixed stream of tokens from several sequences to fill it. */
#ifndef INGOT_TESTS_GRAPH_CACHE_H
#define INGOT_TESTS_GRAPH_CACHE_H

#include "support/graph_rig.h"

enum {
    CACHE_SEQUENCES = 3,
    CACHE_PAGES_PER_SEQUENCE = 4,
    CACHE_PAGES = CACHE_SEQUENCES * CACHE_PAGES_PER_SEQUENCE
};

typedef struct head_layout {
    ingot_dim heads;
    ingot_dim kv_heads;
    ingot_dim size;
} head_layout;

/* Declares "keys", "values", "positions", "sequences" and "page_table" for rig_tokens tokens. The
 * pages are shuffled, and every slot starts as NaN so that reading an unwritten one shows. */
ingot_kv_pages rig_cache(rig *r, head_layout layout);

/* A cache, written from the inputs "k" and "v", and the attention of the input "q" to it. */
ingot_tensor *rig_attention(rig *r, head_layout layout);
ingot_tensor *rig_windowed_attention(rig *r, head_layout layout, int64_t window, bool has_sinks);

/* Feeds the random inputs, places the tokens if the graph has a cache, and executes. */
void rig_run_tokens(rig *r, size_t first, size_t count);

/* Binds "positions" and "sequences" to tokens [first, first + count) of the stream. */
void rig_place_tokens(rig *r, size_t first, size_t count);

#endif
