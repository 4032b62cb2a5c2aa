/* Placing a mapping's blocks on cores, and the streams that feed them.
 *
 * Neighbouring columns form a group. Its cores work on one block of columns and on neighbouring
 * blocks of rows, so one stream, from the group's first shim, brings all of them what they share.
 * Each column's memory tile deals its cores their own packets, and collects their results:
 *
 *     shim 0 ─ memory 0 ═════ every core of the group, 0
 *     shim 1 ─ memory 1 ─┬─── core, 1     core, 0 ───┬─ memory 5 ─ shim 0
 *                        └─── core, 1     core, 0 ───┘
 *
 * Without a program, the memory tile sends its packets straight back. */
#include "backends/npu/array/mapping.h"
#include "backends/npu/array/router.h"

#include <string.h>

enum {
    FIRST_CORE_CHANNEL = 1,   /* of a memory tile, outwards */
    FIRST_RESULT_CHANNEL = 2, /* inwards */
    RETURN_CHANNEL = 5
};

typedef struct placement {
    size_t rows; /* of cores, in each column */
    size_t span; /* a group's columns */
    size_t groups;
    size_t units; /* a unit is a block for each of a group's cores */
} placement;

typedef struct stage {
    array_mapping *mapping;
    ingot_array_program_id program;
    placement where;
    array_router router;
    ingot_array_writer *out;
} stage;

/* The fewest rounds, and then the fewest units, since each reads its shared operand again. */
static placement place(const array_mapping *m, size_t columns, bool has_cores) {
    const size_t rows = has_cores ? ingot_min(m->row_blocks, INGOT_ARRAY_CORE_ROWS) : 1;
    placement best = {0};
    size_t fewest_rounds = SIZE_MAX;
    for (size_t span = 1; span <= columns; span++) {
        size_t units = ingot_ceil_div(m->row_blocks, span * rows) * m->column_blocks;
        placement trial = {rows, span, ingot_min(columns / span, units), units};
        size_t rounds = ingot_ceil_div(units, trial.groups);
        if (rounds < fewest_rounds || (rounds == fewest_rounds && units < best.units)) {
            fewest_rounds = rounds;
            best = trial;
        }
    }
    return best;
}

static ingot_array_tiles columns_of(const stage *self, size_t first_group, size_t groups,
                                    size_t rows) {
    const size_t span = self->where.span;
    return (ingot_array_tiles){(uint8_t)(((1U << groups * span) - 1) << first_group * span),
                               (uint8_t)rows};
}

static size_t core_rows(const stage *self) {
    return ((1U << self->where.rows) - 1) << INGOT_ARRAY_FIRST_CORE_ROW;
}

/* Two buffers under a pair of locks. */
typedef struct fifo {
    size_t number;
    size_t address;
    size_t bytes;
} fifo;

/* A memory tile has the shared FIFO, and then each core's own and out. */
static fifo fifo_in_memory_tile(const stage *self, ingot_array_fifo kind, size_t core) {
    const uint32_t *bytes = self->mapping->parameters.buffer_bytes;
    if (kind == INGOT_ARRAY_SHARED) {
        return (fifo){0, 0, bytes[kind]};
    }
    size_t before = bytes[INGOT_ARRAY_SHARED] +
                    core * (bytes[INGOT_ARRAY_OWN] + bytes[INGOT_ARRAY_OUT]) +
                    (kind == INGOT_ARRAY_OUT ? bytes[INGOT_ARRAY_OWN] : 0);
    return (fifo){2 * core + kind, INGOT_ARRAY_BANKS * before, bytes[kind]};
}

/* The channel goes round the FIFOs, a packet for each. */
static void put_channel(const stage *self, ingot_array_tiles tiles, bool is_outbound,
                        size_t channel, const fifo *fifos, size_t count) {
    ingot_array_command ring = {{.type = INGOT_ARRAY_SET_CHANNEL},
                                tiles,
                                (uint8_t)channel,
                                is_outbound,
                                .ring.count = (uint32_t)(INGOT_ARRAY_BANKS * count)};
    for (size_t bank = 0; bank < INGOT_ARRAY_BANKS; bank++) {
        for (size_t i = 0; i < count; i++) {
            const fifo *own = &fifos[i];
            ring.ring.descriptors[bank * count + i] = (ingot_array_descriptor){
                (uint32_t)(own->address + bank * own->bytes), (uint32_t)own->bytes,
                ingot_array_lock_of(own->number, is_outbound),
                ingot_array_lock_of(own->number, !is_outbound)};
        }
    }
    array_put(self->out, &ring, &ring.ring.descriptors[ring.ring.count]);
}

static void put_empty(const stage *self, ingot_array_tiles tiles, fifo own) {
    ingot_array_command lock = {{.type = INGOT_ARRAY_SET_LOCK},
                                tiles,
                                ingot_array_lock_of(own.number, false),
                                .value = INGOT_ARRAY_BANKS};
    ARRAY_PUT(self->out, lock, value);
}

