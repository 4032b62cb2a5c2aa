/* The memory of a session's states: KV pages, the pages of sliding windows, and recurrent states.
 *
 * A window's pages are a ring for each sequence, so a new page takes the place of one that no query
 * sees any more. The ring holds the window and one chunk. */
#ifndef INGOT_LLM_CACHES_H
#define INGOT_LLM_CACHES_H

#include "llm/model.h"
#include "llm/page_table.h"

typedef struct ingot_caches {
    ingot_model *model;
    ingot_page_table pages;
    int32_t *window_table;   /* as pages.entries, and it never changes */
    size_t ring_pages;       /* of one sequence; zero without windows */
    ingot_binding *bindings; /* borrowed; by the model's cache ports */
    ingot_pages memory;
    ingot_pages staging; /* for a page on its way to a copy */
} ingot_caches;

typedef struct ingot_cache_sizes {
    size_t sequences;
    size_t context;
    size_t pool_tokens; /* that the sequences' KV pages hold together; zero for every context */
} ingot_cache_sizes;

/* How many pages a ring needs, however long the context. */
size_t ingot_ring_pages(size_t window, size_t chunk);

/* Of one page or, for a recurrent state, of one sequence. False if it overflows. */
bool ingot_cache_unit_bytes(const ingot_cache_port *port, size_t *bytes);

/* Fills zeroed `caches` and the bindings. Free it after a failure too. */
ingot_status ingot_caches_init(ingot_caches *caches, ingot_model *model, ingot_cache_sizes sizes,
                               ingot_binding *bindings);
void ingot_caches_free(ingot_caches *caches);

/* Lets the sequence write the position after its last. A page that it shares is copied first. */
ingot_status ingot_caches_claim(ingot_caches *caches, size_t sequence, size_t position);

#endif
