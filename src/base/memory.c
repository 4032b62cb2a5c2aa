#include "base/memory.h"

#include "base/size.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_BLOCK = 4096,
    LARGEST_SHARED_BLOCK = 1 << 20
};

/* In a test's build an arena's allocations are the heap's, which a sanitizer can tell apart and a
 * test can fail one by one. */
#ifdef INGOT_INSTRUMENTED
static const bool shares_blocks = false;
#else
static const bool shares_blocks = true;
#endif

struct ingot_arena_block {
    struct ingot_arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) uint8_t bytes[];
};

void *ingot_alloc(size_t count, size_t item_size) {
    size_t size;
    if (!ingot_size_mul(count, item_size, &size) || size > PTRDIFF_MAX) {
        return NULL;
    }
    return calloc(size ? size : 1, 1);
}

void ingot_free(void *memory) {
    free(memory);
}

ingot_status ingot_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) {
        return INGOT_OK;
    }
    size_t new_capacity = ingot_max(ingot_max(needed, 8), *capacity * 2);
    size_t size;
    if (!ingot_size_mul(new_capacity, item_size, &size) || size > PTRDIFF_MAX) {
        return ingot_fail_memory();
    }
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, size);
    if (!items) {
        return ingot_fail_memory();
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = new_capacity;
    return INGOT_OK;
}

void *ingot_arena_alloc(ingot_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (!ingot_size_mul(count, item_size, &size) || size > PTRDIFF_MAX) {
        return NULL;
    }
    size = shares_blocks ? ingot_round_up(size, alignof(max_align_t)) : size;
    struct ingot_arena_block *block = arena->newest;
    if (!block || !shares_blocks || block->capacity - block->used < size) {
        size_t usual = ingot_min(arena->total_bytes + SMALLEST_BLOCK, LARGEST_SHARED_BLOCK);
        size_t capacity = shares_blocks ? ingot_max(size, usual) : size;
        block = ingot_alloc(1, sizeof *block + capacity);
        if (!block) {
            return NULL;
        }
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
        arena->total_bytes += capacity;
    }
    void *memory = block->bytes + block->used;
    block->used += size;
    return memory;
}

void *ingot_arena_copy(ingot_arena *arena, const void *items, size_t count, size_t item_size) {
    void *copy = ingot_arena_alloc(arena, count, item_size);
    if (copy && count > 0) {
        memcpy(copy, items, count * item_size);
    }
    return copy;
}

char *ingot_arena_text(ingot_arena *arena, const char *text, size_t length) {
    char *copy = ingot_arena_alloc(arena, length + 1, 1);
    if (copy && length > 0) {
        memcpy(copy, text, length);
    }
    return copy;
}

char *ingot_arena_format(ingot_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : ingot_arena_alloc(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void ingot_arena_free(ingot_arena *arena) {
    while (arena->newest) {
        struct ingot_arena_block *older = arena->newest->older;
        ingot_free(arena->newest);
        arena->newest = older;
    }
    arena->total_bytes = 0;
}

ingot_status ingot_pages_alloc(size_t size, bool dense, ingot_pages *pages) {
    size = ingot_max(size, 1);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (dense ? 0 : MAP_NORESERVE);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (data == MAP_FAILED) {
        return ingot_fail(INGOT_NO_MEMORY, "out of memory: cannot reserve %zu bytes", size);
    }
    madvise(data, size, dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE); /* only a hint */
    *pages = (ingot_pages){data, size};
    return INGOT_OK;
}

void ingot_pages_free(ingot_pages *pages) {
    if (pages->data) {
        munmap(pages->data, pages->size);
    }
    *pages = (ingot_pages){0};
}

ingot_status ingot_pages_fit(size_t size, ingot_pages *pages) {
    if (pages->data && pages->size >= size) {
        return INGOT_OK;
    }
    size_t grown = pages->size + pages->size / 2;
    ingot_pages_free(pages);
    return ingot_pages_alloc(ingot_max(ingot_max(size, grown), SMALLEST_BLOCK), true, pages);
}
