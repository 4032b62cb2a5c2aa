#include "backends/npu/table/table.h"

void ingot_npu_table_free(ingot_npu_table *table) {
#define FREE(name, type) ingot_free(table->name.items);
    INGOT_NPU_TABLE_ARRAYS(FREE)
    ingot_free(table->slots.items);
    *table = (ingot_npu_table){0};
}

void ingot_npu_table_write(const ingot_npu_table *table, ingot_stream_writer *tiling,
                           ingot_stream_writer *layout) {
    ingot_put_word(tiling, table->fingerprint);
    ingot_put_word(tiling, table->buffer_count);
#define PUT(name, type)                                                                            \
    ingot_put_string(tiling, table->name.items, table->name.count * sizeof(type));
    INGOT_NPU_TABLE_ARRAYS(PUT)
    ingot_put_string(layout, table->slots.items, table->slots.count * sizeof(ingot_npu_slot));
}

static ingot_status fail_malformed(void) {
    return ingot_fail(INGOT_BAD_FILE, "its tiling table is malformed");
}

/* Copies, since a section's strings are not aligned. */
static void *copy_array(ingot_string bytes, size_t item_size, size_t *count) {
    void *items = ingot_alloc(bytes.size, 1);
    *count = items ? bytes.size / item_size : 0;
    return items ? memcpy(items, bytes.data, bytes.size) : NULL;
}

static bool lie_within(ingot_npu_rows rows, size_t count) {
    return rows.first <= count && rows.count <= count - rows.first;
}

static bool has_sound_transfers(const ingot_npu_table *table, const ingot_npu_stage *stage) {
    bool is_sound = lie_within(stage->transfers, table->transfers.count);
    for (size_t i = 0; is_sound && i < stage->transfers.count; i++) {
        is_sound = table->transfers.items[stage->transfers.first + i].slot < stage->slots.count;
    }
    return is_sound;
}

static bool has_sound_parameters(const ingot_npu_table *table, const ingot_npu_stage *stage,
                                 const ingot_npu_code *code) {
    bool is_sound = lie_within(stage->patches, table->patches.count) &&
                    lie_within(stage->parameters, table->parameters.count) &&
                    stage->parameters.count <= INGOT_NPU_PARAMETER_WORDS &&
                    stage->kernel >= INGOT_NPU_NONE && stage->kernel < code->manifest.kernel_count;
    for (size_t i = 0; is_sound && i < stage->patches.count; i++) {
        const ingot_npu_patch *patch = &table->patches.items[stage->patches.first + i];
        is_sound = patch->word < stage->parameters.count &&
                   (!patch->is_slot || (uint64_t)patch->value < stage->slots.count);
    }
    return is_sound;
}

static bool is_sound(const ingot_npu_table *table, const ingot_npu_code *code) {
    size_t names = table->names.count;
    bool holds =
        names > 0 && table->names.items[names - 1] == '\0' && table->buffer_count <= INT32_MAX;
    for (size_t i = 0; holds && i < table->symbols.count; i++) {
        holds = table->symbols.items[i].name < names;
    }
    for (size_t i = 0; holds && i < table->slots.count; i++) {
        holds = table->slots.items[i].name < names;
    }
    for (size_t i = 0; holds && i < table->transfers.count; i++) { /* even those of no stage */
        const ingot_npu_transfer *transfer = &table->transfers.items[i];
        holds = transfer->direction <= INGOT_NPU_SET_RISING &&
                transfer->buffer < table->buffer_count &&
                lie_within(transfer->axes, table->axes.count) &&
                transfer->axes.count <= INGOT_NPU_DMA_AXES;
    }
    for (size_t i = 0; holds && i < table->stages.count; i++) {
        const ingot_npu_stage *stage = &table->stages.items[i];
        holds = stage->name < names && (i == 0 || stage->step >= stage[-1].step) &&
                lie_within(stage->slots, table->slots.count) && has_sound_transfers(table, stage) &&
                has_sound_parameters(table, stage, code);
        for (size_t k = 0; k < INGOT_NPU_MOST_CONSULTED; k++) {
            holds &= stage->consulted[k] >= INGOT_NPU_NONE &&
                     stage->consulted[k] < (int64_t)table->buffer_count;
        }
    }
    return holds;
}

ingot_status ingot_npu_table_read(ingot_stream_reader *tiling, ingot_stream_reader *layout,
                                  const ingot_npu_code *code, ingot_npu_table *table) {
    uint64_t fingerprint = ingot_get_word(tiling);
    uint64_t buffer_count = ingot_get_word(tiling);
#define GET(name, type) ingot_string name = ingot_get_string(tiling);
    INGOT_NPU_TABLE_ARRAYS(GET)
    ingot_string slots = ingot_get_string(layout);
    if (tiling->is_malformed || layout->is_malformed) {
        return fail_malformed();
    }
    if (!table) {
        return INGOT_OK;
    }
    table->fingerprint = fingerprint;
    table->buffer_count = buffer_count;
#define COPY(name, type)                                                                           \
    if (!(table->name.items = copy_array(name, sizeof(type), &table->name.count))) {               \
        return ingot_fail_memory();                                                                \
    }
    INGOT_NPU_TABLE_ARRAYS(COPY)
    COPY(slots, ingot_npu_slot)
    return is_sound(table, code) ? INGOT_OK : fail_malformed();
}
