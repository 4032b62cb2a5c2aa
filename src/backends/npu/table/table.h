/* The tiling table of one graph: all that is needed to write its batch buffers, for any sizes.
 *
 * A step of the plan becomes one stage or several. A stage is a nest of loops. The outer ones count
 * its tasks, and the innermost a task's tiles. For each tile, transfers bring the operands into
 * slots of the scratchpad, and the kernel runs on them as on a whole, small problem.
 *
 * Every field is a 64-bit word and none is a pointer, so a blob stores the arrays as they are. */
#ifndef INGOT_BACKENDS_NPU_TABLE_TABLE_H
#define INGOT_BACKENDS_NPU_TABLE_TABLE_H

#include "backends/npu/code/code.h"
#include "graph/dims.h"

/* A number, or INGOT_FIRST_FORMULA plus an index into the table's formulas. */
typedef int64_t ingot_npu_value;

/* Of the operands a, b and c, which refer only to earlier formulas. */
typedef enum ingot_npu_operator {
    INGOT_NPU_SYMBOL = 0, /* number a of the table's */
    INGOT_NPU_CORES = 1,
    INGOT_NPU_INDEX = 2, /* of the loop at level a */
    INGOT_NPU_ADD = 3,
    INGOT_NPU_SUBTRACT = 4,
    INGOT_NPU_MULTIPLY = 5,
    INGOT_NPU_DIVIDE = 6, /* rounded down; zero if b is zero */
    INGOT_NPU_DIVIDE_UP = 7,
    INGOT_NPU_MINIMUM = 8,
    INGOT_NPU_MAXIMUM = 9,
    INGOT_NPU_IF_NEGATIVE = 10, /* a < 0 ? b : c */
    INGOT_NPU_CHECK = 11,       /* a, and the ingot_fault c unless 0 <= a < b */

    /* The DMA takes no addresses from memory, so the driver follows indices itself. These read the
     * stage's consulted buffer c. */
    INGOT_NPU_INT32_AT = 12,
    INGOT_NPU_INT64_AT = 13,
    INGOT_NPU_RUN_AT = 14, /* how many of the b int32 from a on equal the first, without a gap */
    INGOT_NPU_LARGEST_AT = 15, /* the largest of the b uint32 from a on */
    INGOT_NPU_OPERATOR_COUNT
} ingot_npu_operator;

/* What a formula can vary with. */
typedef enum ingot_npu_level {
    INGOT_NPU_PER_EXECUTION = 0,
    INGOT_NPU_PER_STAGE = 1,
    INGOT_NPU_PER_TASK = 2, /* the outermost of three loops */
    INGOT_NPU_PER_TILE = 5,
    INGOT_NPU_PER_REPEAT = 6, /* of a transfer */
    INGOT_NPU_LEVELS
} ingot_npu_level;

enum {
    INGOT_NPU_LOOPS = INGOT_NPU_PER_TILE - INGOT_NPU_PER_TASK + 1,
    INGOT_NPU_MOST_CONSULTED = 4,
    INGOT_NPU_NONE = -1
};

typedef struct ingot_npu_formula {
    uint64_t operation;
    ingot_npu_value operands[3];
} ingot_npu_formula;

/* The graph's symbols in their order, and then those that it measures. */
typedef struct ingot_npu_symbol {
    uint64_t name; /* this and the other names are offsets into `names` */
    int64_t bound; /* zero for none */
} ingot_npu_symbol;

/* Its step may depend on its own index. */
typedef struct ingot_npu_loop {
    ingot_npu_value first;
    ingot_npu_value end;
    ingot_npu_value step;
} ingot_npu_loop;

/* Some rows of one of the table's arrays. */
typedef struct ingot_npu_rows {
    uint64_t first;
    uint64_t count;
} ingot_npu_rows;

/* A core's scratchpad holds the resident slots, then the others once for each bank, and then the
 * kernel's own scratch. With two banks, a tile is loaded while the one before it is there. */
