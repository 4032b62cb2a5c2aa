#include "backends/npu/array/store.h"

#include <string.h>

static bool find(const ingot_array_store *self, uint64_t key, uint32_t *offset) {
    return ingot_string_map_get(&self->offsets, (ingot_string){(const char *)&key, sizeof key},
                                offset);
}

/* Of the next piece of code. */
static size_t next_offset(const ingot_array_store *self) {
    return self->used + sizeof(uint64_t);
}

static size_t room_left(const ingot_array_store *self) {
    return self->room.size - ingot_min(next_offset(self), self->room.size);
}

/* The code has been written at the next offset. */
static ingot_status enter(ingot_array_store *self, uint64_t key, size_t bytes) {
    const char *stored = memcpy(self->room.data + self->used, &key, sizeof key);
    INGOT_TRY(ingot_string_map_put(&self->offsets, (ingot_string){stored, sizeof key},
                                   (uint32_t)next_offset(self)));
    self->used = next_offset(self) + ingot_round_up(bytes, sizeof key);
    return INGOT_OK;
}

ingot_status ingot_array_provide(ingot_array_store *self, const ingot_array_step *step,
                                 size_t columns, uint32_t *offset) {
    const uint64_t key = ingot_array_key_of(step, columns);
    if (find(self, key, offset)) {
        return INGOT_OK;
    }
    *offset = INGOT_ARRAY_NO_ROOM;
    if (room_left(self) < sizeof(ingot_npu_batch_header)) {
        return INGOT_OK;
    }
    ingot_array_writer out =
        ingot_array_begin(self->room.data + next_offset(self), room_left(self));
    INGOT_TRY(ingot_array_compile(step, columns, &out));
    if (sizeof key + out.needed > self->room.size) {
        return ingot_fail(INGOT_LIMIT,
                          "its control code takes %zu bytes, and the instruction buffer has %zu",
                          sizeof key + out.needed, self->room.size);
    }
    if (out.code.overflows) {
        return INGOT_OK;
    }
    *offset = (uint32_t)next_offset(self);
    return enter(self, key, out.code.size);
}

ingot_status ingot_array_adopt(ingot_array_store *self, uint64_t key, ingot_string code) {
    if (code.size == 0 || code.size > room_left(self) || find(self, key, NULL)) {
        return INGOT_OK;
    }
    memcpy(self->room.data + next_offset(self), code.data, code.size);
    return enter(self, key, code.size);
}

ingot_string ingot_array_code_at(const ingot_array_store *self, uint32_t offset) {
    ingot_npu_batch_header header;
    memcpy(&header, self->room.data + offset, sizeof header);
    return (ingot_string){(const char *)self->room.data + offset, header.bytes};
}

void ingot_array_clear(ingot_array_store *self) {
    ingot_string_map_free(&self->offsets);
    *self = (ingot_array_store){.room = self->room};
}
