/* Loops that do one thing as fast as an instruction set can. Each architecture has a file. */
#ifndef INGOT_BACKENDS_CPU_CEILINGS_LOOPS_H
#define INGOT_BACKENDS_CPU_CEILINGS_LOOPS_H

#include "base/cpu.h"

/* Nothing but multiplies on registers, in enough independent chains to hide their latency. */
typedef struct ingot_multiply_loop {
    void (*run)(uint64_t turns); /* at least one turn; NULL if the units are missing */
    uint64_t multiply_adds;      /* in a turn */
} ingot_multiply_loop;

/* One stream leaves too few misses in flight to fill the way to memory. */
enum {
    INGOT_READ_STREAMS = 4,
    INGOT_READ_ALIGNMENT = 64
};

typedef struct ingot_ceiling_loops {
    ingot_multiply_loop fp32;
    ingot_multiply_loop int8;
    ingot_multiply_loop amx;
    /* Reads streams that lie end to end, side by side. Both arguments are aligned. */
    void (*read)(const uint8_t *data, size_t stream_bytes);
} ingot_ceiling_loops;

/* The compiler may vectorize the plain C kernels, so the loops for "scalar" use what every
 * processor of the architecture has. All are NULL on an architecture without a file. */
const ingot_ceiling_loops *ingot_ceiling_loops_for(ingot_isa isa);

/* The body of `read`. It adds up what it loads, since a kernel too must wait for its data. */
/* clang-format off */
#define INGOT_READ_IN_VECTORS(vector_bytes, data, stream_bytes) \
    typedef uint64_t vector __attribute__((vector_size(vector_bytes))); \
    vector total = {0}; \
    for (size_t offset = 0; offset < (stream_bytes); offset += sizeof(vector)) { \
        for (size_t stream = 0; stream < INGOT_READ_STREAMS; stream++) { \
            total += *(const vector *)((data) + stream * (stream_bytes) + offset); \
        } \
    } \
    __asm__ volatile("" : : "m"(total));
/* clang-format on */

#endif
