/* A block's numbered barriers, and its signals, which PTX calls mbarriers. */
#include "emulator.h"

enum {
    BARRIERS = 16,
    SIGNAL_BYTES = 8
};

typedef struct barrier {
    unsigned arrived;
    unsigned rounds;
} barrier;

typedef struct signal_state {
    unsigned arrivals; /* that end a phase; zero until it is initialized */
    unsigned arrived;
    int64_t bytes_due;
    unsigned phase;
    bool has_copies; /* of the last phase, which have not landed */
} signal_state;

static barrier barriers[BARRIERS];
static signal_state signals[MOST_SHARED_BYTES / SIGNAL_BYTES];
static bool has_signals;

void forget_barriers(void) {
    memset(barriers, 0, sizeof barriers);
    if (has_signals) {
        memset(signals, 0, sizeof signals);
    }
    has_signals = false;
}

void reach_barrier(size_t index, size_t count, bool waits) {
    if (index >= BARRIERS || count % WARP_LANES != 0) {
        fail_launch("there is no such barrier, or it counts a part of a warp", "");
    }
    barrier *self = &barriers[index];
    const unsigned round = self->rounds;
    if (++self->arrived == count) {
        *self = (barrier){0, round + 1};
    }
    if (waits) {
        wait_while(&self->rounds, round);
    }
}

void emulated_barrier(void) {
    reach_barrier(0, current_launch()->threads, true);
}

void begin_signal(size_t address, size_t arrivals) {
    shared_at(address, SIGNAL_BYTES);
    signals[address / SIGNAL_BYTES] = (signal_state){.arrivals = (unsigned)arrivals};
    has_signals = true;
}

static signal_state *signal_at(size_t address) {
    shared_at(address, SIGNAL_BYTES);
    if (signals[address / SIGNAL_BYTES].arrivals == 0) {
        fail_launch("a signal is not initialized", "");
    }
    return &signals[address / SIGNAL_BYTES];
}

void count_on_signal(size_t address, unsigned arrivals, int64_t bytes) {
    signal_state *self = signal_at(address);
    self->arrived += arrivals;
    self->bytes_due += bytes;
    if (self->arrived == self->arrivals && self->bytes_due == 0) {
        *self = (signal_state){self->arrivals, .phase = self->phase ^ 1, .has_copies = true};
    }
}

void wait_for_signal(size_t address, unsigned phase) {
    signal_state *self = signal_at(address);
    wait_while(&self->phase, phase);
    if (self->has_copies) {
        land_copies(address);
    }
    self->has_copies = false;
}
