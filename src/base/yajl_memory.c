#include "base/yajl_memory.h"

#include "base/size.h"

#include <stdalign.h>
#include <string.h>

typedef struct block {
    size_t size;
    alignas(max_align_t) char bytes[];
} block;

static void *allocate(void *context, size_t size) {
    ingot_yajl_memory *memory = context;
    block *made = ingot_arena_alloc(memory->arena, 1, sizeof *made + size);
    if (!made) {
        longjmp(memory->on_failure, 1);
    }
    made->size = size;
    return made->bytes;
}

/* Its one large buffer doubles, so the old copies take less than the last. */
static void *resize(void *context, void *old, size_t size) {
    void *bytes = allocate(context, size);
    if (old) {
        const block *known = (const block *)((char *)old - offsetof(block, bytes));
        memcpy(bytes, old, ingot_min(size, known->size));
    }
    return bytes;
}

static void release(void *context, void *bytes) {
    (void)context;
    (void)bytes;
}

yajl_alloc_funcs ingot_yajl_allocator(ingot_yajl_memory *memory) {
    return (yajl_alloc_funcs){allocate, resize, release, memory};
}
