/* Operands in packets, and packets in a core's memory. */
#include "backends/npu/array/mapping.h"

#include "dtype/dtype.h"

#include <assert.h>
#include <string.h>

enum {
    HEADER_BYTES = sizeof(ingot_array_packet),
    ALIGNMENT = 64,
    SMALL_ALIGNMENT = 8 /* of what is no vector */
};

ingot_kernel_args *array_begin(array_mapping *m, size_t steps, size_t slices) {
    *m = (array_mapping){m->step, .part = m->part, .column_blocks = 1};
    m->parameters.steps = (uint32_t)steps;
    m->parameters.slices = (uint32_t)slices;
    m->parameters.kernel = (uint32_t)m->step->kernel;
    memcpy(&m->parameters.args, &m->step->args, sizeof m->step->args);
    return &m->parameters.args;
}

static uint16_t word_of(const array_mapping *m, const void *member) {
    size_t offset = (size_t)((const char *)member - (const char *)&m->parameters.args);
    assert(offset < sizeof m->parameters.args && offset % sizeof(uint64_t) == 0);
    return (uint16_t)(offset / sizeof(uint64_t));
}

static const void *pointer_at(const void *member) {
    const void *pointer;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

static void add_binding(array_mapping *m, const void *member, ingot_array_fifo fifo, bool is_count,
                        size_t offset) {
    assert(m->parameters.binding_count < INGOT_ARRAY_MOST_BINDINGS);
    m->parameters.bindings[m->parameters.binding_count++] =
        (ingot_array_binding){word_of(m, member), (uint8_t)fifo, is_count, (uint32_t)offset};
}

void array_bind(array_mapping *m, const void *member, ingot_array_fifo fifo, size_t bytes) {
    if (pointer_at(member)) {
        size_t offset =
            ingot_round_up(m->cursors[fifo], bytes < ALIGNMENT ? SMALL_ALIGNMENT : ALIGNMENT);
        add_binding(m, member, fifo, false, HEADER_BYTES + offset);
        m->cursors[fifo] = offset + bytes;
        m->packet_bytes[fifo] = ingot_max(m->packet_bytes[fifo], m->cursors[fifo]);
    }
}

void array_bind_codes(array_mapping *m, const ingot_codes *codes) {
    array_bind(m, &codes->scale, INGOT_ARRAY_SHARED, sizeof(float));
    array_bind(m, &codes->zero, INGOT_ARRAY_SHARED, ingot_type_size(codes->type));
}

static size_t offset_of_count(size_t count) {
    return offsetof(ingot_array_packet, counts) + count * sizeof(uint32_t);
}

void array_bind_count(array_mapping *m, const size_t *member, ingot_array_fifo fifo, size_t count) {
    add_binding(m, member, fifo, true, offset_of_count(count));
}

void array_point_to_count(array_mapping *m, const void *member, size_t count) {
    if (pointer_at(member)) {
        add_binding(m, member, INGOT_ARRAY_SHARED, false, offset_of_count(count));
    }
}

void array_rewind(array_mapping *m) {
    memset(m->cursors, 0, sizeof m->cursors);
}

/* The scratch comes last, where a vector may overshoot the buffer before it. */
size_t array_lay_out(array_mapping *m) {
    ingot_array_parameters *parameters = &m->parameters;
    size_t end = ingot_round_up(sizeof *parameters, ALIGNMENT);
    parameters->sums = (uint32_t)end;
    end += ingot_round_up(m->sums_bytes, ALIGNMENT);
    for (size_t fifo = 0; fifo < INGOT_ARRAY_FIFOS; fifo++) {
        size_t bytes = HEADER_BYTES + ingot_round_up(m->packet_bytes[fifo], ALIGNMENT);
        parameters->buffers[fifo] = (uint32_t)end;
        parameters->buffer_bytes[fifo] = (uint32_t)bytes;
        end += INGOT_ARRAY_BANKS * bytes;
    }
    parameters->scratch = (uint32_t)end;
    return end + m->scratch_bytes;
}

void array_move_from(array_packet *packet, const void *address, array_box box) {
    ingot_npu_dma dma = {
        .header.type = packet->fifo == INGOT_ARRAY_OUT ? INGOT_NPU_DMA_OUT : INGOT_NPU_DMA_IN,
        .cmx = (uint32_t)box.place,
        .address = (uintptr_t)address + (uint64_t)box.start,
        .run = (uint32_t)box.run,
    };
    size_t end = box.place + box.run;
    bool is_empty = box.run == 0;
    for (size_t i = 0; i < box.rank; i++) {
        is_empty |= box.axes[i].count == 0;
        end += (box.axes[i].count - 1) * box.axes[i].packet_stride;
        if (box.axes[i].count > 1) {
            dma.axes[dma.rank++] =
                (ingot_npu_dma_axis){(uint32_t)box.axes[i].count,
                                     (uint32_t)box.axes[i].packet_stride, box.axes[i].stride};
        }
    }
    if (!is_empty) {
        assert(packet->command.packet.transfers < ARRAY_MOST_TRANSFERS);
        packet->transfers[packet->command.packet.transfers++] = dma;
        packet->command.packet.bytes = (uint32_t)ingot_max(packet->command.packet.bytes, end);
    }
}

void array_move(const array_mapping *m, array_packet *packet, const void *member, array_box box) {
    const ingot_array_parameters *parameters = &m->parameters;
    for (size_t i = 0; i < parameters->binding_count; i++) {
        const ingot_array_binding *binding = &parameters->bindings[i];
        if (binding->word == word_of(m, member) && binding->fifo == packet->fifo) {
            box.place += binding->offset - HEADER_BYTES;
            array_move_from(packet, pointer_at(member), box);
        }
    }
}

void array_move_codes(const array_mapping *m, array_packet *packet, const ingot_codes *codes) {
    array_move(m, packet, &codes->scale, (array_box){.run = sizeof(float)});
    array_move(m, packet, &codes->zero, (array_box){.run = ingot_type_size(codes->type)});
}

void array_pad(array_packet *packet, size_t bytes, uint32_t word) {
    packet->command.packet.bytes = (uint32_t)ingot_max(packet->command.packet.bytes, bytes);
    packet->command.packet.is_padded = true;
    packet->command.packet.padding = word;
}
