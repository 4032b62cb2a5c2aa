#include "dtype/decode.h"
#include "kernels/linear/formats/format.h"

/* Decoding all of a panel's rows with vectors is quicker than one of them without. */
static void unpack_row(const ingot_gather_args *args, size_t row, float *output) {
    size_t offset = row / INGOT_PANEL_ROWS * ingot_panel_bytes(args->type, args->width);
    const ingot_panel *panel = (const void *)((const uint8_t *)args->table + offset);
    size_t lane = row % INGOT_PANEL_ROWS;
    for (size_t span = 0; span * INGOT_SPAN < args->width; span++) {
        _Alignas(64) float values[INGOT_SPAN][INGOT_PANEL_ROWS];
        ingot_range range = ingot_tile_range(span, INGOT_SPAN, args->width);
        VARIANT(expand)(panel, range, values[0], &(prefetcher){0});
        for (size_t i = range.first; i < range.end; i++) {
            output[i] = values[i - range.first][lane] * panel->multipliers[lane];
        }
    }
}

ingot_fault VARIANT(gather)(const ingot_kernel_args *any, ingot_tile tile) {
    const ingot_gather_args *args = &any->gather;
    ingot_range rows = ingot_tile_range(tile.x, INGOT_TILE_ROWS, args->rows);
    for (size_t row = rows.first; row < rows.end; row++) {
        size_t index = (size_t)args->indices[row];
        float *output = args->output + row * args->width;
        if (index >= args->table_rows) {
            return INGOT_FAULT_ROW;
        }
        if (args->packed) {
            unpack_row(args, index, output);
        } else {
            ingot_decode(args->type, args->table, index * args->width, args->width, output);
        }
    }
    return INGOT_FAULT_NONE;
}
