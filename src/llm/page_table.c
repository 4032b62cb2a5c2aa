#include "llm/page_table.h"

#include "base/size.h"
#include "ingot/ops.h"

ingot_status ingot_page_table_init(ingot_page_table *table, size_t sequences, size_t context,
                                   size_t pool_tokens) {
    const size_t width = ingot_ceil_div(context, INGOT_PAGE_TOKENS);
    const size_t wanted = pool_tokens ? ingot_ceil_div(pool_tokens, INGOT_PAGE_TOKENS) : SIZE_MAX;
    const size_t capacity = ingot_min(ingot_max(wanted, width), sequences * width);
    *table = (ingot_page_table){.sequences = sequences, .width = width, .capacity = capacity};
    table->entries = ingot_alloc(sequences * width, sizeof *table->entries);
    table->held = ingot_alloc(sequences, sizeof *table->held);
    table->holders = ingot_alloc(capacity, sizeof *table->holders);
    table->returned = ingot_alloc(capacity, sizeof *table->returned);
    return table->entries && table->held && table->holders && table->returned ? INGOT_OK
                                                                              : ingot_fail_memory();
}

void ingot_page_table_free(ingot_page_table *table) {
    ingot_free(table->entries);
    ingot_free(table->held);
    ingot_free(table->holders);
    ingot_free(table->returned);
}

size_t ingot_page_table_available(const ingot_page_table *table) {
    return table->capacity - table->next_fresh + table->returned_count;
}

ingot_status ingot_page_table_claim(ingot_page_table *table, size_t sequence, size_t position,
                                    int32_t *shared) {
    const size_t index = position / INGOT_PAGE_TOKENS;
    int32_t *entry = ingot_page_table_row(table, sequence) + index;
    const bool is_held = index < table->held[sequence];
    *shared = -1;
    if (is_held && table->holders[*entry] == 1) {
        return INGOT_OK;
    }
    if (ingot_page_table_available(table) == 0) {
        return ingot_fail(INGOT_LIMIT, "all %zu pages of the KV cache are in use", table->capacity);
    }
    if (is_held) {
        *shared = *entry;
        table->holders[*entry]--;
    }
    *entry = table->returned_count > 0 ? table->returned[--table->returned_count]
                                       : (int32_t)table->next_fresh++;
    table->holders[*entry] = 1;
    table->held[sequence] = index + 1;
    return INGOT_OK;
}

static void release(ingot_page_table *table, int32_t page) {
    if (--table->holders[page] == 0) {
        table->returned[table->returned_count++] = page;
    }
}

void ingot_page_table_unclaim(ingot_page_table *table, size_t sequence, int32_t shared) {
    int32_t *last = ingot_page_table_row(table, sequence) + table->held[sequence] - 1;
    release(table, *last);
    *last = shared;
    table->holders[shared]++;
}

void ingot_page_table_trim(ingot_page_table *table, size_t sequence, size_t tokens) {
    const int32_t *row = ingot_page_table_row(table, sequence);
    while (table->held[sequence] > ingot_ceil_div(tokens, INGOT_PAGE_TOKENS)) {
        release(table, row[--table->held[sequence]]);
    }
}

void ingot_page_table_share(ingot_page_table *table, size_t target, size_t source, size_t tokens) {
    table->held[target] = ingot_ceil_div(tokens, INGOT_PAGE_TOKENS);
    for (size_t i = 0; i < table->held[target]; i++) {
        int32_t page = ingot_page_table_row(table, source)[i];
        ingot_page_table_row(table, target)[i] = page;
        table->holders[page]++;
    }
}
