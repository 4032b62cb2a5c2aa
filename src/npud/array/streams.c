/* Moving packets: between memory and the array at the shims, and from tile to tile. */
#include "base/clock.h"
#include "npud/array/array.h"
#include "npud/dma.h"

#define fail_malformed(...) ingot_fail(INGOT_BAD_ARGUMENT, "malformed control code: " __VA_ARGS__)

static bool is_shim(ingot_array_end end) {
    return end.tile.row == INGOT_ARRAY_SHIM_ROW;
}

bool npud_is_ready(npud_array *self, ingot_array_end end, bool is_outbound) {
    const npud_channel *channel = npud_channel_at(self, end, is_outbound);
    if (is_shim(end)) {
        return channel->at < channel->end;
    }
    const ingot_array_lock *locks = npud_tile_at(self, end.tile)->locks;
    return channel->count > 0 &&
           ingot_array_is_available(&locks[channel->descriptors[channel->next].acquires]);
}

typedef struct buffer {
    ingot_array_end end;
    ingot_array_packet *packet;
    size_t room; /* after its header */
} buffer;

static buffer acquire(npud_array *self, ingot_array_end end, bool is_outbound) {
    npud_tile *tile = npud_tile_at(self, end.tile);
    const npud_channel *channel = npud_channel_at(self, end, is_outbound);
    const ingot_array_descriptor *descriptor = &channel->descriptors[channel->next];
    ingot_array_acquire(&tile->locks[descriptor->acquires]);
    return (buffer){end, (ingot_array_packet *)(tile->memory + descriptor->address),
                    descriptor->bytes - sizeof(ingot_array_packet)};
}

static void release(npud_array *self, ingot_array_end end, bool is_outbound) {
    npud_channel *channel = npud_channel_at(self, end, is_outbound);
    ingot_array_release(
        &npud_tile_at(self, end.tile)->locks[channel->descriptors[channel->next].releases]);
    channel->next = channel->next + 1 == channel->count ? 0 : channel->next + 1;
}

static ingot_status check_room(buffer in, size_t bytes) {
    return bytes <= in.room
               ? INGOT_OK
               : ingot_fail(INGOT_LIMIT,
                            "a packet of %zu bytes does not fit a buffer of %zu in tile (%u,%u)",
                            bytes, in.room, in.end.tile.column, in.end.tile.row);
}

static ingot_string rest_of(const npud_array *self, const npud_channel *queue) {
    return (ingot_string){self->control.data + queue->at, queue->end - queue->at};
}

static ingot_status patch(const npud_array *self, uint64_t *address) {
    const uint64_t number = (*address >> INGOT_NPU_OFFSET_BITS) - 1;
    if (number >= self->argument_count) {
        return fail_malformed("a transfer lies in none of the %zu arguments", self->argument_count);
    }
    *address += self->start.arguments[number] - ingot_npu_address(number + 1);
    return INGOT_OK;
}

static ingot_status transfer(npud_worker *worker, npud_channel *queue, ingot_npu_command_type type,
                             buffer in, uint64_t *moved) {
    ingot_npu_command command;
    uint64_t bytes;
    INGOT_TRY(ingot_npu_decode(rest_of(worker->array, queue), true, &command));
    if (command.header.type != type) {
        return fail_malformed("expected '%s' after a packet", ingot_npu_command_name(type));
    }
    queue->at += command.header.bytes;
    INGOT_TRY(check_room(in, ingot_npu_reach_of(&command.dma).cmx_end));
    INGOT_TRY(patch(worker->array, &command.dma.address));
    INGOT_TRY(npud_transfer(&worker->iommu, &command.dma, (uint8_t *)(in.packet + 1), &bytes));
    *moved += bytes;
    return INGOT_OK;
}

static void pad(uint32_t *words, size_t bytes, uint32_t word) {
    if (word == (word & 0xFF) * 0x01010101) {
        memset(words, (int)(word & 0xFF), bytes);
        return;
    }
    for (size_t i = 0; i < bytes / sizeof word; i++) {
        words[i] = word;
    }
}

