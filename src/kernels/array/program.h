/* The loop that every core's program is. */
#ifndef INGOT_KERNELS_ARRAY_PROGRAM_H
#define INGOT_KERNELS_ARRAY_PROGRAM_H

#include "kernels/array/args.h"
#include "kernels/variant.h"

typedef struct array_step {
    const ingot_array_parameters *parameters;
    const ingot_kernel_args *args;
    const uint32_t *counts; /* of the shared packet */
    size_t rows;
    size_t index; /* in its job */
    bool sends;
    size_t slice; /* if it does */
    void *sums;
    void *scratch;
} array_step;

int VARIANT(run_array_program)(uint8_t *data, ingot_array_lock *locks,
                               void (*work)(const array_step *step));

/* The linker script puts this section at address 0. */
#define DEFINE_ARRAY_PROGRAM(name, work)                                                           \
    int VARIANT(array_##name)(uint8_t * data, ingot_array_lock * locks);                           \
    __attribute__((section(".text.start." #name))) int VARIANT(array_##name)(                      \
        uint8_t * data, ingot_array_lock * locks) {                                                \
        return VARIANT(run_array_program)(data, locks, work);                                      \
    }

#endif
