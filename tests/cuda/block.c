/* A thread block. Each thread has a stack of its own, and they take turns.
 *
 * The schedule is as uneven as CUDA allows: a lane runs until it needs its warp, and a warp until
 * it needs its block. Every other block does so in reverse order. So where a barrier is missing, a
 * thread reads poison or stale values. */
#include "emulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    MOST_THREADS = 1024,
    STACK_BYTES = 256 << 10,
    MOST_COPIES = 128 /* under way in one thread */
};

/* For __builtin_setjmp. It saves no signal mask, and so makes no system call. */
typedef void *jump[5];

typedef enum thread_state {
    AT_EXCHANGE,
    AT_BARRIER,
    ENDED
} thread_state;

typedef struct copy {
    uint8_t *target;
    uint8_t data[16];
    size_t bytes;
    size_t batch;
} copy;

typedef struct thread {
    jump start;
    jump resume;
    bool has_stack;
    bool has_started;
    thread_state state;
    warp_exchange exchange;
    size_t batches; /* that it has ended */
    size_t copy_count;
    copy copies[MOST_COPIES];
} thread;

emulated_index threadIdx;
emulated_index blockIdx;
_Alignas(128) unsigned char emulated_shared_memory[MOST_SHARED_BYTES];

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
    if (threads[threadIdx.x].copy_count > 0) {
        fail_launch("a thread ends with copies under way", "");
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

/* Until it is at a barrier, or has ended. */
static void run_warp(unsigned warp) {
    thread *lanes = &threads[warp * WARP_LANES];
    for (;;) {
        unsigned waiting = 0;
        for (unsigned i = 0; i < WARP_LANES; i++) {
            run_thread(warp * WARP_LANES + in_order(i, WARP_LANES));
            waiting += lanes[in_order(i, WARP_LANES)].state == AT_EXCHANGE;
        }
        if (waiting == 0) {
            return;
        }
        for (unsigned i = 0; i < WARP_LANES; i++) {
            if (lanes[i].state != AT_EXCHANGE || exchanged[i].statement != exchanged[0].statement) {
                fail_launch("only some lanes of a warp reach an exchange", "");
            }
        }
        lanes->exchange(exchanged);
    }
}

static void run_block(void) {
    const unsigned count = running->threads;
    memset(emulated_shared_memory, POISON, running->shared_bytes);
    for (unsigned i = 0; i < count; i++) {
        threads[i].has_started = false;
        threads[i].copy_count = threads[i].batches = 0;
    }
    goes_backwards = (blockIdx.x + blockIdx.y) % 2;
    do {
        for (unsigned i = 0; i < count / WARP_LANES; i++) {
            run_warp(in_order(i, count / WARP_LANES));
        }
        for (unsigned i = 0; i < count; i++) {
            if (threads[i].state != threads[0].state) {
                fail_launch("only some threads reach a barrier", "");
            }
        }
    } while (threads[0].state != ENDED);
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

void emulated_barrier(void) {
    pause_thread(AT_BARRIER);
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

void start_copy(uint8_t *target, const void *source, size_t bytes, size_t source_bytes) {
    thread *own = &threads[threadIdx.x];
    if ((uintptr_t)source % bytes != 0 || own->copy_count == MOST_COPIES) {
        fail_launch("a copy's source is misaligned, or too many are under way", "");
    }
    copy *added = &own->copies[own->copy_count++];
    *added = (copy){target, .bytes = bytes, .batch = own->batches};
    memcpy(added->data, source, source_bytes);
    memset(target, POISON, bytes);
}

void end_batch(void) {
    threads[threadIdx.x].batches++;
}

void wait_for_batches(size_t left) {
    thread *own = &threads[threadIdx.x];
    size_t landed = 0;
    for (; landed < own->copy_count && own->copies[landed].batch + left < own->batches; landed++) {
        memcpy(own->copies[landed].target, own->copies[landed].data, own->copies[landed].bytes);
    }
    own->copy_count -= landed;
    memmove(own->copies, own->copies + landed, own->copy_count * sizeof(copy));
}
