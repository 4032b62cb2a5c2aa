/* Slots and the transfers that fill or empty them. */
#include "backends/npu/tiling/tiler.h"
#include "dtype/dtype.h"

enum {
    SPAN_BYTES = sizeof(ingot_quantized_span),
    SPAN_BLOCK_BYTES = INGOT_TOKEN_BLOCK * SPAN_BYTES
};

void ingot_npu_add_move(tiler *t, move given) {
    ingot_npu_writer *w = t->w;
    ingot_npu_table *table = w->table;
    if (w->status != INGOT_OK) {
        return;
    }
    bool varies = varies_by_tile(w, given.repeats) || varies_by_tile(w, given.offset) ||
                  varies_by_tile(w, given.cmx) || varies_by_tile(w, given.run);
    ingot_npu_transfer transfer = {
        given.direction,
        given.slot,
        given.source ? (uint64_t)ingot_npu_buffer(t, given.source) : 0,
        given.repeats,
        given.offset,
        given.cmx,
        given.run,
        {table->axes.count, 0},
    };
    for (const ingot_npu_axis *axis = given.axes; axis < given.axes + given.rank; axis++) {
        if (axis->count != 1) {
            varies |= varies_by_tile(w, axis->count) || varies_by_tile(w, axis->stride) ||
                      varies_by_tile(w, axis->cmx_stride);
            INGOT_NPU_APPEND(w, table->axes, *axis);
            transfer.axes.count++;
        }
    }
    table->slots.items[t->stage.slots.first + given.slot].is_resident &= !varies;
    INGOT_NPU_APPEND(w, table->transfers, transfer);
    t->stage.transfers.count++;
}

box_axis ingot_npu_broadcast_axis(ingot_npu_writer *w, span part, value stride) {
    return (box_axis){
        {part.first, if_less(w, stride, 1, 1, part.count), if_less(w, stride, 1, 1, part.most)},
        stride};
}

move ingot_npu_box_move(ingot_npu_writer *w, ingot_npu_direction direction, size_t slot,
                        const void *source, box part) {
    move result = {direction, slot, source, .repeats = 1, .run = part.unit, .rank = part.rank};
    value start = part.start;
    value dense = part.unit;
    for (size_t i = part.rank; i-- > 0;) {
        const box_axis *axis = &part.axes[i];
        result.axes[i] =
            (ingot_npu_axis){axis->part.count, times(w, axis->stride, part.unit), dense};
        start = plus(w, start, times(w, axis->part.first, axis->stride));
        dense = times(w, dense, axis->part.count);
    }
    result.offset = times(w, start, part.unit);
    return result;
}

value ingot_npu_box_bytes(ingot_npu_writer *w, box part) {
    value bytes = part.unit;
    for (size_t i = 0; i < part.rank; i++) {
        bytes = times(w, bytes, part.axes[i].part.most);
    }
    return bytes;
}

static void move_box(tiler *t, ingot_npu_direction direction, const void *member, const char *name,
                     box part) {
    if (ingot_npu_buffer(t, member) != INGOT_NPU_NONE) {
        size_t slot = ingot_npu_add_slot(t, member, name, ingot_npu_box_bytes(t->w, part));
        ingot_npu_add_move(t, ingot_npu_box_move(t->w, direction, slot, member, part));
    }
}

void ingot_npu_load(tiler *t, const void *member, const char *name, box part) {
    move_box(t, INGOT_NPU_LOAD, member, name, part);
}

void ingot_npu_store(tiler *t, const void *member, const char *name, box part) {
    move_box(t, INGOT_NPU_STORE, member, name, part);
}

void ingot_npu_load_whole(tiler *t, const void *member, const char *name, value bytes) {
    ingot_npu_load(t, member, name, (box){.unit = bytes});
}

void ingot_npu_load_codes(tiler *t, ingot_codes *codes) {
    ingot_npu_load_whole(t, &codes->scale, "scale", sizeof(float));
    ingot_npu_load_whole(t, &codes->zero, "zero point", (value)ingot_type_size(codes->type));
}

