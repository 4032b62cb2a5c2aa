#include "kernels/linear/formats/format.h"

enum {
    FLOAT_STRETCH = 32 /* of a row, transposed at a time so that the result stays in the cache */
};

/* Copies `bytes` of one row into its lane of [bytes / unit, INGOT_PANEL_ROWS] units. */
INGOT_INLINE void transpose(size_t unit, const uint8_t *source, size_t bytes, uint8_t *units, size_t lane) {
    for (size_t i = 0; i < bytes; i += unit) {
        __builtin_memcpy(units + i * INGOT_PANEL_ROWS + lane * unit, source + i, unit);
    }
}

static void pack_block(const block_layout *layout, const uint8_t *block, uint8_t *packed, size_t lane) {
    size_t body_bytes = layout->bytes - layout->header_bytes;
    transpose(4, block + (layout->header_at == 0 ? layout->header_bytes : 0), body_bytes, packed, lane);
    packed += body_bytes * INGOT_PANEL_ROWS;
    if (layout->header_bytes == 1) {
        packed[lane] = block[layout->header_at];
    } else {
        transpose(2, block + layout->header_at, layout->header_bytes, packed, lane);
    }
}

static void pack_rows(const ingot_pack_args *args, ingot_range rows, ingot_panel *panel) {
    const weight_format *format = VARIANT(format_of)(args->type);
    size_t row_bytes = ingot_encoded_bytes(args->type, args->depth);
    size_t step = format ? format->layout.bytes : ingot_encoded_bytes(args->type, FLOAT_STRETCH);
    for (size_t at = 0; at < row_bytes; at += step) {
        uint8_t *packed = panel->weights + at * INGOT_PANEL_ROWS;
        const uint8_t *source = (const uint8_t *)args->data + rows.first * row_bytes + at;
        size_t bytes = ingot_min(step, row_bytes - at);
        for (size_t lane = 0; lane < rows.end - rows.first; lane++) {
            if (format) {
                pack_block(&format->layout, source + lane * row_bytes, packed, lane);
            } else if (args->type == INGOT_TYPE_F32) {
                transpose(4, source + lane * row_bytes, bytes, packed, lane);
            } else {
                transpose(2, source + lane * row_bytes, bytes, packed, lane);
            }
        }
    }
    if (format && format->finish_packing) {
        format->finish_packing(panel, args->depth);
    }
}

ingot_fault VARIANT(pack)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_pack_args *args = &any->pack;
    uint8_t *start = args->panels + tile.x * args->panel_stride;
    size_t bytes = ingot_panel_bytes(args->type, args->depth);
    for (size_t i = 0; i < bytes; i += sizeof(vf32)) {
        vf32_store(start + i, vf32_splat(0));
    }
    ingot_panel *panel = (ingot_panel *)start;
    panel->type = args->type;
    panel->planes = 1;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_PANEL_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        panel->multipliers[row - rows.first] = args->scales ? args->scales[row * args->scale_stride] : 1.0F;
    }
    pack_rows(args, rows, panel);
    return INGOT_FAULT_NONE;
}
