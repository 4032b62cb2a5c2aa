#include "llm/page_table.h"

#include "base/size.h"
#include "ingot/ops.h"

ingot_status ingot_page_table_init(ingot_page_table *table, size_t sequences, size_t context) {
    *table = (ingot_page_table){.sequences = sequences,
                                .width = ingot_ceil_div(context, INGOT_PAGE_TOKENS)};
    table->entries = ingot_alloc(sequences * table->width, sizeof *table->entries);
    table->returned = ingot_alloc(sequences * table->width, sizeof *table->returned);
    table->held = ingot_alloc(sequences, sizeof *table->held);
    return table->entries && table->returned && table->held ? INGOT_OK : ingot_fail_memory();
}

void ingot_page_table_free(ingot_page_table *table) {
    ingot_free(table->entries);
    ingot_free(table->returned);
    ingot_free(table->held);
}

void ingot_page_table_resize(ingot_page_table *table, size_t sequence, size_t tokens) {
    int32_t *row = table->entries + sequence * table->width;
    size_t *held = &table->held[sequence];
    size_t needed = ingot_ceil_div(tokens, INGOT_PAGE_TOKENS);
    while (*held > needed) {
        table->returned[table->returned_count++] = row[--*held];
    }
    while (*held < needed) {
        bool reuse = table->returned_count > 0;
        row[(*held)++] =
            reuse ? table->returned[--table->returned_count] : (int32_t)table->next_fresh++;
    }
}