static void put_memory_tiles(const stage *self) {
    const ingot_array_tiles tiles =
        columns_of(self, 0, self->where.groups, 1 << INGOT_ARRAY_MEMORY_ROW);
    const bool has_cores = self->program != INGOT_ARRAY_NO_PROGRAM;
    fifo owns[INGOT_ARRAY_CORE_ROWS];
    fifo outs[INGOT_ARRAY_CORE_ROWS];
    for (size_t core = 0; core < self->where.rows; core++) {
        owns[core] = fifo_in_memory_tile(self, INGOT_ARRAY_OWN, core);
        outs[core] = has_cores ? fifo_in_memory_tile(self, INGOT_ARRAY_OUT, core) : owns[core];
        put_empty(self, tiles, owns[core]);
        if (has_cores) {
            put_empty(self, tiles, outs[core]);
            put_channel(self, tiles, true, FIRST_CORE_CHANNEL + core, &owns[core], 1);
            put_channel(self, tiles, false, FIRST_RESULT_CHANNEL + core, &outs[core], 1);
        }
    }
    put_channel(self, tiles, false, INGOT_ARRAY_OWN, owns, self->where.rows);
    put_channel(self, tiles, true, RETURN_CHANNEL, outs, self->where.rows);
    if (has_cores) {
        const fifo shared = fifo_in_memory_tile(self, INGOT_ARRAY_SHARED, 0);
        ingot_array_tiles firsts = {.rows = tiles.rows};
        for (size_t group = 0; group < self->where.groups; group++) {
            firsts.columns |= (uint8_t)(1 << group * self->where.span);
        }
        put_empty(self, firsts, shared);
        put_channel(self, firsts, false, INGOT_ARRAY_SHARED, &shared, 1);
        put_channel(self, firsts, true, INGOT_ARRAY_SHARED, &shared, 1);
    }
}

static void put_write(const stage *self, ingot_array_tiles tiles, size_t address, size_t bytes,
                      const void *data, size_t stored) {
    ingot_array_command write = {
        {.type = INGOT_ARRAY_WRITE}, tiles, .write = {(uint32_t)address, .bytes = (uint32_t)bytes}};
    memcpy(write.write.data, data, stored);
    array_put(self->out, &write, write.write.data + stored);
}

_Static_assert(sizeof(ingot_array_parameters) <= INGOT_ARRAY_MOST_WRITTEN,
               "one command writes them");

/* The sums follow the parameters, so one write can also clear them. */
static void put_cores(const stage *self) {
    const ingot_array_parameters *parameters = &self->mapping->parameters;
    const placement *where = &self->where;
    const ingot_array_tiles cores = columns_of(self, 0, where->groups, core_rows(self));
    for (ingot_array_fifo kind = 0; kind < INGOT_ARRAY_FIFOS; kind++) {
        const fifo own = {kind, parameters->buffers[kind], parameters->buffer_bytes[kind]};
        put_empty(self, cores, own);
        put_channel(self, cores, kind == INGOT_ARRAY_OUT, kind == INGOT_ARRAY_OUT ? 0 : kind, &own,
                    1);
    }
    const bool clears = self->mapping->clears_sums;
    put_write(self, cores, 0, clears ? parameters->buffers[0] : sizeof *parameters, parameters,
              sizeof *parameters);
    for (size_t group = 0; group < where->groups; group++) {
        uint32_t jobs = (uint32_t)ingot_ceil_div(where->units - group, where->groups);
        put_write(self, columns_of(self, group, 1, core_rows(self)),
                  offsetof(ingot_array_parameters, jobs), sizeof jobs, &jobs, sizeof jobs);
    }
    ingot_array_command load = {{.type = INGOT_ARRAY_LOAD}, cores, .program = self->program};
    ARRAY_PUT(self->out, load, program);
}

static ingot_status route_column(stage *self, uint8_t column) {
    const ingot_array_tile shim = {column, INGOT_ARRAY_SHIM_ROW};
    const ingot_array_tile memory = {column, INGOT_ARRAY_MEMORY_ROW};
    array_router *router = &self->router;
    INGOT_TRY(
        array_route(router, shim, INGOT_ARRAY_OWN, ingot_array_only(memory), INGOT_ARRAY_OWN));
    INGOT_TRY(array_route(router, memory, RETURN_CHANNEL, ingot_array_only(shim), 0));
    if (self->program == INGOT_ARRAY_NO_PROGRAM) {
        return INGOT_OK;
    }
    if (column % self->where.span == 0) {
        INGOT_TRY(array_route(router, shim, INGOT_ARRAY_SHARED, ingot_array_only(memory),
                              INGOT_ARRAY_SHARED));
        INGOT_TRY(array_route(router, memory, INGOT_ARRAY_SHARED,
                              columns_of(self, column / self->where.span, 1, core_rows(self)),
                              INGOT_ARRAY_SHARED));
    }
    for (size_t i = 0; i < self->where.rows; i++) {
        const ingot_array_tile core = {column, (uint8_t)(INGOT_ARRAY_FIRST_CORE_ROW + i)};
        INGOT_TRY(array_route(router, memory, FIRST_CORE_CHANNEL + i, ingot_array_only(core),
                              INGOT_ARRAY_OWN));
        INGOT_TRY(array_route(router, core, 0, ingot_array_only(memory), FIRST_RESULT_CHANNEL + i));
    }
    return INGOT_OK;
}

