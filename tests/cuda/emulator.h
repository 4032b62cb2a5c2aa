/* An NVIDIA GPU, emulated on the host behind CUDA's own API. It shows whether kernels and the code
 * that launches them are right, and nothing of their speed. docs/cuda.md lists what it checks.
 *
 *     EMULATOR_SKIPS_KERNELS   launches do nothing, and real cubins and fatbins load
 *     EMULATOR_IS_BROKEN       tensor cores give wrong sums
 *     EMULATOR_REFUSES_GRAPHS  there is no memory for a graph
 *     EMULATOR_MEMORY          the device's size in bytes
 *     EMULATOR_LOG             a file that gets a line for each kind of instruction that runs, and
 *                              for each graph that is launched */
#ifndef INGOT_TESTS_CUDA_EMULATOR_H
#define INGOT_TESTS_CUDA_EMULATOR_H

#include "backends/gpu/cuda/api.h"
#include "kernel_interface.h"

#include <stdbool.h>
#include <string.h>

#define EMULATOR_DECLARE(name, suffix, ...) ingot_cu_result name##suffix(__VA_ARGS__);
INGOT_CUDA_FUNCTIONS(EMULATOR_DECLARE)
INGOT_NVRTC_FUNCTIONS(EMULATOR_DECLARE)

/* What its NVRTC gives in place of a cubin: this, and then a shared library's path. */
#define EMULATOR_IMAGE_MAGIC "emulated:"

enum {
    WARP_LANES = 32,
    MOST_THREADS = 1024,
    MOST_SHARED_BYTES = 227 << 10,
    POISON = 0xFF /* fills memory that nothing has written: NaN in every float type */
};

void emulator_log(const char *line);

/* ---- memory.c ---- */

/* NULL if the device is full. Touching the bytes past it faults. */
void *device_allocate(size_t bytes);
bool device_free(void *memory);
bool device_holds(const void *memory, size_t bytes);
size_t device_capacity(void);
size_t device_free_bytes(void);

/* ---- block.c ---- */

typedef struct kernel_launch {
    const emulated_kernel *kernel;
    emulated_index grid;
    unsigned threads;
    unsigned shared_bytes;
    unsigned capability;
    void *parameters;
} kernel_launch;

/* False, with the cause on stderr, if a block breaks a rule. One launch runs at a time. */
bool run_launch(const kernel_launch *launch);

/* The rest is for a launch that is running. */

const kernel_launch *current_launch(void);
_Noreturn void fail_launch(const char *cause, const char *detail);

/* An instruction's operands, in the order of its text. */
typedef struct lane_operands {
    const emulated_statement *statement;
    const emulated_operand *operands;
} lane_operands;

/* Waits for the warp's other lanes, and then runs `exchange` once. */
typedef void (*warp_exchange)(const lane_operands *lanes);
void meet_warp(warp_exchange exchange, lane_operands own);

uint8_t *shared_at(uint64_t address, size_t bytes);

/* Lets the other threads run, at least until the value changes. */
void wait_while(const unsigned *watched, unsigned unwanted);

/* ---- barriers.c; a signal is known by its address ---- */

void forget_barriers(void);
void reach_barrier(size_t index, size_t count, bool waits);
void begin_signal(size_t address, size_t arrivals);
void count_on_signal(size_t address, unsigned arrivals, int64_t bytes);
void wait_for_signal(size_t address, unsigned phase);

/* ---- copies.c ---- */

void forget_copies(void);
bool has_copies_under_way(void);
void start_copy(uint8_t *target, const void *source, size_t bytes, size_t source_bytes);
void end_batch(void);
void wait_for_batches(size_t left);
void tie_copies(size_t signal);
void start_long_copy(uint64_t target, const uint8_t *source, size_t bytes, size_t signal);
void land_copies(size_t signal);

/* ---- instructions.c and tensor_cores.c ---- */

typedef struct instruction {
    const char *name;
    unsigned oldest_capability;
    void (*in_lane)(lane_operands own); /* one of these two is set */
    warp_exchange in_warp;
    const struct mma_form *form;
} instruction;

extern const instruction warp_instructions[]; /* ends with {0} */

void forget_products(void);
bool has_products_under_way(void);

static inline const emulated_operand *operand_at(lane_operands lane, size_t index) {
    int number = lane.statement->operands[index];
    return number < 0 ? &lane.statement->numbers[index] : &lane.operands[number];
}

static inline uint64_t read_operand(lane_operands lane, size_t index) {
    return operand_at(lane, index)->bits;
}

static inline void write_operand(lane_operands lane, size_t index, uint32_t bits) {
    const emulated_operand *operand = operand_at(lane, index);
    if (!operand->result) {
        fail_launch("an instruction writes an input", lane.statement->text);
    }
    memcpy(operand->result, &bits, operand->bytes);
}

#endif
