/* Taking rows of a table by their indices. The driver reads those, and the DMA brings the rows. */
#include "backends/npu/tiling/tiler.h"
#include "kernels/linear/panel.h"

enum {
    MOST_LOOKUPS = 512 /* in a tile; each may be a command */
};

void ingot_npu_tile_take(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_take_args *args = &t->args.take;
    value length = ingot_npu_given(t, &args->length);
    value count = ingot_npu_given(t, &args->count);
    value row_bytes = ingot_npu_given(t, &args->row_bytes);
    const value shape[] = {ingot_npu_given(t, &args->outer), count, row_bytes};
    value sizes[3];
    sizes[2] = ingot_npu_even_size(w, row_bytes, STREAMED_BYTES, 1);
    value most = over(w, STREAMED_BYTES, sizes[2]);
    sizes[0] = ingot_npu_even_size(w, shape[0], most, 1);
    sizes[1] = ingot_npu_even_size(w, count, lesser(w, over(w, most, sizes[0]), MOST_LOOKUPS), 1);
    span parts[3];
    span tile = ingot_npu_spread(t, ingot_npu_count_boxes(w, 3, shape, sizes), 1);
    ingot_npu_find_box(w, tile.first, 3, shape, sizes, parts);

    value given = ingot_npu_consult(
        t, args->index_type == INGOT_TYPE_I32 ? INGOT_NPU_INT32_AT : INGOT_NPU_INT64_AT,
        &args->indices, plus(w, parts[1].first, repeat_index(w)), 0);
    value row = if_less(w, given, 0, plus(w, given, length), given);
    row = checked(w, row, length, INGOT_FAULT_ROW);

    box output =
        BOX(1, {parts[0], times(w, count, row_bytes)}, {parts[1], row_bytes}, {parts[2], 1});
    size_t slot = ingot_npu_add_slot(t, NULL, "rows", ingot_npu_box_bytes(w, output));
    move store = ingot_npu_box_move(w, INGOT_NPU_STORE, slot, &args->output, output);
    move load = ingot_npu_box_move(
        w, INGOT_NPU_LOAD, slot, &args->table,
        BOX(1, {parts[0], times(w, length, row_bytes)}, {single(row), row_bytes}, {parts[2], 1}));
    load.repeats = parts[1].count;
    load.cmx = times(w, repeat_index(w), parts[2].count);
    load.axes[0].cmx_stride = store.axes[0].cmx_stride;
    ingot_npu_add_move(t, load);
    ingot_npu_add_move(t, store);
    t->stage.kernel = INGOT_NPU_NONE;
}

/* The tile's table has an entry for each of its indices: the row, or the panel that holds it. */
void ingot_npu_tile_gather(tiler *t) {
    ingot_npu_writer *w = t->w;
    ingot_gather_args *args = &t->args.gather;
    ingot_block_size block = ingot_block_size_of(args->type);
    value width = ingot_npu_given(t, &args->width);
    value entry_rows = args->packed ? INGOT_PANEL_ROWS : 1;
    value entry_bytes = args->packed
                            ? (value)ingot_panel_bytes(args->type, args->width)
                            : times(w, over(w, width, (value)block.elements), (value)block.bytes);
    value output_bytes = times(w, width, sizeof(float));
    value total = ingot_npu_given(t, &args->rows);
    value most =
        lesser(w, over(w, STREAMED_BYTES, plus(w, entry_bytes, output_bytes)), MOST_LOOKUPS);
    span rows = ingot_npu_spread(t, total, ingot_npu_even_size(w, total, most, 1));

    value each = repeat_index(w);
    value row =
        ingot_npu_consult(t, INGOT_NPU_INT32_AT, &args->indices, plus(w, rows.first, each), 0);
    row = checked(w, row, ingot_npu_given(t, &args->table_rows), INGOT_FAULT_ROW);
    size_t table = ingot_npu_add_slot(t, &args->table, "table", times(w, rows.most, entry_bytes));
    ingot_npu_add_move(t, (move){INGOT_NPU_LOAD, table, &args->table, rows.count,
                                 .offset = times(w, over(w, row, entry_rows), entry_bytes),
                                 .cmx = times(w, each, entry_bytes), .run = entry_bytes});
    if (args->packed) {
        size_t slot =
            ingot_npu_add_slot(t, &args->indices, "indices", times(w, rows.most, sizeof(int32_t)));
        value index = plus(w, times(w, each, entry_rows), modulo(w, row, entry_rows));
        ingot_npu_add_move(t, (move){INGOT_NPU_SET_EQUAL, slot, NULL, rows.count, .offset = index,
                                     .cmx = times(w, each, sizeof(int32_t)), .run = 1});
    } else {
        ingot_npu_supply(t, INGOT_NPU_SET_RISING, &args->indices, "indices", rows.most);
    }
    ingot_npu_store(t, &args->output, "output", BOX(output_bytes, {rows, 1}));
    ingot_npu_set(t, &args->rows, rows.count);
    ingot_npu_set(t, &args->table_rows, times(w, rows.most, entry_rows));
    t->stage.grid[0] = parts_of(w, rows.count, INGOT_TILE_ROWS);
}