static void put_packet(const stage *self, ingot_array_fifo kind, array_place at) {
    array_packet packet;
    packet.fifo = kind;
    memset(&packet.command, 0,
           offsetof(ingot_array_command, packet) + sizeof packet.command.packet);
    packet.command.header.type = INGOT_ARRAY_PACKET;
    if (at.row_block < self->mapping->row_blocks) {
        self->mapping->describe(self->mapping, at, &packet);
    }
    if (packet.command.packet.is_padded) {
        ARRAY_PUT(self->out, packet.command, packet);
    } else {
        ARRAY_PUT(self->out, packet.command, packet.counts);
    }
    for (size_t i = 0; i < packet.command.packet.transfers; i++) {
        ingot_npu_put_dma(&self->out->code, &packet.transfers[i]);
        self->out->needed += packet.transfers[i].header.bytes;
    }
}

static void put_job(const stage *self, size_t column, ingot_array_fifo kind, size_t unit) {
    const array_mapping *m = self->mapping;
    const size_t steps = m->parameters.steps;
    const size_t first_slice = steps - m->parameters.slices;
    const size_t rows = self->where.rows;
    const size_t first_block =
        (unit / m->column_blocks * self->where.span + column % self->where.span) * rows;
    for (size_t step = kind == INGOT_ARRAY_OUT ? first_slice : 0; step < steps; step++) {
        for (size_t core = 0; core < (kind == INGOT_ARRAY_SHARED ? 1 : rows); core++) {
            put_packet(self, kind,
                       (array_place){first_block + core, unit % m->column_blocks, step,
                                     step >= first_slice, step - first_slice});
        }
    }
}

static void put_queue(const stage *self, uint8_t column, ingot_array_fifo kind) {
    ingot_array_writer *out = self->out;
    const bool feeds = kind != INGOT_ARRAY_OUT;
    ingot_array_command queue = {{.type = INGOT_ARRAY_QUEUE},
                                 ingot_array_only((ingot_array_tile){column, INGOT_ARRAY_SHIM_ROW}),
                                 feeds ? (uint8_t)kind : 0,
                                 feeds,
                                 .length = 0};
    const size_t place = out->code.size + offsetof(ingot_array_command, length);
    ARRAY_PUT(out, queue, length);
    const size_t start = out->code.size;
    for (size_t unit = column / self->where.span; unit < self->where.units;
         unit += self->where.groups) {
        put_job(self, column, kind, unit);
    }
    if (!out->code.overflows) {
        queue.length = (uint32_t)(out->code.size - start);
        memcpy(out->code.data + place, &queue.length, sizeof queue.length);
    }
}

ingot_status array_write_stage(array_mapping *m, size_t columns, ingot_array_writer *out) {
    stage self = {m, ingot_array_program_of(m->step, m->part), .router = {out, .columns = columns},
                  .out = out};
    const bool has_cores = self.program != INGOT_ARRAY_NO_PROGRAM;
    const size_t bytes = array_lay_out(m);
    if (bytes > INGOT_ARRAY_DATA_BYTES) {
        return ingot_fail(
            INGOT_LIMIT,
            "its smallest block needs %zu bytes of buffers, and a tile has %d of data memory",
            bytes, INGOT_ARRAY_DATA_BYTES);
    }
    if (m->row_blocks == 0 || m->column_blocks == 0) {
        return INGOT_OK;
    }
    self.where = place(m, columns, has_cores);
    ingot_array_command bare = {.header.type = INGOT_ARRAY_RESET};
    ARRAY_PUT(out, bare, is_outbound);
    put_memory_tiles(&self);
    if (has_cores) {
        put_cores(&self);
    }
    const uint8_t used = (uint8_t)(self.where.groups * self.where.span);
    for (uint8_t column = 0; column < used; column++) {
        INGOT_TRY(route_column(&self, column));
        if (has_cores && column % self.where.span == 0) {
            put_queue(&self, column, INGOT_ARRAY_SHARED);
        }
        put_queue(&self, column, INGOT_ARRAY_OWN);
        put_queue(&self, column, INGOT_ARRAY_OUT);
    }
    bare.header.type = INGOT_ARRAY_AWAIT;
    ARRAY_PUT(out, bare, is_outbound);
    return INGOT_OK;
}
