/* A thread block. Each thread has a stack of its own, and they take turns.
 *
 * The schedule is as uneven as CUDA allows: a lane runs until it needs its warp, and a warp until
 * it needs another. Every other block does so in reverse order. So where a barrier is missing, a
 * thread reads poison or stale values. */
#include "emulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 256 << 10
};

/* For __builtin_setjmp. It saves no signal mask, and so makes no system call. */
typedef void *jump[5];

typedef enum thread_state {
    AT_EXCHANGE,
    WAITING,
    ENDED
} thread_state;

typedef struct thread {
    jump start;
    jump resume;
    bool has_stack;
    bool has_started;
    thread_state state;
    warp_exchange exchange;
    const unsigned *watched; /* it waits while this is `unwanted` */
    unsigned unwanted;
} thread;

emulated_index threadIdx;
emulated_index blockIdx;
_Alignas(1024) unsigned char emulated_shared_memory[MOST_SHARED_BYTES];

static thread threads[MOST_THREADS];
static lane_operands exchanged[WARP_LANES];
static const kernel_launch *running;
static jump scheduler;
static jump failure;
static bool goes_backwards;

const kernel_launch *current_launch(void) {
    return running;
}

static __attribute__((noinline)) _Noreturn void jump_to(void **place) {
    __builtin_longjmp(place, 1);
}

static __attribute__((noinline)) void switch_to(void **place, void **own) {
    if (!__builtin_setjmp(own)) {
        jump_to(place);
    }
}

_Noreturn void fail_launch(const char *cause, const char *detail) {
    fprintf(stderr, "emulated GPU, block (%u, %u, %u): %s %s\n", blockIdx.x, blockIdx.y, blockIdx.z,
            cause, detail);
    jump_to(failure);
}

static void pause_thread(thread_state state) {
    thread *own = &threads[threadIdx.x];
    own->state = state;
    switch_to(scheduler, own->resume);
}

/* Every block's thread of this index starts again from here. */
static void thread_main(void) {
    (void)__builtin_setjmp(threads[threadIdx.x].start);
    running->kernel->run(running->parameters);
    if (has_copies_under_way() || has_products_under_way()) {
        fail_launch("a thread ends with copies or products under way", "");
    }
    pause_thread(ENDED);
}

static __attribute__((noinline)) void start_on_new_stack(void) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_stack.ss_sp = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (context.uc_stack.ss_sp == MAP_FAILED) {
        fail_launch("there is no memory for a stack", "");
    }
    threads[threadIdx.x].has_stack = true;
    makecontext(&context, thread_main, 0);
    if (!__builtin_setjmp(scheduler)) {
        setcontext(&context);
    }
}

static void run_thread(unsigned index) {
    thread *own = &threads[index];
    const bool has_started = own->has_started;
    own->has_started = true;
    threadIdx.x = index;
    if (own->has_stack) {
        switch_to(has_started ? own->resume : own->start, scheduler);
    } else {
        start_on_new_stack();
    }
}

static unsigned in_order(unsigned i, unsigned count) {
    return goes_backwards ? count - 1 - i : i;
}

static bool can_run(const thread *lanes) {
    bool all_can = true;
    for (const thread *lane = lanes; lane < lanes + WARP_LANES; lane++) {
        all_can &= !lane->has_started || lane->state == AT_EXCHANGE ||
                   (lane->state == WAITING && *lane->watched != lane->unwanted);
    }
    return all_can;
}

/* Until it has to wait, or has ended. False if it could not go on at all. */
static bool run_warp(unsigned warp) {
    thread *lanes = &threads[warp * WARP_LANES];
    const bool runs = can_run(lanes);
    while (can_run(lanes)) {
        unsigned exchanging = 0;
        for (unsigned i = 0; i < WARP_LANES; i++) {
            run_thread(warp * WARP_LANES + in_order(i, WARP_LANES));
            exchanging += lanes[in_order(i, WARP_LANES)].state == AT_EXCHANGE;
        }
        for (unsigned i = 0; exchanging > 0 && i < WARP_LANES; i++) {
            if (lanes[i].state != AT_EXCHANGE || exchanged[i].statement != exchanged[0].statement) {
                fail_launch("only some lanes of a warp reach an exchange", "");
            }
        }
        if (exchanging > 0) {
            lanes->exchange(exchanged);
        }
    }
    return runs;
}

static void run_block(void) {
    const unsigned count = running->threads;
    memset(emulated_shared_memory, POISON, running->shared_bytes);
    for (unsigned i = 0; i < count; i++) {
        threads[i].has_started = false;
    }
    forget_barriers();
    forget_copies();
    forget_products();
    goes_backwards = (blockIdx.x + blockIdx.y) % 2;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (unsigned i = 0; i < count / WARP_LANES; i++) {
            has_moved |= run_warp(in_order(i, count / WARP_LANES));
        }
    }
    for (unsigned i = 0; i < count; i++) {
        if (threads[i].state != ENDED) {
            fail_launch("only some threads reach a barrier", "");
        }
    }
}

bool run_launch(const kernel_launch *launch) {
    running = launch;
    if (__builtin_setjmp(failure)) {
        return false;
    }
    for (blockIdx.z = 0; blockIdx.z < launch->grid.z; blockIdx.z++) {
        for (blockIdx.y = 0; blockIdx.y < launch->grid.y; blockIdx.y++) {
            for (blockIdx.x = 0; blockIdx.x < launch->grid.x; blockIdx.x++) {
                run_block();
            }
        }
    }
    return true;
}

void wait_while(const unsigned *watched, unsigned unwanted) {
    threads[threadIdx.x].watched = watched;
    threads[threadIdx.x].unwanted = unwanted;
    pause_thread(WAITING);
}

void meet_warp(warp_exchange exchange, lane_operands own) {
    exchanged[threadIdx.x % WARP_LANES] = own;
    threads[threadIdx.x].exchange = exchange;
    pause_thread(AT_EXCHANGE);
}

uint8_t *shared_at(uint64_t address, size_t bytes) {
    if (address % bytes != 0 || address + bytes > running->shared_bytes) {
        fail_launch("an address in shared memory is misaligned, or out of range", "");
    }
    return emulated_shared_memory + address;
}
