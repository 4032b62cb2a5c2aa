/* A batch buffer: a header and commands, each a multiple of 8 bytes.
 *
 * A task is a run of commands for one core. Tasks that follow each other go to whichever cores are
 * free, so they must not depend on each other. Any other command waits for the tasks before it. A
 * task starts with nothing in the scratchpad (CMX), and may be preempted between any two tiles. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_COMMANDS_H
#define INGOT_BACKENDS_NPU_PROTOCOL_COMMANDS_H

#include "base/string.h"
#include "ingot/profile.h"

enum {
    INGOT_NPU_BATCH_MAGIC = 0x48435442, /* "BTCH" */
    INGOT_NPU_DMA_AXES = 8,
    INGOT_NPU_PARAMETER_WORDS = 128,
    INGOT_NPU_MOST_ARGUMENTS = 48,
    INGOT_NPU_MOST_CALLS = 1 << 16 /* in one command's grid */
};

#define INGOT_NPU_NO_TAG UINT32_MAX

typedef struct ingot_npu_batch_header {
    uint32_t magic;
    uint32_t bytes; /* with this header */
} ingot_npu_batch_header;

typedef enum ingot_npu_command_type {
    /* Between tasks: */
    INGOT_NPU_TIMESTAMP = 0x100,
    INGOT_NPU_FENCE = 0x102,
    INGOT_NPU_BARRIER = 0x103,
    INGOT_NPU_TRACE = 0x104,
    INGOT_NPU_START = 0x105,
    INGOT_NPU_TASK = 0x200,
    /* Within one: */
    INGOT_NPU_FILL = 0x301,
    INGOT_NPU_DMA_IN = 0x302,
    INGOT_NPU_DMA_OUT = 0x303,
    INGOT_NPU_EXECUTE = 0x306,
} ingot_npu_command_type;

typedef struct ingot_npu_command_header {
    uint16_t type;
    uint16_t bytes;
} ingot_npu_command_header;

/* A timestamp writes nanoseconds at `address`. A fence writes `value` there and wakes the driver.
 * After a trace, the job's cores record their work in an ingot_npu_trace of `value` bytes. */
typedef struct ingot_npu_signal {
    ingot_npu_command_header header;
    uint32_t reserved;
    uint64_t address;
    uint64_t value;
} ingot_npu_signal;

/* Runs control code on the context's columns of the tile array; see control_code.h. Only the
 * arguments that it uses are stored. */
typedef struct ingot_npu_start {
    ingot_npu_command_header header;
    uint32_t code;   /* that holds its programs */
    uint32_t offset; /* in the instruction buffer */
    uint32_t tag;
    uint64_t arguments[INGOT_NPU_MOST_ARGUMENTS];
} ingot_npu_start;

typedef struct ingot_npu_task {
    ingot_npu_command_header header;
    uint32_t length;     /* of its commands, which follow */
    uint32_t live_bytes; /* the start of the CMX that must outlast a preemption */
    uint32_t tag;        /* the driver's, for naming a fault */
} ingot_npu_task;

/* Writes `count` int32 to the CMX: first, first + step, ... */
typedef struct ingot_npu_fill {
    ingot_npu_command_header header;
    uint32_t cmx;
    uint32_t count;
    int32_t first;
    int32_t step;
    uint32_t reserved;
} ingot_npu_fill;

typedef struct ingot_npu_dma_axis {
    uint32_t count;
    uint32_t cmx_stride;
    int64_t stride;
} ingot_npu_dma_axis;

/* Copies a box of runs between memory and the CMX. Only `rank` axes are stored, outermost first. */
typedef struct ingot_npu_dma {
    ingot_npu_command_header header;
    uint32_t cmx;
    uint64_t address;
    uint32_t run;
    uint32_t rank;
    ingot_npu_dma_axis axes[INGOT_NPU_DMA_AXES];
} ingot_npu_dma;

/* One tile: the kernel over a small grid. The parameters that its description marks as pointers are
 * CMX offsets, and zero is NULL. Only as many as the kernel has are stored. */
typedef struct ingot_npu_execute {
    ingot_npu_command_header header;
    uint16_t code; /* as the device numbered it at loading */
    uint16_t kernel;
    uint16_t grid[2];
    uint32_t scratch;
    uint64_t parameters[INGOT_NPU_PARAMETER_WORDS];
} ingot_npu_execute;

typedef union ingot_npu_command {
    ingot_npu_command_header header;
    ingot_npu_signal signal;
    ingot_npu_start start;
    ingot_npu_task task;
    ingot_npu_fill fill;
    ingot_npu_dma dma;
    ingot_npu_execute execute;
} ingot_npu_command;

typedef struct ingot_npu_trace {
    _Atomic uint64_t dma_bytes;
    _Atomic uint64_t code_bytes;
    _Atomic uint64_t count; /* it goes on past the room */
    ingot_step_activity activities[];
} ingot_npu_trace;

/* Copies out the command at the start of `rest`, and then checks its form and its CMX ranges, so
 * that a writer cannot change what was checked. */
ingot_status ingot_npu_decode(ingot_string rest, bool is_in_task, ingot_npu_command *command);

/* Of a decoded transfer: how far it reaches before and after its address, what it moves, and where
 * it ends in the scratchpad. */
typedef struct ingot_npu_reach {
    uint64_t before;
    uint64_t after;
    uint64_t bytes;
    uint64_t cmx_end;
} ingot_npu_reach;

ingot_npu_reach ingot_npu_reach_of(const ingot_npu_dma *dma);

/* NULL for a number that is no command. */
const char *ingot_npu_command_name(uint16_t type);

#endif
