/* yajl checks none of its allocations. These functions never give it NULL: they jump out of it. */
#ifndef INGOT_BASE_YAJL_MEMORY_H
#define INGOT_BASE_YAJL_MEMORY_H

#include "base/memory.h"

#include <setjmp.h>
#include <yajl/yajl_common.h>

typedef struct ingot_yajl_memory {
    ingot_arena *arena; /* holds all that yajl allocates; freeing it replaces yajl's own _free */
    jmp_buf on_failure; /* set it before any call that allocates */
} ingot_yajl_memory;

yajl_alloc_funcs ingot_yajl_allocator(ingot_yajl_memory *memory);

#endif
