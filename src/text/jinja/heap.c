#include "text/jinja/heap.h"

#include "base/size.h"

#include <string.h>

enum {
    BYTES_PER_STEP = 8
};

ingot_status jinja_allocate(jinja_heap *heap, size_t count, size_t item_size,
                            void *pointer_address) {
    size_t size;
    if (!ingot_size_mul(count, item_size, &size) ||
        !ingot_size_add(size, heap->arena.total_bytes, &size) ||
        size > INGOT_JINJA_MAX_MEMORY_BYTES) {
        return ingot_fail(INGOT_LIMIT, "the template needs more than %d MiB of memory",
                          INGOT_JINJA_MAX_MEMORY_BYTES >> 20);
    }
    void *memory = ingot_arena_alloc(&heap->arena, count, item_size);
    if (!memory) {
        return ingot_fail_memory();
    }
    memcpy(pointer_address, &memory, sizeof memory);
    return INGOT_OK;
}

ingot_status jinja_spend(jinja_heap *heap, size_t steps) {
    if (steps > INGOT_JINJA_MAX_STEPS - heap->steps) {
        return ingot_fail(INGOT_LIMIT, "the template takes more than %d steps",
                          INGOT_JINJA_MAX_STEPS);
    }
    heap->steps += steps;
    return INGOT_OK;
}

ingot_status jinja_spend_on_bytes(jinja_heap *heap, size_t bytes_scanned) {
    return jinja_spend(heap, 1 + bytes_scanned / BYTES_PER_STEP);
}

ingot_status jinja_descend(jinja_heap *heap, unsigned depth) {
    if (depth > INGOT_JINJA_MAX_NESTING) {
        return ingot_fail(INGOT_LIMIT, "a value is nested deeper than %d levels",
                          INGOT_JINJA_MAX_NESTING);
    }
    return jinja_spend(heap, 1);
}