/* A shim makes the packet in the buffer, or stores it from there. */
static ingot_status run_shim(npud_worker *worker, ingot_array_end shim, bool is_outbound, buffer in,
                             uint64_t *moved) {
    npud_channel *queue = npud_channel_at(worker->array, shim, is_outbound);
    ingot_array_command command;
    INGOT_TRY(ingot_array_decode(rest_of(worker->array, queue), worker->setup.columns, &command));
    if (command.header.type != INGOT_ARRAY_PACKET) {
        return fail_malformed("a queue holds only packets");
    }
    queue->at += command.header.bytes;
    if (is_outbound) {
        INGOT_TRY(check_room(in, command.packet.bytes));
        in.packet->bytes = command.packet.bytes;
        memcpy(in.packet->counts, command.packet.counts, sizeof in.packet->counts);
        pad((uint32_t *)(in.packet + 1), command.packet.is_padded ? command.packet.bytes : 0,
            command.packet.padding);
    }
    for (size_t i = 0; i < command.packet.transfers; i++) {
        INGOT_TRY(
            transfer(worker, queue, is_outbound ? INGOT_NPU_DMA_IN : INGOT_NPU_DMA_OUT, in, moved));
    }
    return INGOT_OK;
}

static ingot_status deliver(npud_worker *worker, buffer from, ingot_array_end sink,
                            uint64_t *moved) {
    if (is_shim(sink)) {
        return run_shim(worker, sink, false, from, moved);
    }
    const size_t bytes = from.packet->bytes;
    const buffer to = acquire(worker->array, sink, false);
    INGOT_TRY(check_room(from, bytes));
    INGOT_TRY(check_room(to, bytes));
    memmove(to.packet, from.packet, sizeof *to.packet + bytes);
    release(worker->array, sink, false);
    return INGOT_OK;
}

/* A shim has no memory, so its packet is made in the first sink's, and copied from there. */
static ingot_status move_packet(npud_worker *worker, const ingot_array_stream *stream,
                                uint64_t *moved) {
    const bool enters = is_shim(stream->source);
    const ingot_array_end holder = enters ? stream->sinks[0] : stream->source;
    if (is_shim(holder)) {
        return fail_malformed("a stream leads from a shim to a shim");
    }
    const buffer held = acquire(worker->array, holder, !enters);
    INGOT_TRY(enters ? run_shim(worker, stream->source, true, held, moved) : INGOT_OK);
    for (size_t i = enters; i < stream->sink_count; i++) {
        INGOT_TRY(deliver(worker, held, stream->sinks[i], moved));
    }
    release(worker->array, holder, !enters);
    return INGOT_OK;
}

static bool can_move(npud_array *self, const ingot_array_stream *stream) {
    bool can = npud_is_ready(self, stream->source, true);
    for (size_t i = 0; can && i < stream->sink_count; i++) {
        can = npud_is_ready(self, stream->sinks[i], false);
    }
    return can;
}

ingot_status npud_run_stream(npud_worker *worker, npud_core *core, const ingot_array_stream *stream,
                             size_t *packets) {
    ingot_step_activity activity = {.is_dma = true};
    for (*packets = 0; *packets < INGOT_ARRAY_MOST_DESCRIPTORS && can_move(worker->array, stream);
         ++*packets) {
        activity.start_ns =
            worker->job.trace && *packets == 0 ? ingot_clock_ns() : activity.start_ns;
        INGOT_TRY(move_packet(worker, stream, &activity.bytes));
    }
    /* Only what reaches memory shows the watchdog that the stage will end. */
    if (activity.bytes > 0) {
        npud_count(&core->report->dma_bytes, activity.bytes);
        npud_count(&core->report->commands_done, 1);
        npud_record(worker, core, activity);
    }
    return INGOT_OK;
}
