#include "backends/npu/protocol/control_code.h"

#include <string.h>

#define fail_malformed(...) ingot_fail(INGOT_BAD_ARGUMENT, "malformed control code: " __VA_ARGS__)

size_t ingot_array_columns_of(const char *shape) {
    return strcmp(shape, "4x5") == 0 ? 5 : strcmp(shape, "4x8") == 0 ? 8 : 0;
}

/* The figures of AMD's XDNA, here and below. */
ingot_array_tile_kind ingot_array_kind_of(size_t row) {
    return row == INGOT_ARRAY_SHIM_ROW     ? (ingot_array_tile_kind){0, 2, 0}
           : row == INGOT_ARRAY_MEMORY_ROW ? (ingot_array_tile_kind){512 << 10, 6, 64}
                                           : (ingot_array_tile_kind){INGOT_ARRAY_DATA_BYTES, 2, 16};
}

ingot_array_side ingot_array_opposite(ingot_array_side side) {
    return side == INGOT_ARRAY_NORTH || side == INGOT_ARRAY_EAST ? side + 1 : side - 1;
}

ingot_array_tile ingot_array_neighbour(ingot_array_tile tile, ingot_array_side side) {
    return (ingot_array_tile){
        (uint8_t)(tile.column + (side == INGOT_ARRAY_EAST) - (side == INGOT_ARRAY_WEST)),
        (uint8_t)(tile.row + (side == INGOT_ARRAY_NORTH) - (side == INGOT_ARRAY_SOUTH))};
}

size_t ingot_array_count_lanes(ingot_array_tile tile, ingot_array_side side, size_t columns) {
    const ingot_array_tile next = ingot_array_neighbour(tile, side);
    if (side == INGOT_ARRAY_DMA) {
        return ingot_array_kind_of(tile.row).channels;
    }
    if (next.column >= columns || next.row >= INGOT_ARRAY_ROW_COUNT ||
        (side >= INGOT_ARRAY_EAST && tile.row == INGOT_ARRAY_MEMORY_ROW)) {
        return 0;
    }
    return side == INGOT_ARRAY_NORTH ? INGOT_ARRAY_MOST_LANES : 4;
}

static bool has_ports(ingot_array_tile tile, ingot_array_port from, ingot_array_port to,
                      size_t columns) {
    if (from.side >= INGOT_ARRAY_SIDES || to.side >= INGOT_ARRAY_SIDES ||
        to.lane >= ingot_array_count_lanes(tile, to.side, columns)) {
        return false;
    }
    if (from.side == INGOT_ARRAY_DMA) {
        return from.lane < ingot_array_count_lanes(tile, INGOT_ARRAY_DMA, columns);
    }
    return ingot_array_count_lanes(tile, from.side, columns) > 0 &&
           from.lane < ingot_array_count_lanes(ingot_array_neighbour(tile, from.side),
                                               ingot_array_opposite(from.side), columns);
}

static ingot_status check_memory(ingot_array_tile tile, uint32_t address, uint32_t bytes) {
    size_t room = ingot_array_kind_of(tile.row).memory_bytes;
    return (size_t)address + bytes <= room
               ? INGOT_OK
               : ingot_fail(
                     INGOT_LIMIT,
                     "a buffer of %u bytes at 0x%x does not fit the %zu bytes of tile (%u,%u)",
                     bytes, address, room, tile.column, tile.row);
}

static ingot_status check_ring(ingot_array_tile tile, const ingot_array_command *command) {
    const ingot_array_tile_kind kind = ingot_array_kind_of(tile.row);
    bool is_sound =
        command->number < kind.channels && command->ring.count <= INGOT_ARRAY_MOST_DESCRIPTORS;
    for (size_t i = 0; is_sound && i < command->ring.count; i++) {
        const ingot_array_descriptor *descriptor = &command->ring.descriptors[i];
        INGOT_TRY(check_memory(tile, descriptor->address, descriptor->bytes));
        is_sound = descriptor->address % sizeof(ingot_array_packet) == 0 &&
                   descriptor->bytes >= sizeof(ingot_array_packet) &&
                   descriptor->acquires < kind.locks && descriptor->releases < kind.locks;
    }
    return is_sound ? INGOT_OK
                    : fail_malformed("tile (%u,%u) has no such channel, lock or buffer",
                                     tile.column, tile.row);
}

