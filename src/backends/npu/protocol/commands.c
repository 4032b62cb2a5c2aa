#include "backends/npu/protocol/commands.h"

#include "backends/npu/protocol/queue.h"

#include <inttypes.h>
#include <string.h>

#define fail_malformed(...) ingot_fail(INGOT_BAD_ARGUMENT, "malformed batch: " __VA_ARGS__)

typedef struct command_form {
    uint16_t type;
    bool is_in_task;
    const char *name;
    size_t least_bytes;
    size_t most_bytes;
} command_form;

#define EXACTLY(type) sizeof(type), sizeof(type)

static const command_form *form_of(uint16_t type) {
    static const command_form forms[] = {
        {INGOT_NPU_DMA_IN, true, "dma in", offsetof(ingot_npu_dma, axes), sizeof(ingot_npu_dma)},
        {INGOT_NPU_DMA_OUT, true, "dma out", offsetof(ingot_npu_dma, axes), sizeof(ingot_npu_dma)},
        {INGOT_NPU_EXECUTE, true, "execute", offsetof(ingot_npu_execute, parameters),
         sizeof(ingot_npu_execute)},
        {INGOT_NPU_FILL, true, "fill", EXACTLY(ingot_npu_fill)},
        {INGOT_NPU_TASK, false, "task", EXACTLY(ingot_npu_task)},
        {INGOT_NPU_START, false, "start", offsetof(ingot_npu_start, arguments),
         sizeof(ingot_npu_start)},
        {INGOT_NPU_BARRIER, false, "barrier", EXACTLY(uint64_t)},
        {INGOT_NPU_FENCE, false, "fence", EXACTLY(ingot_npu_signal)},
        {INGOT_NPU_TIMESTAMP, false, "timestamp", EXACTLY(ingot_npu_signal)},
        {INGOT_NPU_TRACE, false, "trace", EXACTLY(ingot_npu_signal)},
    };
    for (size_t i = 0; i < INGOT_COUNT(forms); i++) {
        if (forms[i].type == type) {
            return &forms[i];
        }
    }
    return NULL;
}

const char *ingot_npu_command_name(uint16_t type) {
    return form_of(type) ? form_of(type)->name : NULL;
}

static ingot_status check_cmx(uint64_t first, uint64_t bytes) {
    return first + bytes <= INGOT_NPU_CMX_BYTES
               ? INGOT_OK
               : fail_malformed("%" PRIu64 " bytes at 0x%" PRIx64 " lie outside the scratchpad",
                                bytes, first);
}

/* Its limits keep every sum and product here and in ingot_npu_reach_of within 64 bits. */
static ingot_status check_dma(const ingot_npu_dma *dma) {
    const int64_t longest_stride = (int64_t)1 << INGOT_NPU_OFFSET_BITS;
    if (dma->header.bytes != offsetof(ingot_npu_dma, axes) + dma->rank * sizeof *dma->axes) {
        return fail_malformed("a transfer of %u bytes claims %u axes", dma->header.bytes,
                              dma->rank);
    }
    uint64_t moved = dma->run;
    for (const ingot_npu_dma_axis *axis = dma->axes; axis < dma->axes + dma->rank; axis++) {
        moved *= axis->count;
        if (moved == 0 || moved > INGOT_NPU_CMX_BYTES || axis->stride >= longest_stride ||
            axis->stride <= -longest_stride) {
            return fail_malformed("a transfer's axis has %u steps of %" PRId64 " bytes",
                                  axis->count, axis->stride);
        }
    }
    return check_cmx(dma->cmx, ingot_npu_reach_of(dma).cmx_end - dma->cmx);
}

static ingot_status check_operands(const ingot_npu_command *command, size_t bytes_after) {
    const ingot_npu_execute *execute = &command->execute;
    switch (command->header.type) {
    case INGOT_NPU_DMA_IN:
    case INGOT_NPU_DMA_OUT:
        return check_dma(&command->dma);
    case INGOT_NPU_FILL:
        return check_cmx(command->fill.cmx, command->fill.count * sizeof(int32_t));
    case INGOT_NPU_EXECUTE:
        return (uint32_t)execute->grid[0] * execute->grid[1] > INGOT_NPU_MOST_CALLS
                   ? fail_malformed("a tile's grid exceeds %d", INGOT_NPU_MOST_CALLS)
                   : check_cmx(execute->scratch, 0);
    case INGOT_NPU_TASK:
        return command->task.length > bytes_after
                   ? fail_malformed("a task of %u bytes has only %zu left for it",
                                    command->task.length, bytes_after)
                   : check_cmx(0, command->task.live_bytes);
    default:
        return INGOT_OK;
    }
}

ingot_status ingot_npu_decode(ingot_string rest, bool is_in_task, ingot_npu_command *command) {
    ingot_npu_command_header header;
    if (rest.size < sizeof header) {
        return fail_malformed("it ends in the middle of a command");
    }
    memcpy(&header, rest.data, sizeof header);
    const command_form *form = form_of(header.type);
    if (!form) {
        return fail_malformed("0x%x is no command", header.type);
    }
    if (form->is_in_task != is_in_task) {
        return fail_malformed("'%s' belongs %s a task", form->name, is_in_task ? "outside" : "in");
    }
    if (header.bytes < form->least_bytes || header.bytes > form->most_bytes ||
        header.bytes % sizeof(uint64_t) != 0 || header.bytes > rest.size) {
        return fail_malformed("'%s' claims %u bytes, of %zu that are left", form->name,
                              header.bytes, rest.size);
    }
    memcpy(command, rest.data, header.bytes);
    command->header = header;
    return check_operands(command, rest.size - header.bytes);
}

ingot_npu_reach ingot_npu_reach_of(const ingot_npu_dma *dma) {
    ingot_npu_reach reach = {0, dma->run, dma->run, (uint64_t)dma->cmx + dma->run};
    for (const ingot_npu_dma_axis *axis = dma->axes; axis < dma->axes + dma->rank; axis++) {
        uint64_t distance = (axis->count - 1) * (uint64_t)imaxabs(axis->stride);
        *(axis->stride < 0 ? &reach.before : &reach.after) += distance;
        reach.bytes *= axis->count;
        reach.cmx_end += (uint64_t)(axis->count - 1) * axis->cmx_stride;
    }
    return reach;
}
