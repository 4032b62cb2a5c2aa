/* The tile array, and the control code that sets it up. That is a batch's header and commands, in a
 * context's instruction buffer; a `start` in a batch buffer points to it.
 *
 * Each column has a shim, which reaches memory, a memory tile, and four compute tiles. Columns
 * count from the start of the context's partition. */
#ifndef INGOT_BACKENDS_NPU_PROTOCOL_CONTROL_CODE_H
#define INGOT_BACKENDS_NPU_PROTOCOL_CONTROL_CODE_H

#include "backends/npu/protocol/commands.h"
#include "kernels/array/args.h"

enum {
    INGOT_ARRAY_SHIM_ROW = 0,
    INGOT_ARRAY_MEMORY_ROW = 1,
    INGOT_ARRAY_FIRST_CORE_ROW = 2,
    INGOT_ARRAY_CORE_ROWS = 4,
    INGOT_ARRAY_ROW_COUNT = INGOT_ARRAY_FIRST_CORE_ROW + INGOT_ARRAY_CORE_ROWS,
    INGOT_ARRAY_MOST_COLUMNS = 8,

    INGOT_ARRAY_MOST_LANES = 6, /* also of a tile's DMA channels each way */
    INGOT_ARRAY_MOST_LOCKS = 64,
    INGOT_ARRAY_MOST_DESCRIPTORS = 8, /* of a channel */
    INGOT_ARRAY_MOST_WRITTEN = 2048,
    INGOT_ARRAY_INSTRUCTION_BYTES = 64 << 20
};

/* "4x5" or "4x8"; zero for any other text. */
size_t ingot_array_columns_of(const char *shape);

typedef struct ingot_array_tile_kind {
    size_t memory_bytes;
    size_t channels; /* each way */
    size_t locks;
} ingot_array_tile_kind;

ingot_array_tile_kind ingot_array_kind_of(size_t row);

/* Where a tile's switch has ports. */
typedef enum ingot_array_side {
    INGOT_ARRAY_DMA,
    INGOT_ARRAY_NORTH,
    INGOT_ARRAY_SOUTH,
    INGOT_ARRAY_EAST,
    INGOT_ARRAY_WEST,
    INGOT_ARRAY_SIDES
} ingot_array_side;

typedef struct ingot_array_tile {
    uint8_t column;
    uint8_t row;
} ingot_array_tile;

/* On the side of the DMA, the lane is a channel. */
typedef struct ingot_array_port {
    uint8_t side;
    uint8_t lane;
} ingot_array_port;

ingot_array_side ingot_array_opposite(ingot_array_side side);

/* It may lie outside the array. */
ingot_array_tile ingot_array_neighbour(ingot_array_tile tile, ingot_array_side side);

/* How many streams can leave the tile on that side. */
size_t ingot_array_count_lanes(ingot_array_tile tile, ingot_array_side side, size_t columns);

/* A bit for each column and each row. */
typedef struct ingot_array_tiles {
    uint8_t columns;
    uint8_t rows;
} ingot_array_tiles;

static inline ingot_array_tiles ingot_array_only(ingot_array_tile tile) {
    return (ingot_array_tiles){(uint8_t)(1 << tile.column), (uint8_t)(1 << tile.row)};
}

static inline ingot_array_tiles ingot_array_all(size_t columns) {
    return (ingot_array_tiles){(uint8_t)((1U << columns) - 1), (1 << INGOT_ARRAY_ROW_COUNT) - 1};
}

/* The first of the tiles that is not before `tile`; past the last, its column is out of range. */
static inline ingot_array_tile ingot_array_seek(ingot_array_tiles tiles, ingot_array_tile tile) {
    for (; tiles.columns >> tile.column != 0; tile = (ingot_array_tile){tile.column + 1, 0}) {
        if (tiles.columns >> tile.column & 1 && tiles.rows >> tile.row != 0) {
            tile.row += (uint8_t)__builtin_ctz(tiles.rows >> tile.row);
            return tile;
        }
    }
    return (ingot_array_tile){INGOT_ARRAY_MOST_COLUMNS, 0};
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INGOT_ARRAY_FOR_TILES(tiles, tile)                                                         \
    for (ingot_array_tile tile = ingot_array_seek(tiles, (ingot_array_tile){0});                   \
         tile.column < INGOT_ARRAY_MOST_COLUMNS;                                                   \
         tile = ingot_array_seek(tiles, ingot_array_neighbour(tile, INGOT_ARRAY_NORTH)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* These follow the numbers of ingot_npu_command_type. */
typedef enum ingot_array_command_type {
    INGOT_ARRAY_RESET = 0x400, /* leaves no route, channel, queue or program, and all locks at 0 */
    INGOT_ARRAY_SET_LOCK,
    INGOT_ARRAY_CONNECT,
    INGOT_ARRAY_SET_CHANNEL,
    INGOT_ARRAY_WRITE,
    INGOT_ARRAY_LOAD,
    INGOT_ARRAY_QUEUE,
    INGOT_ARRAY_AWAIT,  /* until every queue is empty and every program is done */
    INGOT_ARRAY_PACKET, /* in a queue, as are the `dma in` or `dma out` that follow it */
    INGOT_ARRAY_COMMANDS_END
} ingot_array_command_type;

/* A channel acquires the first lock, moves one packet into or out of the buffer, and releases the
 * second. Its descriptors form a ring. */
typedef struct ingot_array_descriptor {
    uint32_t address;
    uint32_t bytes; /* with the packet's header */
    uint16_t acquires;
    uint16_t releases;
} ingot_array_descriptor;

/* Each command uses the members that name it, and stores none past its last. */
typedef struct ingot_array_command {
    ingot_npu_command_header header;
    ingot_array_tiles tiles;
    uint8_t number;      /* set lock; set channel and queue: the channel */
    uint8_t is_outbound; /* set channel, queue: it feeds the stream */
    union {
        uint32_t value;   /* set lock */
        uint32_t program; /* load: an ingot_array_program_id, which then starts */
        uint32_t length;  /* queue: of the shim's packets, which follow */
        struct {
            ingot_array_port from;
            ingot_array_port to;
        } connection;
        struct {
            uint32_t count;
            ingot_array_descriptor descriptors[INGOT_ARRAY_MOST_DESCRIPTORS];
        } ring;
        struct { /* what the command does not store of its bytes is zeros */
            uint32_t address;
            uint32_t bytes;
            uint8_t data[INGOT_ARRAY_MOST_WRITTEN];
        } write;
        struct {
            /* Transfers place boxes of memory in the packet, or take them from it. The buffer
             * object of such an address is the number of an argument of the `start`, from 1. */
            uint32_t transfers;
            uint32_t bytes;
            uint32_t counts[INGOT_ARRAY_COUNTS];
            uint32_t is_padded; /* it is first filled with the next */
            uint32_t padding;
        } packet;
    };
} ingot_array_command;

/* Whether a core can hold the program, which must also start at its first byte. */
ingot_status ingot_array_check_program(const char *name, size_t bytes, size_t entry);

/* As ingot_npu_decode, for a partition of this many columns. */
ingot_status ingot_array_decode(ingot_string rest, size_t columns, ingot_array_command *command);

#endif
