#include "board.h"

enum {
    SYS_OPEN = 0x01,
    SYS_WRITE0 = 0x04,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_EXIT = 0x18,
    STOPPED_NORMALLY = 0x20026,
    STOPPED_BY_ERROR = 0x20023,
    MODE_READ = 1,
    MODE_WRITE = 5,
    UNUSED_STACK = 0x5A5A5A5A
};

extern uint32_t board_stack_start[];
extern uint32_t board_stack_end[];

/* Its control, its value, which counts down, and where that starts. */
static volatile uint32_t *const timer = (volatile uint32_t *)0x40000000; /* NOLINT */

static uintptr_t call_host(uintptr_t operation, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

uintptr_t board_open(const char *path, bool writes) {
    uintptr_t arguments[] = {(uintptr_t)path, writes ? MODE_WRITE : MODE_READ, 0};
    while (path[arguments[2]] != '\0') {
        arguments[2]++;
    }
    return call_host(SYS_OPEN, (uintptr_t)arguments);
}

size_t board_read(uintptr_t file, void *data, size_t bytes) {
    const uintptr_t arguments[] = {file, (uintptr_t)data, bytes};
    return bytes - call_host(SYS_READ, (uintptr_t)arguments);
}

void board_write(uintptr_t file, const void *data, size_t bytes) {
    const uintptr_t arguments[] = {file, (uintptr_t)data, bytes};
    call_host(SYS_WRITE, (uintptr_t)arguments);
}

void board_print(const char *label, uint32_t number) {
    char line[sizeof " 4294967295\n"];
    char *first = line + sizeof line;
    *--first = '\0';
    *--first = '\n';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    *--first = ' ';
    call_host(SYS_WRITE0, (uintptr_t)label);
    call_host(SYS_WRITE0, (uintptr_t)first);
}

uint32_t board_ticks(void) {
    return ~timer[1];
}

uint32_t board_stack_used(void) {
    const uint32_t *word = board_stack_start;
    while (*word == UNUSED_STACK) {
        word++;
    }
    return (uint32_t)((uintptr_t)board_stack_end - (uintptr_t)word);
}

static void stop(const char *failure) {
    call_host(SYS_WRITE0, (uintptr_t)(failure ? failure : ""));
    call_host(SYS_EXIT, failure ? STOPPED_BY_ERROR : STOPPED_NORMALLY);
}

static void on_fault(void) {
    stop("the processor faulted");
}

void board_reset(void);

void board_reset(void) {
    const size_t own_words = 64;
    for (volatile uint32_t *word = board_stack_start; word + own_words < board_stack_end; word++) {
        *word = UNUSED_STACK;
    }
    timer[2] = UINT32_MAX;
    timer[0] = 1;
    stop(firmware_main());
}

__attribute__((section(".vectors"), used)) static const struct {
    const void *stack;
    void (*handlers[3])(void); /* reset, NMI, hard fault */
} vectors = {board_stack_end, {board_reset, on_fault, on_fault}};
