/* Copies into shared memory. One lands as late as it may: when its thread waits for its batch, or
 * when any thread has waited for the signal that it was tied to. Until then its target is poison.
 */
#include "emulator.h"

enum {
    MOST_COPIES = 128, /* that one thread has under way, and not tied to a signal */
    PIECE_BYTES = 16
};

typedef struct copy {
    uint8_t *target;
    uint8_t data[PIECE_BYTES];
    size_t bytes;
    size_t batch; /* or the signal's address */
} copy;

typedef struct thread_copies {
    size_t batches; /* that it has ended */
    size_t count;
    copy copies[MOST_COPIES];
} thread_copies;

static thread_copies threads[MOST_THREADS];
static copy tied[MOST_SHARED_BYTES / PIECE_BYTES];
static size_t tied_count;

void forget_copies(void) {
    for (size_t i = 0; i < current_launch()->threads; i++) {
        threads[i].batches = threads[i].count = 0;
    }
    tied_count = 0;
}

bool has_copies_under_way(void) {
    return threads[threadIdx.x].count > 0;
}

void start_copy(uint8_t *target, const void *source, size_t bytes, size_t source_bytes) {
    thread_copies *own = &threads[threadIdx.x];
    if ((uintptr_t)source % bytes != 0 || own->count == MOST_COPIES) {
        fail_launch("a copy's source is misaligned, or too many are under way", "");
    }
    copy *added = &own->copies[own->count++];
    *added = (copy){target, .bytes = bytes, .batch = own->batches};
    memcpy(added->data, source, source_bytes);
    memset(target, POISON, bytes);
}

void end_batch(void) {
    threads[threadIdx.x].batches++;
}

void wait_for_batches(size_t left) {
    thread_copies *own = &threads[threadIdx.x];
    size_t landed = 0;
    for (; landed < own->count && own->copies[landed].batch + left < own->batches; landed++) {
        memcpy(own->copies[landed].target, own->copies[landed].data, own->copies[landed].bytes);
    }
    own->count -= landed;
    memmove(own->copies, own->copies + landed, own->count * sizeof(copy));
}

/* The thread's latest. */
static void tie_copy(size_t signal) {
    thread_copies *own = &threads[threadIdx.x];
    if (tied_count == sizeof tied / sizeof *tied) {
        fail_launch("more copies are under way than shared memory holds", "");
    }
    tied[tied_count] = own->copies[--own->count];
    tied[tied_count++].batch = signal;
}

void tie_copies(size_t signal) {
    while (has_copies_under_way()) {
        tie_copy(signal);
    }
}

void start_long_copy(uint64_t target, const uint8_t *source, size_t bytes, size_t signal) {
    if (bytes % PIECE_BYTES != 0) {
        fail_launch("a long copy has a part of a piece", "");
    }
    for (size_t i = 0; i < bytes; i += PIECE_BYTES) {
        start_copy(shared_at(target + i, PIECE_BYTES), source + i, PIECE_BYTES, PIECE_BYTES);
        tie_copy(signal);
    }
}

void land_copies(size_t signal) {
    size_t left = 0;
    for (const copy *one = tied; one < tied + tied_count; one++) {
        if (one->batch == signal) {
            memcpy(one->target, one->data, one->bytes);
        } else {
            tied[left++] = *one;
        }
    }
    tied_count = left;
}
