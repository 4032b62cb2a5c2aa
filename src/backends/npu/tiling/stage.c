/* One stage: its arguments, its slots, and their places in the scratchpad. */
#include "backends/npu/protocol/queue.h"
#include "backends/npu/tiling/tiler.h"

#include <assert.h>

enum {
    SLOT_ALIGNMENT = 64
};

static size_t offset_of(const tiler *t, const void *member) {
    size_t offset = (size_t)((const char *)member - (const char *)&t->args);
    assert(offset < sizeof t->args && offset % sizeof(uint64_t) == 0);
    return offset;
}

static const ingot_relocation *find_relocation(const tiler *t, const void *member) {
    for (size_t i = 0; i < t->step->relocation_count; i++) {
        if (t->step->relocations[i].offset == offset_of(t, member)) {
            return &t->step->relocations[i];
        }
    }
    return NULL;
}

value ingot_npu_given(const tiler *t, const size_t *member) {
    const ingot_relocation *relocation = find_relocation(t, member);
    value number;
    memcpy(&number, (const char *)&t->step->args + offset_of(t, member), sizeof number);
    return relocation ? ingot_npu_size(t->w, relocation->buffer_or_size) : number;
}

int64_t ingot_npu_buffer(const tiler *t, const void *member) {
    const ingot_relocation *relocation = find_relocation(t, member);
    return relocation ? relocation->buffer_or_size : INGOT_NPU_NONE;
}

static void patch(tiler *t, const void *member, bool is_slot, value with) {
    size_t word = offset_of(t, member) / sizeof(uint64_t);
    t->patches[word] = (ingot_npu_patch){word, is_slot, with};
}

void ingot_npu_set(tiler *t, size_t *member, value size) {
    *member = ingot_dim_is_number(size) ? (size_t)size : 0;
    patch(t, member, false, ingot_dim_is_number(size) ? 0 : size);
}

size_t ingot_npu_add_slot(tiler *t, const void *member, const char *name, value bytes) {
    ingot_npu_slot slot = {ingot_npu_add_name(t->w, name), true, .bytes = bytes};
    size_t number = t->stage.slots.count++;
    INGOT_NPU_APPEND(t->w, t->w->table->slots, slot);
    if (member) {
        patch(t, member, true, (value)number);
    }
    return number;
}

value ingot_npu_consult(tiler *t, ingot_npu_operator operation, const void *member, value a,
                        value b) {
    int64_t buffer = ingot_npu_buffer(t, member);
    int64_t *consulted = t->stage.consulted;
    value which = 0;
    while (consulted[which] != INGOT_NPU_NONE && consulted[which] != buffer) {
        which++;
        assert(which < INGOT_NPU_MOST_CONSULTED);
    }
    consulted[which] = buffer;
    return ingot_npu_apply(t->w, operation, a, b, which);
}

void ingot_npu_begin_stage(tiler *t) {
    const ingot_npu_table *table = t->w->table;
    t->stage = (ingot_npu_stage){
        .step = t->step_index,
        .name = t->name,
        .grid = {1, 1},
        .slots.first = table->slots.count,
        .transfers.first = table->transfers.count,
        .patches.first = table->patches.count,
        .parameters.first = table->parameters.count,
    };
    for (size_t i = 0; i < INGOT_NPU_LOOPS; i++) {
        t->stage.loops[i] = (ingot_npu_loop){0, 1, 1};
    }
    for (size_t i = 0; i < INGOT_NPU_MOST_CONSULTED; i++) {
        t->stage.consulted[i] = INGOT_NPU_NONE;
    }
    t->task_loops = 0;
    t->tasks = 1;
    t->scratch_bytes = 0;
    t->reads_own_stores = false;
    memcpy(&t->args, &t->step->args, sizeof t->args);
    memset(t->patches, 0, sizeof t->patches);
    for (size_t i = 0; i < t->step->relocation_count; i++) {
        const ingot_relocation *relocation = &t->step->relocations[i];
        size_t *member = (size_t *)((char *)&t->args + relocation->offset);
        if (!relocation->is_buffer) {
            ingot_npu_set(t, member, ingot_npu_given(t, member));
        }
    }
}

/* Returns where they end. */
static value place_slots(tiler *t, bool residents, value offset) {
    for (size_t i = 0; i < t->stage.slots.count; i++) {
        ingot_npu_slot *slot = &t->w->table->slots.items[t->stage.slots.first + i];
        if ((slot->is_resident != 0) == residents) {
            slot->offset = offset;
            offset = plus(t->w, offset, rounded_up(t->w, slot->bytes, SLOT_ALIGNMENT));
        }
    }
    return offset;
}

/* A kernel that asks for no scratch of its own gets the first slot, where one that keeps state from
 * tile to tile has put it. Nothing lies at offset zero, which stands for NULL. */
static void lay_out(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_npu_stage *stage = &t->stage;
    value residents_end = place_slots(t, true, SLOT_ALIGNMENT);
    value bank_end = place_slots(t, false, residents_end);
    stage->bank_bytes = minus(w, bank_end, residents_end);
    value with_two = plus(w, plus(w, bank_end, stage->bank_bytes), t->scratch_bytes);
    stage->banks = t->reads_own_stores ? 1 : if_less(w, INGOT_NPU_CMX_BYTES, with_two, 1, 2);
    stage->live_bytes = plus(w, residents_end, times(w, stage->banks, stage->bank_bytes));
    stage->scratch = t->scratch_bytes == 0 ? SLOT_ALIGNMENT : stage->live_bytes;
    stage->cmx_bytes = plus(w, stage->live_bytes, t->scratch_bytes);
}

static void add_parameters(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_npu_kernel *kernel;
    size_t index;
    if ((w->status = ingot_npu_link(t->linker, t->step->kernel, &index, &kernel)) != INGOT_OK) {
        return;
    }
    t->stage.kernel = (int64_t)index;
    t->stage.parameters.count = kernel->parameter_bytes / sizeof(uint64_t);
    for (size_t word = 0; word < t->stage.parameters.count; word++) {
        uint64_t contents;
        memcpy(&contents, (const char *)&t->args + word * sizeof contents, sizeof contents);
        INGOT_NPU_APPEND(w, w->table->parameters, contents);
        if (t->patches[word].is_slot || t->patches[word].value != 0) {
            INGOT_NPU_APPEND(w, w->table->patches, t->patches[word]);
            t->stage.patches.count++;
        }
        kernel->pointers[word / 64] |= t->patches[word].is_slot << word % 64;
    }
}

void ingot_npu_end_stage(tiler *t) {
    if (t->w->status == INGOT_OK) {
        lay_out(t);
    }
    if (t->w->status == INGOT_OK && t->stage.kernel != INGOT_NPU_NONE) {
        add_parameters(t);
    }
    INGOT_NPU_APPEND(t->w, t->w->table->stages, t->stage);
}
