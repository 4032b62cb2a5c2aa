/* Running control code, which sets the tiles up and then waits for them. */
#include "npud/array/array.h"

#include <sys/mman.h>

enum {
    GUARD_BYTES = 68 << 10 /* around each memory; an odd count of pages spreads the caches' sets */
};

static ingot_status make_memories(npud_array *self, size_t columns) {
    size_t bytes = GUARD_BYTES;
    INGOT_ARRAY_FOR_TILES (ingot_array_all(columns), tile) {
        bytes += ingot_array_kind_of(tile.row).memory_bytes + GUARD_BYTES;
    }
    uint8_t *area = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return ingot_fail_memory();
    }
    INGOT_ARRAY_FOR_TILES (ingot_array_all(columns), tile) {
        const size_t size = ingot_array_kind_of(tile.row).memory_bytes;
        npud_tile_at(self, tile)->memory = area += GUARD_BYTES;
        if (mprotect(area, size, PROT_READ | PROT_WRITE) != 0) {
            return ingot_fail_memory();
        }
        area += size;
    }
    return INGOT_OK;
}

ingot_status npud_make_array(npud_worker *worker) {
    static npud_array array;
    worker->array = &array;
    return make_memories(&array, worker->setup.columns);
}

static void reset(npud_array *self) {
    INGOT_ARRAY_FOR_TILES (ingot_array_all(self->columns_used), place) {
        npud_tile *tile = npud_tile_at(self, place);
        const ingot_array_tile_kind kind = ingot_array_kind_of(place.row);
        memset(tile->locks, 0, kind.locks * sizeof *tile->locks);
        for (size_t i = 0; i < kind.channels; i++) {
            memset(&tile->channels[false][i], 0, offsetof(npud_channel, descriptors));
            memset(&tile->channels[true][i], 0, offsetof(npud_channel, descriptors));
        }
        tile->program = NULL;
    }
    memset(&self->switches, 0, self->columns_used * sizeof *self->switches.at);
    self->columns_used = 0;
}

static ingot_status load(const npud_code *code, uint32_t id, npud_tile *tile) {
    for (size_t i = 0; code && i < code->kernel_count; i++) {
        const ingot_npu_kernel *program = &code->kernels[i];
        if (program->id == id) {
            INGOT_TRY(ingot_array_check_program(program->name, program->size,
                                                program->entry - program->offset));
            tile->program = program;
            tile->awaited = -1;
            return INGOT_OK;
        }
    }
    return ingot_fail(INGOT_BAD_ARGUMENT, "its code has no program 0x%x", id);
}

static void write_memory(const ingot_array_command *command, uint8_t *memory) {
    const size_t start = offsetof(ingot_array_command, write.data);
    const size_t stored =
        ingot_min(ingot_max(command->header.bytes, start) - start, command->write.bytes);
    memcpy(memory + command->write.address, command->write.data, stored);
    memset(memory + command->write.address + stored, 0, command->write.bytes - stored);
}

/* `after` is the place that follows the command. */
static ingot_status set_up(npud_array *self, const ingot_array_command *command, uint32_t after,
                           ingot_array_tile place) {
    npud_tile *tile = npud_tile_at(self, place);
    npud_channel *channels = tile->channels[command->is_outbound != 0];
    self->columns_used = ingot_max(self->columns_used, place.column + 1);
    switch (command->header.type) {
    case INGOT_ARRAY_SET_LOCK:
        tile->locks[command->number] = (ingot_array_lock){.released = command->value};
        return INGOT_OK;
    case INGOT_ARRAY_SET_CHANNEL:
        channels[command->number] = (npud_channel){.count = command->ring.count};
        memcpy(channels[command->number].descriptors, command->ring.descriptors,
               sizeof command->ring.descriptors);
        return INGOT_OK;
    case INGOT_ARRAY_QUEUE:
        channels[command->number] = (npud_channel){.at = after, .end = after + command->length};
        return INGOT_OK;
    case INGOT_ARRAY_WRITE:
        write_memory(command, tile->memory);
        return INGOT_OK;
    case INGOT_ARRAY_LOAD:
        return load(self->code, command->program, tile);
    default:
        return INGOT_OK;
    }
}

static ingot_status run_command(npud_worker *worker, uint32_t *at) {
    npud_array *self = worker->array;
    ingot_array_command command;
    const ingot_string rest = {self->control.data + *at, self->control.size - *at};
    INGOT_TRY(ingot_array_decode(rest, worker->setup.columns, &command));
    *at += command.header.bytes;
    INGOT_ARRAY_FOR_TILES (command.tiles, tile) {
        INGOT_TRY(set_up(self, &command, *at, tile));
    }
    switch (command.header.type) {
    case INGOT_ARRAY_RESET:
        reset(self);
        return INGOT_OK;
    case INGOT_ARRAY_CONNECT:
        ingot_array_connect(&self->switches, &command);
        return INGOT_OK;
    case INGOT_ARRAY_QUEUE:
        *at += command.length;
        return INGOT_OK;
    case INGOT_ARRAY_AWAIT:
        return npud_run_array(worker);
    case INGOT_ARRAY_PACKET:
        return ingot_fail(INGOT_BAD_ARGUMENT,
                          "malformed control code: a packet belongs in a queue");
    default:
        return INGOT_OK;
    }
}

static ingot_status find_control_code(npud_worker *worker, uint32_t offset) {
    ingot_string *control = &worker->array->control;
    const uint64_t address = worker->instructions + offset;
    ingot_npu_batch_header header;
    INGOT_TRY(npud_translate(&worker->iommu, address, sizeof header, false, &control->data));
    memcpy(&header, control->data, sizeof header);
    if (header.magic != INGOT_NPU_BATCH_MAGIC || header.bytes < sizeof header ||
        (size_t)offset + header.bytes > INGOT_ARRAY_INSTRUCTION_BYTES) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "there is no control code at 0x%x", offset);
    }
    control->size = header.bytes;
    return npud_translate(&worker->iommu, address, header.bytes, false, &control->data);
}

ingot_status npud_start_array(npud_worker *worker, const ingot_npu_start *start) {
    npud_array *self = worker->array;
    if (!self) {
        return ingot_fail(INGOT_BAD_ARGUMENT, "the context has no columns of the tile array");
    }
    memcpy(&self->start, start, start->header.bytes);
    self->argument_count =
        (start->header.bytes - offsetof(ingot_npu_start, arguments)) / sizeof(uint64_t);
    self->code = start->code < INGOT_NPU_MAX_CODES ? worker->loader.codes[start->code] : NULL;
    worker->cores->report->tag = start->tag;
    reset(self); /* what an earlier start left may point into code that is gone */
    INGOT_TRY_WITHIN(find_control_code(worker, start->offset), "the instruction buffer");
    for (uint32_t at = sizeof(ingot_npu_batch_header);
         at < self->control.size && !npud_skips_work(worker);) {
        INGOT_TRY(run_command(worker, &at));
    }
    return INGOT_OK;
}
