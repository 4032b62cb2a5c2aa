#include "dtype/decode.h"
#include "kernels/linear/formats.h"

static void unpack_row(const ingot_gather_args *args, size_t row, float *output) {
    const ingot_panel *panel =
        ingot_panel_at(args->table, args->type, args->width, row / INGOT_PANEL_ROWS);
    size_t lane = row % INGOT_PANEL_ROWS;
    VARIANT(format_of)(args->type)->read_row(panel, lane, args->width, output);
    for (size_t i = 0; i < args->width; i++) {
        output[i] *= panel->multipliers[lane];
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
