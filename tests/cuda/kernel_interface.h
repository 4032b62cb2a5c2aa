/* What a kernel that was compiled for the host asks of the emulator. */
#ifndef INGOT_TESTS_CUDA_KERNEL_INTERFACE_H
#define INGOT_TESTS_CUDA_KERNEL_INTERFACE_H

#include <stdint.h>

typedef struct emulated_index {
    unsigned x;
    unsigned y;
    unsigned z;
} emulated_index;

/* Of an `asm` statement, by its number there. */
typedef struct emulated_operand {
    uint64_t bits;
    void *result; /* NULL for an input */
    unsigned bytes;
} emulated_operand;

enum {
    EMULATED_MOST_OPERANDS = 80
};

/* One `asm` statement. The emulator fills in the rest when it first reads the text. */
typedef struct emulated_statement {
    const char *text;
    const struct instruction *instruction;
    emulated_operand numbers[EMULATED_MOST_OPERANDS]; /* those that the text spells out */
    int operands[EMULATED_MOST_OPERANDS]; /* in the text's order; -1 for such a number */
} emulated_statement;

typedef struct emulated_kernel {
    void (*run)(const void *parameters);
    unsigned parameter_bytes;
    unsigned most_threads;
} emulated_kernel;

extern emulated_index threadIdx;
extern emulated_index blockIdx;
extern unsigned char emulated_shared_memory[];

void emulated_barrier(void);
uint32_t emulated_shuffle(uint32_t mask, uint32_t bits, unsigned lane_mask);
void emulated_asm(emulated_statement *statement, const emulated_operand *operands);

#endif
