/* A bare Cortex-M4 under qemu. Its files are the host's, through semihosting. */
#ifndef INGOT_TESTS_FIRMWARE_BOARD_H
#define INGOT_TESTS_FIRMWARE_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern uint8_t board_memory_start[];
extern uint8_t board_memory_end[];

/* The program. It returns NULL, or the cause of its failure. */
const char *firmware_main(void);

uintptr_t board_open(const char *path, bool writes);
size_t board_read(uintptr_t file, void *data, size_t bytes); /* returns how many it got */
void board_write(uintptr_t file, const void *data, size_t bytes);
void board_print(const char *label, uint32_t number);

/* Under `-icount shift=0`, a tick is 40 instructions. */
uint32_t board_ticks(void);

/* The most bytes of the stack that have been used. */
uint32_t board_stack_used(void);

#endif
