/* Which pages of the KV cache each sequence holds. */
#ifndef INGOT_LLM_PAGE_TABLE_H
#define INGOT_LLM_PAGE_TABLE_H

#include "base/memory.h"

/* There are pages enough for every sequence to fill its context. */
typedef struct ingot_page_table {
    int32_t *entries; /* [sequences, width] */
    size_t *held;     /* [sequences]: how many of its entries are set */
    size_t sequences;
    size_t width;
    int32_t *returned; /* reused first, since they already have physical memory */
    size_t returned_count;
    size_t next_fresh;
} ingot_page_table;

/* Free it after a failure too. */
ingot_status ingot_page_table_init(ingot_page_table *table, size_t sequences, size_t context);
void ingot_page_table_free(ingot_page_table *table);

/* Takes or returns pages until the sequence has just enough for `tokens`, within its context. */
void ingot_page_table_resize(ingot_page_table *table, size_t sequence, size_t tokens);

#endif
