/* Fetching what comes next, a few lines at a time, behind the arithmetic. */
#ifndef INGOT_KERNELS_PREFETCH_H
#define INGOT_KERNELS_PREFETCH_H

#include "base/size.h"
#include "kernels/simd/simd.h"

enum {
    CACHE_LINE = 64
};

/* Addresses are numbers, as they may lie past an array's end; a prefetch never faults. */
typedef struct prefetcher {
    uintptr_t next;
    uintptr_t end;
    size_t step; /* in bytes */
} prefetcher;

/* Spreads `bytes` over `steps` calls of prefetch_some. */
INGOT_INLINE prefetcher prefetch_over(uintptr_t start, size_t bytes, size_t steps) {
    return (prefetcher){start, start + bytes,
                        ingot_ceil_div(bytes, steps * CACHE_LINE) * CACHE_LINE};
}

/* One line, into the second-level cache. */
INGOT_INLINE void prefetch_far(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* The same for a constant number of bytes, all at once. */
INGOT_INLINE void prefetch_far_bytes(uintptr_t start, size_t bytes) {
    INGOT_UNROLL
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE) {
        prefetch_far(start + offset);
    }
}

INGOT_INLINE void prefetch_some(prefetcher *ahead) {
    uintptr_t end = ingot_min(ahead->next + ahead->step, ahead->end);
    uintptr_t next = ahead->next;
    for (; next < end; next += CACHE_LINE) {
        prefetch_far(next);
    }
    ahead->next = next;
}

/* Into the first-level cache, all at once. */
INGOT_INLINE void prefetch_near(uintptr_t start, size_t bytes) {
#pragma GCC unroll 8
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE) {
        __builtin_prefetch((const void *)(start + offset)); /* NOLINT(performance-no-int-to-ptr) */
    }
}

#endif