void ingot_npu_supply(tiler *t, ingot_npu_direction kind, const void *member, const char *name,
                      value count) {
    size_t slot = ingot_npu_add_slot(t, member, name, times(t->w, count, sizeof(int32_t)));
    ingot_npu_add_move(t, (move){kind, slot, .repeats = 1, .run = count});
}

value ingot_npu_row_bytes(tiler *t, const ingot_rows *rows) {
    value width = ingot_npu_given(t, &rows->width);
    return rows->type == INGOT_TYPE_I8 ? times(t->w, over(t->w, width, INGOT_SPAN), SPAN_BYTES)
                                       : times(t->w, width, sizeof(float));
}

static void move_floats(tiler *t, ingot_npu_direction direction, const void *member, value stride,
                        const char *name, row_set set, span columns) {
    ingot_npu_writer *w = t->w;
    box part = BOX(sizeof(float), {set.part, stride}, {columns, 1});
    if (!set.is_scattered) {
        move_box(t, direction, member, name, part);
        return;
    }
    size_t slot = ingot_npu_add_slot(t, member, name, ingot_npu_box_bytes(w, part));
    part.axes[0].part = single(set.source);
    move row = ingot_npu_box_move(w, direction, slot, member, part);
    row.repeats = set.part.count;
    row.cmx = times(w, repeat_index(w), row.axes[0].cmx_stride);
    ingot_npu_add_move(t, row);
}

/* In bytes, where a token's first span lies in rows of this many. */
static value place_of_token(ingot_npu_writer *w, value token, value spans) {
    value block = times(w, over(w, token, INGOT_TOKEN_BLOCK), times(w, spans, SPAN_BLOCK_BYTES));
    return plus(w, block, times(w, modulo(w, token, INGOT_TOKEN_BLOCK), SPAN_BYTES));
}

static void move_spans(tiler *t, ingot_npu_direction direction, ingot_rows *rows, const char *name,
                       row_set set, span columns) {
    ingot_npu_writer *w = t->w;
    value width = over(w, ingot_npu_given(t, &rows->width), INGOT_SPAN);
    span spans = in_blocks(w, columns, INGOT_SPAN);
    box part =
        BOX(SPAN_BLOCK_BYTES, {in_blocks(w, set.part, INGOT_TOKEN_BLOCK), width}, {spans, 1});
    if (!set.is_scattered) {
        move_box(t, direction, &rows->data, name, part);
        return;
    }
    move token = {
        direction,
        ingot_npu_add_slot(t, &rows->data, name, ingot_npu_box_bytes(w, part)),
        &rows->data,
        .repeats = set.part.count,
        .run = SPAN_BYTES,
        .rank = 1,
        .axes = {{spans.count, SPAN_BLOCK_BYTES, SPAN_BLOCK_BYTES}},
    };
    token.offset = place_of_token(w, set.source, width);
    token.offset = plus(w, token.offset, times(w, spans.first, SPAN_BLOCK_BYTES));
    token.cmx = place_of_token(w, repeat_index(w), spans.count);
    ingot_npu_add_move(t, token);
}

void ingot_npu_move_rows(tiler *t, ingot_npu_direction direction, ingot_rows *rows,
                         const char *name, row_set set, span columns) {
    if (rows->type == INGOT_TYPE_I8) {
        move_spans(t, direction, rows, name, set, columns);
    } else {
        move_floats(t, direction, &rows->data, ingot_npu_given(t, &rows->width), name, set,
                    columns);
    }
    ingot_npu_set(t, &rows->width, columns.count);
}

void ingot_npu_load_floats(tiler *t, const void *member, size_t *stride, const char *name,
                           row_set set, span columns) {
    if (ingot_npu_given(t, stride) == 0) {
        ingot_npu_load(t, member, name, BOX(sizeof(float), {columns, 1}));
        return;
    }
    move_floats(t, INGOT_NPU_LOAD, member, ingot_npu_given(t, stride), name, set, columns);
    ingot_npu_set(t, stride, columns.count);
}