typedef struct ingot_npu_slot {
    uint64_t name;
    uint64_t is_resident; /* loaded before a task's first tile, or stored after its last */
    ingot_npu_value offset;
    ingot_npu_value bytes;
} ingot_npu_slot;

typedef enum ingot_npu_direction {
    INGOT_NPU_LOAD = 0,
    INGOT_NPU_STORE = 1,
    /* These write `run` int32 into the slot, and the first is `offset`. */
    INGOT_NPU_SET_EQUAL = 2,
    INGOT_NPU_SET_RISING = 3,
} ingot_npu_direction;

typedef struct ingot_npu_axis {
    ingot_npu_value count;
    ingot_npu_value stride; /* both in bytes */
    ingot_npu_value cmx_stride;
} ingot_npu_axis;

typedef struct ingot_npu_transfer {
    uint64_t direction;
    uint64_t slot;   /* among the stage's */
    uint64_t buffer; /* of the plan */
    ingot_npu_value repeats;
    ingot_npu_value offset;
    ingot_npu_value cmx; /* from the slot's start */
    ingot_npu_value run;
    ingot_npu_rows axes;
} ingot_npu_transfer;

/* A word of the kernel's parameters that is not the same for every tile. */
typedef struct ingot_npu_patch {
    uint64_t word;
    uint64_t is_slot; /* the value is a slot's number, and the word gets its place */
    ingot_npu_value value;
} ingot_npu_patch;

typedef struct ingot_npu_stage {
    uint64_t step;
    uint64_t name;
    int64_t kernel; /* among the code's; INGOT_NPU_NONE if the DMA does all */
    int64_t consulted[INGOT_NPU_MOST_CONSULTED]; /* buffers, or INGOT_NPU_NONE */
    ingot_npu_loop loops[INGOT_NPU_LOOPS];
    ingot_npu_value grid[2];

    ingot_npu_value banks;
    ingot_npu_value bank_bytes;
    ingot_npu_value live_bytes; /* where the slots end */
    ingot_npu_value scratch;
    ingot_npu_value cmx_bytes;

    ingot_npu_rows slots;
    ingot_npu_rows transfers;
    ingot_npu_rows patches;
    ingot_npu_rows parameters;
} ingot_npu_stage;

/* In the order of .tiling_table. The slots are in .cmx_layout. */
/* clang-format off */
#define INGOT_NPU_TABLE_ARRAYS(ROW) \
    ROW(names, char) \
    ROW(symbols, ingot_npu_symbol) \
    ROW(formulas, ingot_npu_formula) \
    ROW(stages, ingot_npu_stage) \
    ROW(transfers, ingot_npu_transfer) \
    ROW(axes, ingot_npu_axis) \
    ROW(patches, ingot_npu_patch) \
    ROW(parameters, uint64_t)
/* clang-format on */

#define INGOT_NPU_TABLE_ARRAY(name, type)                                                          \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    } name; /* NOLINT(bugprone-macro-parentheses) */

/* Start from {0}. The graph's name is the first of the names. */
typedef struct ingot_npu_table {
    uint64_t fingerprint; /* of the plan that it was made for */
    uint64_t buffer_count;
    INGOT_NPU_TABLE_ARRAYS(INGOT_NPU_TABLE_ARRAY)
    INGOT_NPU_TABLE_ARRAY(slots, ingot_npu_slot)
} ingot_npu_table;

void ingot_npu_table_free(ingot_npu_table *table);

/* Appends it to the two sections. */
void ingot_npu_table_write(const ingot_npu_table *table, ingot_stream_writer *tiling,
                           ingot_stream_writer *layout);

/* Reads the next, or skips it if `table` is NULL. It checks all indices, and leaves sizes and
 * addresses to be checked when they are known. The caller frees after a failure too. */
ingot_status ingot_npu_table_read(ingot_stream_reader *tiling, ingot_stream_reader *layout,
                                  const ingot_npu_code *code, ingot_npu_table *table);

#endif
