/* The programs of the tile array's cores, and what their data memory holds.
 *
 * A core has three FIFOs of two buffers each. Packets arrive in two of them: one that it shares
 * with its neighbours, and one of its own. A job takes `steps` packets from each, and its last
 * `slices` steps each send a packet of results. */
#ifndef INGOT_KERNELS_ARRAY_ARGS_H
#define INGOT_KERNELS_ARRAY_ARGS_H

#include "kernels/kernels.h"

enum {
    INGOT_ARRAY_PROGRAM_BYTES = 16 << 10,
    INGOT_ARRAY_DATA_BYTES = 64 << 10,
    INGOT_ARRAY_BANKS = 2,
    INGOT_ARRAY_MOST_BINDINGS = 24
};

/* A counting semaphore. Each count has one writer, so no atomic instruction is needed. */
typedef struct ingot_array_lock {
    uint32_t released;
    uint32_t acquired;
} ingot_array_lock;

static inline bool ingot_array_is_available(const ingot_array_lock *lock) {
    return __atomic_load_n(&lock->released, __ATOMIC_ACQUIRE) !=
           __atomic_load_n(&lock->acquired, __ATOMIC_RELAXED);
}

/* It must be available. */
static inline void ingot_array_acquire(ingot_array_lock *lock) {
    __atomic_store_n(&lock->acquired, lock->acquired + 1, __ATOMIC_RELAXED);
}

static inline void ingot_array_release(ingot_array_lock *lock) {
    __atomic_store_n(&lock->released, lock->released + 1, __ATOMIC_RELEASE);
}

typedef enum ingot_array_fifo {
    INGOT_ARRAY_SHARED,
    INGOT_ARRAY_OWN,
    INGOT_ARRAY_OUT,
    INGOT_ARRAY_FIFOS
} ingot_array_fifo;

/* The two locks of FIFO `number` count its empty buffers and its full ones. */
static inline uint8_t ingot_array_lock_of(size_t number, bool of_full) {
    return (uint8_t)(2 * number + of_full);
}

/* What the counts of a packet say, for the programs that use them. */
enum {
    INGOT_ARRAY_ROWS = 0, /* of an own packet; with none, the core sits the step out */

    INGOT_ARRAY_COLUMNS = 0, /* the rest are of a shared packet */
    INGOT_ARRAY_DEPTH = 1,
    INGOT_ARRAY_ZERO = 2,        /* of an image's codes */
    INGOT_ARRAY_FIRST_PANEL = 2, /* of a language model's matmul, with the next */
    INGOT_ARRAY_PANELS = 3,
    INGOT_ARRAY_COUNTS
};

/* A buffer's start. The packet's bytes follow. */
typedef struct ingot_array_packet {
    _Alignas(64) uint32_t bytes;
    uint32_t counts[INGOT_ARRAY_COUNTS];
} ingot_array_packet;

/* Before each step, a word of the arguments gets an address within a FIFO's current buffer, or the
 * count that lies there. */
typedef struct ingot_array_binding {
    uint16_t word;
    uint8_t fifo;
    uint8_t is_count;
    uint32_t offset;
} ingot_array_binding;

/* At address 0 of the data memory. */
typedef struct ingot_array_parameters {
    uint32_t jobs;
    uint32_t steps;
    uint32_t slices;
    uint32_t steps_done; /* these two over all jobs */
    uint32_t slices_done;
    uint32_t buffers[INGOT_ARRAY_FIFOS]; /* the first one's address */
    uint32_t buffer_bytes[INGOT_ARRAY_FIFOS];
    uint32_t sums;
    uint32_t sums_stride;
    uint32_t scratch;
    uint32_t kernel; /* the ingot_kernel_id that `elements` calls */
    uint32_t binding_count;
    ingot_array_binding bindings[INGOT_ARRAY_MOST_BINDINGS];
    ingot_kernel_args args; /* of one block */
} ingot_array_parameters;

enum {
    INGOT_ARRAY_DONE = -1
};

/* It starts at address 0 of the program memory, and goes on from where the data memory says. It
 * returns when it is done, or else with the lock that it must wait for. */
typedef int (*ingot_array_program)(uint8_t *data, ingot_array_lock *locks);

enum {
    INGOT_ARRAY_PRODUCT_SCRATCH = 4096, /* for `window` too */
    INGOT_ARRAY_LINEAR_SCRATCH = 10240,
    INGOT_ARRAY_LINEAR_DEPTH = 256, /* of a step, as the CPU's slabs have it */
    INGOT_ARRAY_FLOAT_DEPTH = 64
};

/* cmake/kernel_library.cmake reads these two lists too. A matmul's program holds one block format,
 * since no more would fit. */
/* clang-format off */
#define INGOT_ARRAY_FORMATS(FORMAT) \
    FORMAT(nvfp4, INGOT_TYPE_NVFP4, WHOLE_SCALES) \
    FORMAT(q4_0, INGOT_TYPE_Q4_0, SPANS_OF_4_BITS) \
    FORMAT(q5_0, INGOT_TYPE_Q5_0, SPANS_OF_5_BITS) \
    FORMAT(q8_0, INGOT_TYPE_Q8_0, SPANS_OF_8_BITS) \
    FORMAT(q4_k, INGOT_TYPE_Q4_K, SPANS_OF_4_BITS) \
    FORMAT(q6_k, INGOT_TYPE_Q6_K, RUNS_OF_6_BITS)

#define INGOT_ARRAY_PROGRAMS(PROGRAM) \
    PROGRAM(elements) \
    PROGRAM(window) \
    PROGRAM(code_product) \
    PROGRAM(float_product) \
    PROGRAM(linear_floats)
/* clang-format on */

/* They share a blob's table with the kernels' ids. */
#define INGOT_ARRAY_ID(name) INGOT_ARRAY_##name,
#define INGOT_ARRAY_FORMAT_ID(name, type, loop) INGOT_ARRAY_##name,
typedef enum ingot_array_program_id {
    INGOT_ARRAY_NO_PROGRAM = 0xFF, /* the DMA does all */
    INGOT_ARRAY_PROGRAMS(INGOT_ARRAY_ID)
    INGOT_ARRAY_FORMATS(INGOT_ARRAY_FORMAT_ID) INGOT_ARRAY_PROGRAMS_END
} ingot_array_program_id;

#endif
