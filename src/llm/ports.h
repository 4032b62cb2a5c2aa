/* What a session binds in a language model's graph, whether that was built or loaded. */
#ifndef INGOT_LLM_PORTS_H
#define INGOT_LLM_PORTS_H

#include "ingot/ops.h"

/* By what a state's first axis counts. */
typedef enum ingot_cache_kind {
    INGOT_CACHE_PAGES,
    INGOT_CACHE_WINDOW_PAGES,
    INGOT_CACHE_SEQUENCES,
} ingot_cache_kind;

typedef struct ingot_cache_port {
    ingot_tensor *state;
    ingot_cache_kind kind;
} ingot_cache_port;

typedef struct ingot_llm_ports {
    ingot_tensor *tokens;     /* [tokens] */
    ingot_tensor *positions;  /* [tokens] */
    ingot_tensor *sequences;  /* [tokens] */
    ingot_tensor *page_table; /* [sequences, table_width] */
    ingot_tensor *logit_rows; /* [logit_rows]: indices into the tokens */
    ingot_tensor *logits;     /* [logit_rows, vocabulary] */

    /* Only some models have these two. */
    ingot_tensor *window_table; /* as the page table, for the layers with a sliding window */
    ingot_tensor *is_long;      /* []: 1 if the context is longer than `short_context`, or else 0 */
    int64_t window;
    int64_t short_context;

    ingot_cache_port *caches;
    size_t cache_count;
    size_t cache_capacity;
} ingot_llm_ports;

/* Finds all but `short_context`. The caller frees ports->caches, after a failure too. */
ingot_status ingot_llm_find_ports(const ingot_graph *graph, ingot_llm_ports *ports);

#endif
