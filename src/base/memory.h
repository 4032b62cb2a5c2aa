/* The library's only source of memory: the heap, growing arrays, arenas and whole pages. */
#ifndef INGOT_BASE_MEMORY_H
#define INGOT_BASE_MEMORY_H

#include "base/status.h"

/* Zeroed. NULL if memory runs out or the size overflows; never NULL for a count of zero. */
void *ingot_alloc(size_t count, size_t item_size);
void ingot_free(void *memory);

/* Makes room for `needed` items in a heap array, doubling it; new items are not zeroed.
 * `items_address` is the address of the array's pointer. On failure the array is unchanged. */
ingot_status ingot_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);

#define INGOT_GROW(items, capacity, needed)                                                        \
    ingot_grow(&(items), &(capacity), needed, sizeof *(items))

/* Many small allocations that are freed together. Start from {0}. */
typedef struct ingot_arena {
    struct ingot_arena_block *newest;
    size_t total_bytes; /* taken from the heap so far, for callers that enforce a limit */
} ingot_arena;

/* All return NULL if memory runs out. Memory is zeroed and aligned for any scalar type. */
void *ingot_arena_alloc(ingot_arena *arena, size_t count, size_t item_size);
void *ingot_arena_copy(ingot_arena *arena, const void *items, size_t count, size_t item_size);
char *ingot_arena_text(ingot_arena *arena, const char *text, size_t length); /* adds a NUL */
char *ingot_arena_format(ingot_arena *arena, const char *format, ...) INGOT_PRINTF(2);
void ingot_arena_free(ingot_arena *arena);

/* Zeroed pages that take no physical memory until they are touched. */
typedef struct ingot_pages {
    uint8_t *data;
    size_t size;
} ingot_pages;

/* `dense` promises that nearly all will be touched, which makes huge pages a pure gain. */
ingot_status ingot_pages_alloc(size_t size, bool dense, ingot_pages *pages);
void ingot_pages_free(ingot_pages *pages);

/* Replaces the pages, which may be {0}, with more if they hold less than `size`. */
ingot_status ingot_pages_fit(size_t size, ingot_pages *pages);

#endif