static ingot_status check_at(ingot_array_tile tile, const ingot_array_command *command,
                             size_t columns, size_t bytes_after) {
    const ingot_array_tile_kind kind = ingot_array_kind_of(tile.row);
    bool is_sound = true;
    switch (command->header.type) {
    case INGOT_ARRAY_SET_CHANNEL:
        return check_ring(tile, command);
    case INGOT_ARRAY_WRITE:
        return check_memory(tile, command->write.address, command->write.bytes);
    case INGOT_ARRAY_SET_LOCK:
        is_sound = command->number < kind.locks && command->value < INGOT_ARRAY_MOST_LOCKS;
        break;
    case INGOT_ARRAY_CONNECT:
        is_sound = has_ports(tile, command->connection.from, command->connection.to, columns);
        break;
    case INGOT_ARRAY_LOAD:
        is_sound = tile.row >= INGOT_ARRAY_FIRST_CORE_ROW;
        break;
    case INGOT_ARRAY_QUEUE:
        is_sound = tile.row == INGOT_ARRAY_SHIM_ROW && command->number < kind.channels &&
                   command->length <= bytes_after;
        break;
    default:
        break;
    }
    return is_sound ? INGOT_OK
                    : fail_malformed("command 0x%x does not suit tile (%u,%u)",
                                     command->header.type, tile.column, tile.row);
}

ingot_status ingot_array_check_program(const char *name, size_t bytes, size_t entry) {
    if (bytes > INGOT_ARRAY_PROGRAM_BYTES) {
        return ingot_fail(INGOT_LIMIT,
                          "the program %s takes %zu bytes, and a tile has %d of program memory",
                          name, bytes, INGOT_ARRAY_PROGRAM_BYTES);
    }
    return entry == 0 ? INGOT_OK
                      : ingot_fail(INGOT_BAD_ARGUMENT, "the program %s starts at 0x%zx, not at 0",
                                   name, entry);
}

ingot_status ingot_array_decode(ingot_string rest, size_t columns, ingot_array_command *command) {
    const size_t longest_form = offsetof(ingot_array_command, ring) + sizeof command->ring;
    ingot_npu_command_header header = {0};
    memcpy(&header, rest.data, rest.size < sizeof header ? 0 : sizeof header);
    if (header.type < INGOT_ARRAY_RESET || header.type >= INGOT_ARRAY_COMMANDS_END ||
        header.bytes == 0 || header.bytes % sizeof(uint64_t) != 0 ||
        header.bytes > sizeof *command || header.bytes > rest.size) {
        return fail_malformed("0x%x of %u bytes is no command", header.type, header.bytes);
    }
    memset(command, 0, longest_form);
    memcpy(command, rest.data, header.bytes);
    command->header = header;
    const ingot_array_tiles tiles = command->tiles;
    if (tiles.columns >> columns != 0 || tiles.rows >> INGOT_ARRAY_ROW_COUNT != 0) {
        return fail_malformed("it names tiles outside the partition's %zu columns", columns);
    }
    const bool is_one_shim =
        __builtin_popcount(tiles.columns) == 1 && tiles.rows == 1 << INGOT_ARRAY_SHIM_ROW;
    if (header.type == INGOT_ARRAY_QUEUE && !is_one_shim) {
        return fail_malformed("a queue is for one shim");
    }
    INGOT_ARRAY_FOR_TILES (tiles, tile) {
        INGOT_TRY(check_at(tile, command, columns, rest.size - header.bytes));
    }
    return INGOT_OK;
}
