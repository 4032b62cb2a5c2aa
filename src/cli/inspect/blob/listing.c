/* Formulas and commands as text. */
#include "cli/inspect/blob/survey.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static INGOT_PRINTF(1) short_text format(const char *pattern, ...) {
    short_text out;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(out.text, sizeof out.text, pattern, arguments);
    va_end(arguments);
    return out;
}

short_text list_kernel_name(const ingot_npu_code *code, int64_t kernel) {
    return format("%s", kernel == INGOT_NPU_NONE ? "dma"
                                                 : ingot_npu_kernel_at(code, (size_t)kernel).name);
}

short_text list_value(const ingot_npu_table *table, ingot_npu_value term) {
    if (ingot_dim_is_number(term) || ingot_dim_index(term) >= table->formulas.count) {
        return format("%" PRId64, term);
    }
    size_t index = ingot_dim_index(term);
    return table->formulas.items[index].operation <= INGOT_NPU_INDEX ? list_formula(table, index)
                                                                     : format("%%%zu", index);
}

short_text list_formula(const ingot_npu_table *table, size_t index) {
    static const char *const loops[] = {"i", "j", "k", "tile", "repeat"};
    const ingot_npu_formula *formula = &table->formulas.items[index];
    const ingot_npu_value *operands = formula->operands;
    switch (formula->operation) {
    case INGOT_NPU_SYMBOL:
        return format("%s", table->names.items + table->symbols.items[operands[0]].name);
    case INGOT_NPU_CORES:
        return format("cores");
    case INGOT_NPU_INDEX:
        return format("%s", loops[operands[0] - INGOT_NPU_PER_TASK]);
    default:
        break;
    }
    short_text a = list_value(table, operands[0]);
    short_text b = list_value(table, operands[1]);
    short_text c = list_value(table, operands[2]);
    switch (formula->operation) {
    case INGOT_NPU_MINIMUM:
    case INGOT_NPU_MAXIMUM:
        return format("%s(%s, %s)", formula->operation == INGOT_NPU_MINIMUM ? "min" : "max", a.text,
                      b.text);
    case INGOT_NPU_DIVIDE_UP:
        return format("ceil(%s / %s)", a.text, b.text);
    case INGOT_NPU_IF_NEGATIVE:
        return format("%s < 0 ? %s : %s", a.text, b.text, c.text);
    case INGOT_NPU_CHECK:
        return format("%s, checked to be below %s", a.text, b.text);
    case INGOT_NPU_INT32_AT:
    case INGOT_NPU_INT64_AT:
        return format("indices%s[%s]", c.text, a.text);
    case INGOT_NPU_RUN_AT:
    case INGOT_NPU_LARGEST_AT:
        return format("%s of %s from indices%s[%s]",
                      formula->operation == INGOT_NPU_RUN_AT ? "equal run" : "largest", b.text,
                      c.text, a.text);
    default:
        return format("%s %c %s", a.text, "+-*/"[formula->operation - INGOT_NPU_ADD], b.text);
    }
}

static ingot_status list_dma(const ingot_npu_dma *dma, ingot_buffer *lines) {
    INGOT_TRY(ingot_buffer_format(lines, "cmx 0x%06x %s 0x%" PRIx64 ", ", dma->cmx,
                                  dma->header.type == INGOT_NPU_DMA_IN ? "<-" : "->",
                                  dma->address));
    for (size_t i = 0; i < dma->rank; i++) {
        INGOT_TRY(ingot_buffer_format(lines, "%u (stride %" PRId64 ") x ", dma->axes[i].count,
                                      dma->axes[i].stride));
    }
    return ingot_buffer_format(lines, "%u bytes", dma->run);
}

static ingot_status list_execute(const ingot_npu_code *code, const ingot_npu_execute *execute,
                                 ingot_buffer *lines) {
    ingot_npu_kernel kernel = ingot_npu_kernel_at(code, execute->kernel);
    size_t words =
        (execute->header.bytes - offsetof(ingot_npu_execute, parameters)) / sizeof(uint64_t);
    INGOT_TRY(ingot_buffer_format(lines, "%s, grid %u x %u, on cmx", kernel.name, execute->grid[0],
                                  execute->grid[1]));
    for (size_t word = 0; word < words; word++) {
        if (ingot_npu_is_pointer(&kernel, word) && execute->parameters[word] != 0) {
            INGOT_TRY(ingot_buffer_format(lines, " 0x%06" PRIx64, execute->parameters[word]));
        }
    }
    return INGOT_OK;
}

static ingot_status list_operands(const ingot_npu_code *code, const ingot_npu_command *command,
                                  ingot_buffer *lines) {
    const ingot_npu_fill *fill = &command->fill;
    switch (command->header.type) {
    case INGOT_NPU_TASK:
        return ingot_buffer_format(lines, "of step %u, %u bytes of commands, %u of live cmx",
                                   command->task.tag, command->task.length,
                                   command->task.live_bytes);
    case INGOT_NPU_FILL:
        return ingot_buffer_format(lines, "cmx 0x%06x <- %u int32 from %d by %d", fill->cmx,
                                   fill->count, fill->first, fill->step);
    case INGOT_NPU_EXECUTE:
        return list_execute(code, &command->execute, lines);
    default:
        return list_dma(&command->dma, lines);
    }
}

ingot_status list_command(const ingot_npu_code *code, size_t at, const ingot_npu_command *command,
                          ingot_buffer *lines) {
    uint16_t type = command->header.type;
    bool is_in_task = type > INGOT_NPU_TASK;
    INGOT_TRY(ingot_buffer_format(lines, is_in_task ? "%06zx    %-8s" : "%06zx  %s", at,
                                  ingot_npu_command_name(type)));
    if (type >= INGOT_NPU_TASK) {
        INGOT_TRY(ingot_buffer_append(lines, " ", 1));
        INGOT_TRY(list_operands(code, command, lines));
    }
    return ingot_buffer_append(lines, "\n", 1);
}
