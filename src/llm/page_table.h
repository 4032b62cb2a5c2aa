/* Which pages of the KV cache each sequence holds. Sequences that begin alike may share pages. */
#ifndef INGOT_LLM_PAGE_TABLE_H
#define INGOT_LLM_PAGE_TABLE_H

#include "base/memory.h"

typedef struct ingot_page_table {
    int32_t *entries; /* [sequences, width] */
    size_t *held;     /* [sequences]: how many of its entries are set */
    size_t sequences;
    size_t width;
    size_t capacity;
    uint32_t *holders; /* [capacity]: how many sequences hold the page */
    int32_t *returned; /* reused first, since they already have physical memory */
    size_t returned_count;
    size_t next_fresh;
} ingot_page_table;

/* The pool holds `pool_tokens`, but at least one context, and at most one for every sequence, which
 * is also what zero means. Free it after a failure too. */
ingot_status ingot_page_table_init(ingot_page_table *table, size_t sequences, size_t context,
                                   size_t pool_tokens);
void ingot_page_table_free(ingot_page_table *table);

static inline int32_t *ingot_page_table_row(const ingot_page_table *table, size_t sequence) {
    return table->entries + sequence * table->width;
}

size_t ingot_page_table_available(const ingot_page_table *table);

/* Gives the sequence a page of its own for `position`, which is the one after its last. If it
 * shared that page until now, `shared` is the page to copy from, and otherwise -1. */
ingot_status ingot_page_table_claim(ingot_page_table *table, size_t sequence, size_t position,
                                    int32_t *shared);

/* Undoes a claim whose copy failed. */
void ingot_page_table_unclaim(ingot_page_table *table, size_t sequence, int32_t shared);

/* Returns the pages that the first `tokens` do not need. */
void ingot_page_table_trim(ingot_page_table *table, size_t sequence, size_t tokens);

/* The empty `target` comes to hold the pages of the first `tokens` of `source`. */
void ingot_page_table_share(ingot_page_table *table, size_t target, size_t source, size_t tokens);

#endif
